-- When the store's newest thousand turns began. Counting back from them, a store at rest is judged too.
SELECT min(started) AS since FROM (SELECT started FROM turn_facts ORDER BY started DESC LIMIT 1000)
