-- What one row says on a condition, as a `Level` of the compiler. 8 is added where the row outranks others.
{% set measured %}
-- A node may have chosen a key of that name.
{% if of_confidence %} coalesce(toFloat64OrNull(choice['confidence']), confidence)
{% else %} coalesce(toFloat64OrNull(choice['duration']), duration_ns / 1e6) {% endif %}
{% endset %}
{% set has_subject %} hasAny(arrayMap(subject -> lowerUTF8(trim(subject)), about), {about:Array(String)}) {% endset %}
if(
    -- Is the condition about this row?
    kind IN {kinds:Array(String)}
    {% if is_any_turn %} AND {% include "query/is_turn.sql" %} {% endif %}
    {% if steps %} AND step IN {steps:Array(String)} {% endif %}
    {% if about %}
    -- A call may be about the subject unless its own are known. One that had no effect needs none.
    AND ({{ has_subject }} OR cut > 0 OR arrayExists(subject -> position(subject, '[masked]') > 0, about) OR (empty(about) AND NOT (
        evidence = 'declared' AND status IN ('failed', 'not_run') AND NOT {% include "conditions/timed_out.sql" %}
    )))
    {% endif %}
    {% if agents %} AND agent IN {agents:Array(String)} {% endif %}
    {% if nodes %} AND node IN {nodes:Array(String)} {% elif of_steps %} AND source != 'idle_hook' {% endif %}
    {% if label %} AND mapContains(labels, {label:String}) {% endif %}
    {% if chosen %} AND notEmpty({{ chosen }}) {% elif of_the_user %} AND side = 'user' {% endif %}
    -- The question that is being asked has its own words in it.
    {% if running_turn and words and of_steps and not (nodes or statuses) %} AND turn_id != {running_turn:String} {% endif %},

    -- Then, does the row meet it?
    multiIf(
        {% if about %} NOT {{ has_subject }}, 4, {% endif %}
        true
        {% if values and label %} AND labels[{label:String}] IN {values:Array(String)} {% endif %}
        {% if values and chosen %} AND hasAny({{ chosen }}, {values:Array(String)}) {% endif %}
        {% if is_bounded and chosen %}
        AND arrayExists(value -> ifNull(toFloat64OrNull(value) BETWEEN {low:Float64} AND {high:Float64}, false), {{ chosen }})
        {% endif %}
        {% if of_confidence or of_duration %} AND ifNull({{ measured }} BETWEEN {low:Float64} AND {high:Float64}, false) {% endif %}
        {% if statuses %}
        AND if(kind IN ('tool', 'model'), {% include "conditions/call_status.sql" %} IN {statuses:Array(String)}, outcome IN {outcomes:Array(String)})
        {% endif %}
        {% if words %}
        -- The content of a call or of a graph's node holds tools' arguments and results, and is never searched.
        AND match(concat(
            reason, '\n', arrayStringConcat(choice.values, '\n')
            {% if not chosen %}, '\n', if(round = 0 AND kind IN ('decision', 'log'), content, '') {% endif %}
        ), {words:String})
        {% endif %},
        {% if is_any_turn %} if(kind = 'decision', 13, 5),
        {% elif of_steps %} if(kind IN ('log', 'run', 'turn'), 5, 13), {% else %} 5, {% endif %}
        {% if statuses %} kind IN ('tool', 'model') AND {% include "conditions/call_status.sql" %} = 'unknown', 4, {% endif %}
        {% if may_be_a_timeout %} {% include "conditions/timed_out.sql" %}, 4, {% endif %}
        {% if (of_confidence or of_duration) and not of_tools %} {{ measured }} IS NULL, 2, {% endif %}
        -- A log entry that does not tell of a failure proves nothing.
        {% if statuses and of_steps %} kind IN ('log', 'run', 'turn'), 0, {% endif %}
        3
    ) {% if chosen %} + 8 * (kind = 'decision') {% elif about %} + 8 {% endif %},

    -- Otherwise, what does the row say about the lack of one?
    multiIf(
        {% if running_turn %} turn_id = {running_turn:String}, 0, {% endif %}
        {% if chosen %}
        kind = 'decision' AND side = {side:String} AND hasAny(mapKeys(unchosen), {keys:Array(String)})
            {% if nodes %} AND node IN {nodes:Array(String)} {% endif %},
        8 + arrayExists(key -> unchosen[key] = 'idle', {keys:Array(String)}),
        {% if nodes and absence_tells %} kind = 'decision' AND node IN {nodes:Array(String)}, 9, {% endif %}
        {% endif %}
        -- A call about something else is what the model asked for.
        {% if about %} kind = 'tool' AND step IN {steps:Array(String)}, 9, {% endif %}
        {% if of_tools and not (nodes or agents) %}
        {% if steps %} hasAny({{ asked_for }}, {steps:Array(String)}), 2,
        {% else %} arrayExists(tool -> tool != {search_tool:String}, {{ asked_for }}), 2, {% endif %}
        {% endif %}
        {% if is_due and absence_tells %} kind = 'decision' AND {{ is_due }}, 2, {% endif %}
        {% if witnesses %} kind = 'decision' AND node IN {witnesses:Array(String)},
        {% elif of_models %} kind = 'model',
        {% elif absence_tells and not is_any_turn %} kind IN ('decision', 'tool', 'model'),
        {% else %} false, {% endif %}
        1, 0
    )
)
