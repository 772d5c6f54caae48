-- A row that has a value for a key, on one side. A list has each of its items.
mapContains(choice, {key:String})
{% if side %}
AND side = {side:String}
{% endif %}
{% if values %}
AND if(
    startsWith(choice[{key:String}], '[') AND has(json_keys, {key:String}),
    hasAny(JSONExtract(choice[{key:String}], 'Array(String)'), {values:Array(String)}),
    choice[{key:String}] IN {values:Array(String)}
)
{% endif %}
{% if bounded %}
AND ifNull(toFloat64OrNull(choice[{key:String}]) BETWEEN {low:Float64} AND {high:Float64}, false)
{% endif %}
