-- One row for each turn. A background job has a turn id too, but is no conversation.
CREATE OR REPLACE VIEW turns ${on_cluster} AS
SELECT * EXCEPT (status_ranks, said, dimensions)
FROM ${database}turns_in(since = ${earliest}, until = ${latest})
