-- Runs before there is a database to run in.
CREATE DATABASE IF NOT EXISTS {database:Identifier} {{ on_cluster }}
