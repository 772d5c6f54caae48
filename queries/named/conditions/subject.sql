-- The rows that a condition is about, whether or not they meet it.
kind IN {kinds:Array(String)}
{% if any_decision %}
AND (kind = 'decision' OR art = 'turn_roh')
{% endif %}
{% if not nodes %}
AND source != 'idle_hook'
{% endif %}
{% if tools %}
AND step IN {tools:Array(String)}
{% endif %}
{% if agents %}
AND agent IN {agents:Array(String)}
{% endif %}
{% if nodes %}
AND node IN {nodes:Array(String)}
{% endif %}
{% if keys %}
AND (hasAny(choice.keys, {keys:Array(String)}) OR hasAny(unchosen.keys, {keys:Array(String)}))
{% endif %}
{% if label %}
AND mapContains(labels, {label:String})
{% endif %}
