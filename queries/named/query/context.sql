-- What must be known of a log before a condition is compiled, and to tell "it did not happen" from "it cannot tell".
WITH
    (
        SELECT (groupUniqArrayIf((entity_id, payload), entity_type = 'profile'), maxIf(JSONExtractInt(payload, 'cutoff_us'), entity_type = 'retention'))
        FROM events WHERE entity_type IN ('profile', 'retention')
    ) AS store,
    (
        SELECT (minOrNull(started), max(profile).3, groupUniqArray(profile.3)) FROM turn_facts WHERE {% include "conditions/pair.sql" %}
    ) AS log
SELECT
    store.1 AS profiles, fromUnixTimestamp64Micro(store.2, 'UTC') AS expired_before,
    log.1 AS first, log.2 AS newest_profile, log.3 AS own_profiles,
    (
        -- A loss without a pair may concern any.
        SELECT groupUniqArray((time, addMicroseconds(time, intDiv(ifNull(duration_ns, 0), 1000)), lost, span_id))
        FROM raw_spans
        WHERE kind = 'loss'
            {% if not all_users %} AND user_id IN ({user_id:String}, '') AND character_id IN ({character_id:String}, '') {% endif %}
    ) AS losses,
    {% if with_names %} names.* FROM ({% include "query/names.sql" %}) AS names {% else %} true AS records_calls {% endif %}
