-- A pair's rows of dominance_over_time for the last `turns` turns of a period. Their windows may begin before it.
CREATE OR REPLACE VIEW dominance_in ${on_cluster} AS
SELECT *
FROM dominance_over_time(window = 50, newest = toUInt32(assumeNotNull((
    SELECT count() + {turns:UInt32}
    FROM turns_in(since = {until:DateTime64(6, 'UTC')}, until = ${latest})
    WHERE user_id = {user:String} AND character_id = {character:String} AND conversation
))))
WHERE user_id = {user:String} AND character_id = {character:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
