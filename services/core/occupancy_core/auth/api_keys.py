"""API keys. Each belongs to a project, and only its hash is stored."""

import hashlib
import secrets
from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from occupancy_core.database.connection import Database
from occupancy_core.database.tables import DEFAULT_PROJECT, api_keys
from occupancy_core.errors import NotFoundError

API_KEY_PREFIX = "occ_"


class Principal(NamedTuple):
    """The project and access level of an authenticated request."""

    project: str
    read_only: bool


DEFAULT_PRINCIPAL = Principal(DEFAULT_PROJECT, read_only=False)


def issue_api_key(database: Database, principal: Principal, label: str) -> tuple[str, str]:
    """Create a key for `principal` and return (key id, key). The key cannot be retrieved later."""
    key_id, key = secrets.token_hex(4), API_KEY_PREFIX + secrets.token_hex(24)
    values = principal._asdict() | {
        "id": key_id,
        "label": label,
        "digest": hash_secret(key),
        "created_at": database.current_time,
    }
    with database.begin_transaction() as connection:
        connection.execute(api_keys.insert().values(values))
    return key_id, key


def hash_secret(secret: str) -> str:
    # A key has 192 random bits, so a slow password hash would add no protection.
    return hashlib.sha256(secret.encode()).hexdigest()


def find_key_principal(database: Database, digest: str) -> Principal | None:
    """Return the principal of the unrevoked key whose hash is `digest`, or None."""
    query = sa.select(api_keys.c.project, api_keys.c.read_only)
    with database.open_connection() as connection:
        row = connection.execute(
            query.where(api_keys.c.digest == digest, api_keys.c.revoked_at.is_(None))
        ).first()
    return Principal(*row) if row else None


def has_api_keys(database: Database) -> bool:
    """Return whether any key exists. Revoked keys count, so revoking all keys keeps authentication on."""
    with database.open_connection() as connection:
        return connection.scalar(sa.select(api_keys.c.id).limit(1)) is not None


def list_api_keys(database: Database) -> Sequence[sa.Row[Any]]:
    with database.open_connection() as connection:
        return connection.execute(api_keys.select().order_by(api_keys.c.project, api_keys.c.created_at)).all()


def revoke_api_key(database: Database, key_id: str) -> None:
    statement = api_keys.update().where(api_keys.c.id == key_id)
    with database.begin_transaction() as connection:
        revoked_at = sa.func.coalesce(api_keys.c.revoked_at, database.current_time)
        if not connection.execute(statement.values(revoked_at=revoked_at)).rowcount:
            raise NotFoundError("There is no key with this id. Run `occupancy keys list` to see the ids.")
