"""ClickHouse, embedded or on a server: connection, schema, named queries, events and retention."""
