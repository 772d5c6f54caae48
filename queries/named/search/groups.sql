-- The groups that a row is in. One that has no such name, as a call by an unnamed agent, is in none.
{% if of_user %}
[
    if({% if values %}hasAny({{ of_agent }}, {values:Array(String)}){% else %}notEmpty({{ of_agent }}){% endif %}, 'agent', ''),
    if({% if values %}hasAny({{ of_user }}, {values:Array(String)}){% else %}notEmpty({{ of_user }}){% endif %}, 'user', '')
]
{% else %}
[toString(
    {% if by_tool or by_model %} step
    {% elif by_agent %} agent
    {% elif by_node %} node
    {% elif by_side %} side
    {% elif by_status %} if(kind IN ('tool', 'model'), {% include "conditions/call_status.sql" %}, outcome)
    {% else %} '' {% endif %}
)]
{% endif %}
