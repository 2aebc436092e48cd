"""Upgrade the database schema with Alembic, and check that it is current."""

from functools import cache

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from occupancy_core.database.connection import Database
from occupancy_core.errors import ConfigurationError

# The value is arbitrary, but must be the same in every process that migrates.
MIGRATION_LOCK_ID = 0x6F6363


def upgrade_schema(database: Database, revision: str = "head") -> None:
    """Upgrade to `revision` in one transaction, so that a failure leaves the schema unchanged."""
    _read_schema_revision(database)
    with database.engine.connect().execution_options(writes=True) as connection:
        if database.sqlite_file:
            # SQLite alters a table by copying and dropping it, and the drop would cascade to its children.
            connection.connection.cursor().execute("PRAGMA foreign_keys = OFF")
        with connection.begin():
            if not database.sqlite_file:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK_ID)))
            config = _build_alembic_config()
            config.attributes["connection"] = connection
            command.upgrade(config, revision)
        # Do not return the connection to the pool, because its foreign key checks are disabled.
        connection.invalidate()


def require_current_schema(database: Database) -> None:
    if _read_schema_revision(database) != _list_revisions()[0]:
        raise ConfigurationError("The database schema is not up to date. Run: occupancy migrate")


def _read_schema_revision(database: Database) -> str | None:
    """Return the database's revision. Raises ConfigurationError if this release does not have it."""
    with database.open_connection() as connection:
        revision = MigrationContext.configure(connection).get_current_revision()
    if revision not in (None, *_list_revisions()):
        raise ConfigurationError(
            f"The database has schema revision {revision}, from a newer release of occupancy. "
            "Upgrade this installation."
        )
    return revision


@cache
def _list_revisions() -> list[str]:
    """Return the revision ids, newest first."""
    return [
        script.revision for script in ScriptDirectory.from_config(_build_alembic_config()).walk_revisions()
    ]


def _build_alembic_config() -> Config:
    config = Config()
    config.set_main_option("script_location", "occupancy_migrations:")
    return config
