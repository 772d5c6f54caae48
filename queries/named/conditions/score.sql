-- The mark of a turn for a condition on a score: its own, or that of its conversation.
arrayMax(arrayMap(score -> (score.1 = {name:String}) * (1 + (true
{% if values %}
    AND (score.2 IN {values:Array(String)} OR has({numbers:Array(Float64)}, ifNull(score.3, nan)))
{% endif %}
{% if bounded %}
    AND ifNull(score.3 BETWEEN {low:Float64} AND {high:Float64}, false)
{% endif %}
)), scores))
