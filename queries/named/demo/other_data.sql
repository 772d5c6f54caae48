-- Counts the rows that this example did not put there. The turns among them tell whether another example did.
SELECT count() AS found, countIf(kind = 'turn' AND labels['data'] = 'simulated') AS simulated_turns,
    countIf(kind = 'turn') AS turns
FROM raw_spans
WHERE kind IN ('turn', 'decision', 'log')
        AND NOT (has({user_ids:Array(String)}, user_id) AND character_id = {character_id:String})
    OR kind = 'turn' AND labels['data'] != 'simulated'
