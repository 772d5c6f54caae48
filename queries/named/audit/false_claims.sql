-- The false claims of a period, each with the verdict on its reply. One about the log itself names no tool.
SELECT
    time, toString(user_id) AS user, toString(character_id) AS character, turn_id,
    JSONExtractString(choice['actions'], 1) AS tool, about, choice['verdict'] AS detail
FROM raw_spans FINAL
PREWHERE kind = 'search'
WHERE {% include "conditions/pair.sql" %} AND step = 'false_claim' AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
