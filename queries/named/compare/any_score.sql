-- A row if any score was given since a time. Without one, a comparison spares two joins.
SELECT 1 FROM raw_spans WHERE {% include "conditions/pair.sql" %} AND kind = 'score' AND time >= {since:DateTime64(6, 'UTC')} LIMIT 1
