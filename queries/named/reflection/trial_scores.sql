-- For each numeric score: its sums over the turns in which a rule was applied, and those in which it was withheld.
-- A conversation's score counts for each of its turns. Only draws of one chance are alike enough to compare.
SELECT name, draw = {applied:String} AS applied, count() AS size, sum(number) AS total, sum(number * number) AS squares
FROM
(
    SELECT turn_id, max(conversation_id) AS conversation, any(pick.value) AS draw
    FROM turn_facts ARRAY JOIN said AS pick
    WHERE {% include "conditions/pair.sql" %} AND started >= {since:DateTime64(6, 'UTC')}
        AND pick.key = 'draw' AND pick.value IN ({applied:String}, {withheld:String})
    GROUP BY turn_id
) AS drawn
ARRAY JOIN [(turn_id, ''), ('', conversation)] AS place
INNER JOIN (SELECT (turn_id, conversation) AS scored_place, name, number FROM ({% include "conditions/scores.sql" %})) AS given ON scored_place = place
WHERE number IS NOT NULL
GROUP BY name, applied
ORDER BY name, applied
LIMIT 40
