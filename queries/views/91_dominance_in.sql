-- A pair's rows of dominance_over_time for the last `turns` turns of a period. Their windows may begin before it.
CREATE OR REPLACE VIEW dominance_in ${on_cluster} AS
SELECT *
FROM ${database}dominance_between(
    window = 50, newest = {turns:UInt32}, until = {until:DateTime64(6, 'UTC')},
    since = assumeNotNull((SELECT since FROM ${database}window_start(
        user = {user:String}, character = {character:String}, turns = toUInt32({turns:UInt32} + 49),
        until = {until:DateTime64(6, 'UTC')}
    )))
)
WHERE user_id = {user:String} AND character_id = {character:String} AND time >= {since:DateTime64(6, 'UTC')}
