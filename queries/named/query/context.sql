-- What must be known of a log before a condition is compiled, and to tell "it did not happen" from "it cannot tell".
SELECT * {% if not with_names %}, true AS records_calls {% endif %}
FROM
    ({% include "query/state.sql" %}) AS store,
    (
        SELECT minOrNull(started) AS first, max(profile).3 AS newest_profile, groupUniqArray(profile.3) AS own_profiles
        FROM turn_facts
        WHERE {% include "conditions/pair.sql" %}
    ) AS log,
    (
        -- A loss without a pair may concern any.
        SELECT groupUniqArray((time, addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000)), lost, span_id)) AS losses
        FROM raw_spans
        WHERE kind = 'loss'
            {% if not all_users %} AND user_id IN ({user_id:String}, '') AND character_id IN ({character_id:String}, '') {% endif %}
    ) AS gaps
    {% if with_names %}, ({% include "query/names.sql" %}) AS names {% endif %}
