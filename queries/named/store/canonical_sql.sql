-- ClickHouse's own spelling of one statement, without comments. Several statements are an error.
SELECT formatQuerySingleLine({sql:String}) AS sql
