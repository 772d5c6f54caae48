-- What a row names, as texts with a key, a tab and a value: its values, its tool or model, or else its node.
{% if chosen %}
arrayMap(value -> concat({key:String}, '\t', value),
    {% if values %} arrayIntersect({{ chosen }}, {values:Array(String)}) {% else %} {{ chosen }} {% endif %}
)
{% elif of_calls %} if(step = '', [], [concat(kind, '\t', step)])
{% else %} if(kind IN ('run', 'turn'), [], [concat('node\t', if(kind IN ('tool', 'model'), step, node))]) {% endif %}
