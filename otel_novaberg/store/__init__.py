"""ClickHouse, embedded or on a server: connection, schema, named queries, events, retention and erasure."""
