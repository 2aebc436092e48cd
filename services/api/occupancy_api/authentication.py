"""Resolution of API keys and browser session tokens to principals."""

import hmac
import math
import time

from fastapi.concurrency import run_in_threadpool
from pydantic import SecretStr

from occupancy_api.dependencies import AppState
from occupancy_core.auth.api_keys import (
    API_KEY_PREFIX,
    DEFAULT_PRINCIPAL,
    Principal,
    find_key_principal,
    has_api_keys,
    hash_secret,
)
from occupancy_core.auth.sessions import create_session, delete_session, find_session_principal

# Also the maximum delay before a new or revoked key takes effect.
CACHE_TTL_SECONDS = 1.0


class Authenticator:
    """Authenticates API keys and session tokens, caching key lookups for `CACHE_TTL_SECONDS`."""

    def __init__(self, app_state: AppState) -> None:
        self._database, self._api_key = app_state.database, app_state.settings.api_key
        self._operator_key = None if self._api_key is None else self._api_key.get_secret_value()
        self._is_key_required = self._api_key is not None or not app_state.is_loopback_only
        self._key_check_expires_at = -math.inf
        self._principal_cache: dict[str, tuple[Principal, float]] = {}  # digest: (principal, expiry)

    async def is_key_required(self) -> bool:
        """Return whether requests need an API key. Once true, it stays true for the process lifetime."""
        if not self._is_key_required and (now := time.monotonic()) > self._key_check_expires_at:
            self._is_key_required |= await run_in_threadpool(has_api_keys, self._database)
            self._key_check_expires_at = now + CACHE_TTL_SECONDS
        return self._is_key_required

    async def authenticate_key(self, key: str) -> Principal | None:
        if matches_secret(key, self._api_key):
            return DEFAULT_PRINCIPAL
        if not key.startswith(API_KEY_PREFIX):
            return None
        digest, now = hash_secret(key), time.monotonic()
        if (cache_entry := self._principal_cache.get(digest)) and now < cache_entry[1]:
            return cache_entry[0]
        if principal := await run_in_threadpool(find_key_principal, self._database, digest):
            self._principal_cache[digest] = principal, now + CACHE_TTL_SECONDS
        return principal

    async def authenticate_session(self, token: str) -> Principal | None:
        return await run_in_threadpool(find_session_principal, self._database, token, self._operator_key)

    async def create_session(self, key: str) -> str | None:
        """Return a new session token, or None if `key` is invalid."""
        if await self.authenticate_key(key) is None:
            return None
        return await run_in_threadpool(create_session, self._database, key, self._operator_key)

    async def delete_session(self, token: str) -> None:
        await run_in_threadpool(delete_session, self._database, token, self._operator_key)


def matches_secret(key: str, secret: SecretStr | None) -> bool:
    """Compare `key` with `secret` in constant time. An unset secret matches nothing."""
    return secret is not None and hmac.compare_digest(key.encode(), secret.get_secret_value().encode())
