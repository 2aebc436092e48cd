"""Browser sessions.

The cookie holds a session token instead of the API key, because browsers also send cookies to other ports of
the same host.
"""

import secrets

import sqlalchemy as sa

from occupancy_core.auth.api_keys import DEFAULT_PRINCIPAL, Principal, hash_secret
from occupancy_core.database.connection import Database
from occupancy_core.database.tables import api_keys, sign_ins

SESSION_LIFETIME_SECONDS = 7 * 24 * 3600
MAX_SESSIONS_PER_KEY = 200


def create_session(database: Database, key: str, operator_key: str | None) -> str:
    """Return a new session token for the authenticated `key`, and delete expired and excess sessions.

    `operator_key` is the value of OCCUPANCY_API_KEY.
    """
    token = secrets.token_urlsafe(32)
    is_operator_key = key == operator_key
    with database.begin_transaction() as connection:
        key_id = connection.scalar(sa.select(api_keys.c.id).where(api_keys.c.digest == hash_secret(key)))
        key_sessions = sa.select(sign_ins.c.digest).where(sign_ins.c.key_id == key_id)
        excess_sessions = key_sessions.order_by(sign_ins.c.expires_at.desc()).offset(MAX_SESSIONS_PER_KEY - 1)
        connection.execute(
            sign_ins.delete().where(
                sa.or_(sign_ins.c.expires_at < database.current_time, sign_ins.c.digest.in_(excess_sessions))
            )
        )
        connection.execute(
            sign_ins.insert().values(
                digest=_hash_token(token, key if is_operator_key else None),
                key_id=None if is_operator_key else key_id,
                expires_at=database.current_time + SESSION_LIFETIME_SECONDS,
            )
        )
    return token


def find_session_principal(database: Database, token: str, operator_key: str | None) -> Principal | None:
    """Return the principal of `token`, or None if the session is unknown, expired or its key revoked."""
    query = (
        sa.select(api_keys.c.project, api_keys.c.read_only)
        .select_from(sign_ins.outerjoin(api_keys))
        .where(
            _build_session_filter(token, operator_key),
            sign_ins.c.expires_at > database.current_time,
            api_keys.c.revoked_at.is_(None),
        )
    )
    with database.open_connection() as connection:
        row = connection.execute(query).first()
    return None if row is None else DEFAULT_PRINCIPAL if row.project is None else Principal(*row)


def delete_session(database: Database, token: str, operator_key: str | None) -> None:
    with database.begin_transaction() as connection:
        connection.execute(sign_ins.delete().where(_build_session_filter(token, operator_key)))


def _build_session_filter(token: str, operator_key: str | None) -> sa.ColumnElement[bool]:
    return sign_ins.c.digest.in_([_hash_token(token, None), _hash_token(token, operator_key)])


def _hash_token(token: str, operator_key: str | None) -> str:
    """Hash `token` together with `operator_key`, so that changing OCCUPANCY_API_KEY ends its sessions."""
    return hash_secret(f"{hash_secret(token)}{operator_key or ''}")
