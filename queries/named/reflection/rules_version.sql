-- A number that changes whenever any rule is written or erased.
SELECT sumDistinct(cityHash64(event_id)) AS version FROM events WHERE entity_type = 'intention'
