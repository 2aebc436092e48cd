"""Alembic environment. It uses the connection supplied by occupancy_core.database.migrator."""

from alembic import context

context.configure(connection=context.config.attributes["connection"])
context.run_migrations()
