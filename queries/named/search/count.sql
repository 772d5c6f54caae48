-- How many rows bear on a search.
SELECT count() AS rows FROM ({% include "search/candidates.sql" %})
