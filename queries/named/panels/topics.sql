-- A pair's newest topics.
SELECT time, subject, status, salience, known_from
FROM topics
WHERE user_id = {user_id:String} AND character_id = {character_id:String}
    AND time >= {since:DateTime64(6, 'UTC')} AND time < {until:DateTime64(6, 'UTC')}
ORDER BY time DESC, id
LIMIT {limit:UInt32}
