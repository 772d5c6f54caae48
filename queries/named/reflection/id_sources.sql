-- Where the user id of a pair's newest turns came from: a run's user, a thread, or neither.
SELECT DISTINCT id_source
FROM (SELECT toString(id_source) AS id_source FROM turn_facts WHERE {% include "conditions/pair.sql" %} ORDER BY hour DESC LIMIT 1000)
WHERE id_source != ''
ORDER BY id_source
