-- Deletes the facts of some turns, for the hours in which rows of theirs are about to go.
ALTER TABLE turn_facts {{ on_cluster }}
DELETE WHERE hour >= toDateTime64(intDiv({first_us:Int64}, 3600000000) * 3600, 0, 'UTC')
    AND hour <= toDateTime64(intDiv({last_us:Int64}, 3600000000) * 3600, 0, 'UTC')
    AND hex(sipHash128(toString(user_id), toString(character_id), turn_id)) IN {turns:Array(String)}
