"""Connection, tables, common queries, notifications and the schema migrator."""
