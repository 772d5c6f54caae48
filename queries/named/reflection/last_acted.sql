-- When each of the given rules last acted in a period, for whichever pair.
SELECT pick.2 AS id, max(time) AS acted
FROM records
ARRAY JOIN choices AS pick
WHERE time BETWEEN {since:DateTime64(6, 'UTC')} AND {until:DateTime64(6, 'UTC')}
    AND ({user_id:String} = '' OR (user_id = {user_id:String} AND character_id = {character_id:String}))
    AND node = 'steering' AND pick.1 = 'intention' AND has({ids:Array(String)}, pick.2)
GROUP BY id
