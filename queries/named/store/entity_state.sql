-- The present state of one entity.
SELECT * FROM latest_events WHERE entity_type = {entity_type:String} AND entity_id = {entity_id:String}
