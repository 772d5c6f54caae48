-- The level of a row that has a turn's tokens. Its model calls outrank its nodes, which have the same tokens again.
multiIf(
    {% if agents %} agent NOT IN {agents:Array(String)}, 0, {% endif %}
    kind = 'model', 13, kind = 'decision' AND (input_tokens IS NOT NULL OR output_tokens IS NOT NULL), 5, 0
)
