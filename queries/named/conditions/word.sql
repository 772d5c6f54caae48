-- A row whose reason, error or values have a word. The content of a call or of a graph's node holds tools' arguments
-- and results, and is never searched.
match(concat(reason, '\n', arrayStringConcat(mapValues(choice), '\n'), '\n'
{% if in_content %}
    , if(round = 0 AND kind IN ('decision', 'log'), content, '')
{% endif %}
), {pattern:String})
