-- The present state of each entity. Where two machines wrote the same revision, the greater event id wins.
CREATE OR REPLACE VIEW latest_events ${on_cluster} AS
SELECT
    entity_type, entity_id,
    latest.1 AS revision, latest.3 AS time, latest.4 AS user_id, latest.5 AS character_id, latest.6 AS payload
FROM
(
    SELECT entity_type, entity_id, max((revision, event_id, time, user_id, character_id, payload)) AS latest
    FROM events
    GROUP BY entity_type, entity_id
)
