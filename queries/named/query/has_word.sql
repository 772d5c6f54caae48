-- A row whose reason, error or values have a word. The content of a call or of a graph's node holds tools' arguments
-- and results, and is never searched.
match(reason, {pattern:String}) OR match(arrayStringConcat(mapValues(choice), '\n'), {pattern:String})
{% if in_content %} OR (round = 0 AND kind IN ('decision', 'log') AND match(content, {pattern:String})) {% endif %}
