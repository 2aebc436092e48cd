"""Alembic migrations for both SQLite and Postgres."""
