"""Queries common to all resources: ids, idempotency keys, pagination and chunked binary values."""

import hashlib
import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.connection import Database
from occupancy_core.errors import NotFoundError
from occupancy_models.errors import ErrorDetail, InputError

CHUNK_SIZE_BYTES = 2**20


@dataclass(frozen=True)
class IdempotencyRecord:
    """The hashes of an Idempotency-Key header and of the request that carried it."""

    key: str
    request_digest: str

    @classmethod
    def from_request(
        cls, project: ProjectScope, key: str | None, request_components: Iterable[bytes]
    ) -> IdempotencyRecord | None:
        """Hash `key`, scoped to `project`, and `request_components`. Return None if `key` is None."""
        if key is None:
            return None
        component_digests = b"".join(hashlib.sha256(component).digest() for component in request_components)
        return cls(
            hashlib.sha256(f"{project.name}/{key}".encode()).hexdigest(),
            hashlib.sha256(component_digests).hexdigest(),
        )


def generate_id() -> str:
    # The timestamp prefix makes ids sort by creation time.
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(9)}"


def build_resource_columns(project: ProjectScope) -> dict[str, Any]:
    return {"id": generate_id(), "project": project.name, "created_at": project.database.current_time}


def create_idempotently(
    project: ProjectScope,
    table: sa.Table,
    idempotency: IdempotencyRecord | None,
    insert_resource: Callable[[dict[str, Any]], None],
    find_existing: Callable[[], str | None] = lambda: None,
) -> str:
    """Return the id of the resource for this request, creating it at most once per idempotency key.

    A resource created with the same key takes precedence, then the result of `find_existing`. Otherwise
    `insert_resource` is called with the common columns of a new row.
    """
    database = project.database
    resource_columns = build_resource_columns(project)
    if existing_id := _find_by_idempotency_key(database, table, idempotency) or find_existing():
        return existing_id
    idempotency_columns = idempotency and {
        "idempotency_key": idempotency.key,
        "request_digest": idempotency.request_digest,
    }
    try:
        insert_resource(resource_columns | (idempotency_columns or {}))
    except sa.exc.IntegrityError:
        # A concurrent request with the same key may have inserted its row first.
        if existing_id := _find_by_idempotency_key(database, table, idempotency):
            return existing_id
        raise
    return str(resource_columns["id"])


def _find_by_idempotency_key(
    database: Database, table: sa.Table, idempotency: IdempotencyRecord | None
) -> str | None:
    if idempotency is None:
        return None
    query = sa.select(table.c.id, table.c.request_digest).where(table.c.idempotency_key == idempotency.key)
    with database.open_connection() as connection:
        row = connection.execute(query).first()
    if row and row.request_digest != idempotency.request_digest:
        message = "This key was used for a different request."
        raise InputError(ErrorDetail(field="Idempotency-Key", message=message, advice="Send a new key."))
    return row.id if row else None


def fetch_required_row(
    connection: sa.Connection, statement: sa.Executable, resource_name: str
) -> sa.Row[Any]:
    """Return the first row of `statement`, or raise NotFoundError that names `resource_name`."""
    if (row := connection.execute(statement).first()) is None:
        raise NotFoundError(f"There is no {resource_name} with this id.")
    return row


def get_resource_row(
    project: ProjectScope, table: sa.Table, resource_id: str, resource_name: str
) -> sa.Row[Any]:
    with project.database.open_connection() as connection:
        return fetch_required_row(
            connection, table.select().where(project.build_row_filter(table, resource_id)), resource_name
        )


def fetch_page(
    project: ProjectScope, query: sa.Select[Any], limit: int, cursor: str | None
) -> tuple[Sequence[sa.Row[Any]], str | None]:
    """Return up to `limit` rows older than `cursor`, newest first, and the cursor of the next page."""
    id_column = query.selected_columns.id
    query = query.where(query.selected_columns.project == project.name)
    with project.database.open_connection() as connection:
        page_query = query.where(id_column < cursor) if cursor else query
        rows = connection.execute(page_query.order_by(id_column.desc()).limit(limit + 1)).all()
    return rows[:limit], rows[limit - 1].id if len(rows) > limit else None


def write_chunks(connection: sa.Connection, chunk_table: sa.Table, owner_id: str, content: bytes) -> None:
    for position, offset in enumerate(range(0, len(content), CHUNK_SIZE_BYTES)):
        chunk = content[offset : offset + CHUNK_SIZE_BYTES]
        connection.execute(
            chunk_table.insert(), {"owner_id": owner_id, "position": position, "content": chunk}
        )


def read_chunks(
    database: Database, chunk_table: sa.Table, owner_id: str, resource_name: str | None = None
) -> bytes:
    """Concatenate the chunks of `owner_id`. If `resource_name` is set, no content raises NotFoundError."""
    query = (
        sa.select(chunk_table.c.content)
        .where(chunk_table.c.owner_id == owner_id)
        .order_by(chunk_table.c.position)
    )
    with database.open_connection() as connection:
        content = b"".join(connection.scalars(query))
    if resource_name and not content:
        raise NotFoundError(f"There is no {resource_name} with this id.")
    return content
