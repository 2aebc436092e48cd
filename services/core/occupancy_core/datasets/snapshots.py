"""Read a consistent snapshot of a data source's tables in one read-only transaction."""

import logging
import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from occupancy_core.database.connection import POSTGRES_TIMEOUTS
from occupancy_core.datasets.repository import SerialisedDataset
from occupancy_core.datasets.sources import DataSource
from occupancy_core.errors import DataSourceError
from occupancy_core.subprocesses import run_in_subprocess
from occupancy_models.data.loader import read_survey
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.readers.json_tables import format_cell
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.limits import Limits

BATCH_ROW_COUNT = 10_000
STARTUP_ALLOWANCE_SECONDS = 10
# SQLite's read-only mode still permits writes through ATTACH and VACUUM INTO, so actions are allowlisted.
SQLITE_READ_ACTIONS = (
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
)
READ_ONLY_STATEMENT = "SET TRANSACTION READ ONLY"

log = logging.getLogger(__name__)


def take_snapshot(name: str, source: DataSource, limits: Limits) -> SerialisedDataset:
    """Read `source` in a subprocess, which is the only way to enforce the timeout for every driver."""
    try:
        return run_in_subprocess(
            _read_serialised_dataset,
            source,
            limits,
            timeout_seconds=source.seconds + STARTUP_ALLOWANCE_SECONDS,
        )
    except TimeoutError:
        error = DataSourceError(f"Reading the source exceeded its timeout of {source.seconds:g} seconds.")
    except DataSourceError as failure:
        error = failure
    log.error("The source %s failed: %s %s", name, error.message, error.cause)
    raise error


def _read_serialised_dataset(source: DataSource, limits: Limits) -> SerialisedDataset:
    return SerialisedDataset.from_survey(
        read_survey(read_source_tables(source, limits), source.layout, limits)
    )


def read_source_tables(source: DataSource, limits: Limits) -> dict[str, RawTable]:
    """Run the source's queries and return the tables, keyed by role."""
    role, tables = None, {}
    try:
        # Closing the connection rolls the transaction back.
        with _create_source_engine(source).connect() as connection:
            _begin_read_only_transaction(connection, source.seconds)
            for role, query in source.queries.items():
                tables[role] = _query_table(connection, role, query, limits)
    except (sa.exc.SQLAlchemyError, sqlite3.Error) as error:
        # A driver message may contain the host, account or SQL, which clients must not see.
        summary = (
            f"The source's query for {role} failed" if role else "The source's database cannot be reached"
        )
        is_transient = role is None or getattr(error, "connection_invalidated", False)
        raise DataSourceError(
            f"{summary}. See the service log for the cause.", str(getattr(error, "orig", error)), is_transient
        ) from None
    return tables


def _create_source_engine(source: DataSource) -> sa.Engine:
    url, options = source.database_url, dict[str, Any]()
    if url.get_backend_name() == "sqlite":
        file_uri = f"{Path(url.database or '').resolve().as_uri()}?mode=ro"
        options["creator"] = lambda: sqlite3.connect(
            file_uri, uri=True, isolation_level=None, timeout=source.seconds
        )
    elif url.get_driver_name() == "psycopg":
        options["connect_args"] = POSTGRES_TIMEOUTS
    return sa.create_engine(url, poolclass=sa.NullPool, **options)


def _begin_read_only_transaction(connection: sa.Connection, timeout_seconds: float) -> None:
    backend = connection.dialect.name
    if backend == "sqlite":
        connection.exec_driver_sql("BEGIN")
        driver_connection: Any = connection.connection.driver_connection
        # ROLLBACK is the only transaction statement allowed from here on.
        driver_connection.set_authorizer(
            lambda action, first_argument, *_: (
                sqlite3.SQLITE_OK
                if action in SQLITE_READ_ACTIONS
                or (action, first_argument) == (sqlite3.SQLITE_TRANSACTION, "ROLLBACK")
                else sqlite3.SQLITE_DENY
            )
        )
        return
    if backend in ("postgresql", "mysql", "mariadb"):
        connection.execution_options(isolation_level="REPEATABLE READ")
    elif backend != "oracle":
        connection.execution_options(isolation_level="SERIALIZABLE")
        return
    connection.exec_driver_sql(READ_ONLY_STATEMENT)
    if backend == "postgresql":
        connection.exec_driver_sql(f"SET LOCAL statement_timeout = {round(timeout_seconds * 1000) + 1}")


def _query_table(connection: sa.Connection, role: str, query: str, limits: Limits) -> RawTable:
    # A server-side cursor accepts only one SELECT, so `select 1; commit; insert …` cannot end the
    # transaction.
    options = {"stream_results": True, "no_parameters": True}
    with closing(connection.exec_driver_sql(query.strip().rstrip(";"), execution_options=options)) as result:
        column_names = list(result.keys())
        batches, row_count = [[pa.array([], pa.string())] for _ in column_names], 0
        for rows in result.partitions(BATCH_ROW_COUNT):
            row_count += len(rows)
            limits.check_table_size(role, row_count, len(column_names))
            for name, column_batches, values in zip(
                column_names, batches, zip(*rows, strict=True), strict=True
            ):
                column_batches.append(
                    pa.array([_format_source_value(role, name, value) for value in values], pa.string())
                )
    return RawTable.from_columns(role, column_names, list(map(pa.concat_arrays, batches)), first_row_number=1)


def _format_source_value(role: str, column: str, value: object) -> str:
    if isinstance(value, bytes | memoryview | list | dict) or (isinstance(value, str) and "\0" in value):
        message = "The column contains binary or nested values."
        advice = "Remove it from the query, or cast it."
        raise InputError(ErrorDetail(table=role, column=column, message=message, advice=advice))
    if isinstance(value, Decimal):
        return format(value.normalize(), "f")
    return format_cell(value) if value is None or isinstance(value, float) else str(value)
