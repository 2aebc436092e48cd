"""Connections and transactions with the same behaviour on SQLite and Postgres."""

import sqlite3
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.pool import ConnectionPoolEntry

from occupancy_core.database.notifications import CompletionNotifier
from occupancy_core.database.tables import EpochTimestamp
from occupancy_core.errors import ConfigurationError
from occupancy_core.settings import Settings

SQLITE_BUSY_TIMEOUT_SECONDS = 60
# Without these timeouts, a connection to an unreachable server would hang for hours.
POSTGRES_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


class Database:
    """The SQLAlchemy engine, the database clock as a SQL expression, and the completion notifier."""

    def __init__(self, settings: Settings) -> None:
        url = _resolve_database_url(settings)
        self.sqlite_file = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        # Statement parameters contain user data, which would otherwise appear in logged errors.
        options: dict[str, Any] = {"hide_parameters": True, "pool_size": 10}
        if self.sqlite_file:
            self.sqlite_file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Locations of rare species are sensitive, and SQLite creates world-readable files.
            self.sqlite_file.touch(mode=0o600)
            if self.sqlite_file.stat().st_mode & 0o007:
                # A file restored from a backup may be world-accessible. Group access is left to the operator.
                self.sqlite_file.chmod(0o600)
            self.engine = sa.create_engine(
                url, connect_args={"timeout": SQLITE_BUSY_TIMEOUT_SECONDS}, **options
            )
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            sa.event.listen(self.engine, "begin", _begin_sqlite_transaction)
            clock_sql = "(julianday('now') - 2440587.5) * 86400"
        else:
            self.engine = sa.create_engine(url, connect_args=POSTGRES_TIMEOUTS, pool_pre_ping=True, **options)
            sa.event.listen(self.engine, "connect", partial(_configure_postgres, settings.lease_seconds))
            clock_sql = "extract(epoch from clock_timestamp())"
        # Use the database clock, so that workers with clock skew agree on when a lease expires.
        self.current_time = sa.literal_column(f"({clock_sql})", EpochTimestamp)
        self.completion_notifier = CompletionNotifier(self.engine)
        self._write_engine = self.engine.execution_options(writes=True)

    def __str__(self) -> str:
        url = self.engine.url
        return str(self.sqlite_file or f"{url.database} on {url.host or 'this machine'}")

    def open_connection(self) -> AbstractContextManager[sa.Connection]:
        """Open a connection for reading. Nothing is committed."""
        return self.engine.connect()

    def begin_transaction(self) -> AbstractContextManager[sa.Connection]:
        """Begin a write transaction, which commits when the context exits without an exception."""
        return self._write_engine.begin()


def _resolve_database_url(settings: Settings) -> sa.URL:
    if settings.database_url is None:
        return sa.URL.create("sqlite", database=str(settings.data_dir / "occupancy.sqlite3"))
    try:
        url = sa.make_url(settings.database_url.get_secret_value())
        if url.drivername in ("postgres", "postgresql", "postgresql+psycopg"):
            return url.set(drivername="postgresql+psycopg")
        if url.drivername == "sqlite" and url.database not in (None, "", ":memory:"):
            return url
    except sa.exc.ArgumentError, ValueError:
        pass
    raise ConfigurationError(
        "OCCUPANCY_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    )


def _configure_postgres(lease_seconds: float, connection: Any, _record: ConnectionPoolEntry) -> None:
    # Otherwise a worker that stalls inside a transaction would lock its job's row indefinitely.
    statement = "SELECT set_config('idle_in_transaction_session_timeout', %s, false)"
    connection.execute(statement, [str(round(1000 * lease_seconds))])
    connection.commit()


def _configure_sqlite(connection: sqlite3.Connection, _record: ConnectionPoolEntry) -> None:
    # By default the driver defers BEGIN, and omits it before DDL statements.
    connection.isolation_level = None
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


def _begin_sqlite_transaction(connection: sa.Connection) -> None:
    # On a busy database, upgrading a read transaction to a write fails without waiting, so lock first.
    connection.exec_driver_sql(
        "BEGIN IMMEDIATE" if connection.get_execution_options().get("writes") else "BEGIN"
    )
