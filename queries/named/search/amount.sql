-- What a row adds to a measure. It is not a number where the row lacks it.
{% if duration %} ifNull(duration_ns / 1e6, nan)
{% elif confidence %} ifNull(confidence, nan)
{% elif tokens %} if(input_tokens IS NULL AND output_tokens IS NULL, nan, toFloat64(ifNull(input_tokens, 0) + ifNull(output_tokens, 0)))
{% else %} 1. {% endif %}
