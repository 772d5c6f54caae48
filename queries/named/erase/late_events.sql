-- Takes back the events that were written while their pair was being erased.
ALTER TABLE events {{ on_cluster }} DELETE WHERE event_id IN {event_ids:Array(String)}
