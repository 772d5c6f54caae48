-- A number that changes whenever any rule or character is written or erased.
SELECT sumDistinct(cityHash64(event_id)) AS version FROM events WHERE entity_type IN ('intention', 'character')
