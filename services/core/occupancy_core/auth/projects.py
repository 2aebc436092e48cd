"""Project-scoped database access. Every client-facing operation takes a ProjectScope."""

import re
from dataclasses import dataclass
from typing import Annotated

import sqlalchemy as sa
from pydantic import StringConstraints

from occupancy_core.database.connection import Database
from occupancy_core.errors import ConflictError

ID_PATTERN = "^[0-9a-f]{32}$"
NAME_PATTERN = "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

ResourceName = Annotated[str, StringConstraints(pattern=NAME_PATTERN)]


@dataclass(frozen=True)
class ProjectScope:
    """A database and the name of the project to which queries are restricted."""

    database: Database
    name: str

    def build_project_filter(self, table: sa.Table) -> sa.ColumnElement[bool]:
        return table.c.project == self.name

    def build_row_filter(self, table: sa.Table, resource_id: str) -> sa.ColumnElement[bool]:
        """Match the row with `resource_id`. A row of another project does not match."""
        return sa.and_(self.build_project_filter(table), build_id_filter(table.c.id, resource_id))

    def check_row_quota(self, connection: sa.Connection, table: sa.Table, max_row_count: int) -> None:
        if self.count_rows(connection, table) >= max_row_count:
            raise ConflictError(
                f"The project has reached its maximum of {max_row_count:,} {table.name}. Delete one first."
            )

    def count_rows(self, connection: sa.Connection, table: sa.Table, *filters: sa.ColumnElement[bool]) -> int:
        """Count the project's rows in `table` that match `filters`.

        On Postgres, an advisory lock blocks the project's other counts until the transaction ends. SQLite
        already serialises writers.
        """
        if not self.database.sqlite_file:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(1, sa.func.hashtext(self.name))))
        return connection.execute(
            sa.select(sa.func.count()).where(self.build_project_filter(table), *filters)
        ).scalar_one()


def build_id_filter(column: sa.ColumnElement[str], resource_id: str) -> sa.ColumnElement[bool]:
    """Match `resource_id`. A malformed id is not sent to the database, because Postgres rejects NUL."""
    return column == resource_id if re.fullmatch(ID_PATTERN, resource_id) else sa.false()
