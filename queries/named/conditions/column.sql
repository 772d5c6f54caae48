-- What a condition asks of a row's own columns.
true
{% if models %}
AND step IN {models:Array(String)}
{% endif %}
{% if side %}
AND side = {side:String}
{% endif %}
{% if values %}
AND labels[{label:String}] IN {values:Array(String)}
{% endif %}
{% if confidence %}
AND ifNull(confidence BETWEEN {low:Float64} AND {high:Float64}, false)
{% endif %}
{% if duration %}
AND ifNull(duration_ns / 1e6 BETWEEN {low:Float64} AND {high:Float64}, false)
{% endif %}
