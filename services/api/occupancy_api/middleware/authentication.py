"""Authentication, authorisation and rate limiting, applied before the request body is read."""

import ipaddress
import math
import time
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from occupancy_api.authentication import Authenticator, matches_secret
from occupancy_api.dependencies import AppState
from occupancy_core.auth.api_keys import API_KEY_PREFIX, DEFAULT_PRINCIPAL, Principal
from occupancy_core.logging_config import bind_log_context

PUBLIC_PATHS = ("/healthz", "/readyz", "/openapi.json", "/docs")
STATIC_PREFIX = "/static/"
METRICS_PATH = "/metrics"
SIGN_IN_PATH, SIGN_OUT_PATH = "/sign-in", "/sign-out"
SESSION_COOKIE_NAME = "occupancy"
SAFE_METHODS = ("GET", "HEAD")


def is_public_path(path: str) -> bool:
    return path in PUBLIC_PATHS or path.startswith(STATIC_PREFIX)


def is_loopback_host(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class AuthenticationMiddleware:
    """Stores the principal in the request state, or rejects the request with status 401, 403 or 429."""

    def __init__(self, app: ASGIApp, app_state: AppState, authenticator: Authenticator) -> None:
        self._app = app
        self._settings = app_state.settings
        self._authenticator = authenticator
        self._rate_limiter = _RateLimiter(app_state.settings.requests_per_minute)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or is_public_path(scope["path"]):
            return await self._app(scope, receive, send)
        request = HTTPConnection(scope)
        scheme, _, key = request.headers.get("authorization", "").partition(" ")
        key = key.strip() if scheme.lower() == "bearer" else ""
        if scope["path"] == METRICS_PATH:
            # Metrics aggregate all projects, so a project's key does not grant access.
            if not matches_secret(key, self._settings.metrics_key):
                has_metrics_key = self._settings.metrics_key is not None
                await self._require_local_access(
                    request.headers, "Send OCCUPANCY_METRICS_KEY", is_key_required=has_metrics_key
                )
            return await self._app(scope, receive, send)
        if scope["path"] in (SIGN_IN_PATH, SIGN_OUT_PATH):
            _require_same_origin(request)
            return await self._app(scope, receive, send)

        principal = scope["state"]["principal"] = await self._authenticate_request(request, key)
        self._rate_limiter.consume_token(principal.project)
        if principal.read_only and scope["method"] not in SAFE_METHODS:
            raise HTTPException(403, "This API key is read-only.")
        with bind_log_context(project=principal.project):
            return await self._app(scope, receive, send)

    async def _authenticate_request(self, request: HTTPConnection, key: str) -> Principal:
        if principal := await self._authenticator.authenticate_key(key):
            return principal
        if (
            not key
            and (token := request.cookies.get(SESSION_COOKIE_NAME))
            and (principal := await self._authenticator.authenticate_session(token))
        ):
            _require_same_origin(request)
            request.state.is_signed_in = True
            return principal
        # A key issued by another database must be rejected, not treated as anonymous local access.
        has_key_prefix = key.startswith(API_KEY_PREFIX)
        await self._require_local_access(
            request.headers, "Send a valid API key", is_key_required=has_key_prefix
        )
        return DEFAULT_PRINCIPAL

    async def _require_local_access(self, headers: Headers, advice: str, *, is_key_required: bool) -> None:
        """Allow a request without a key only if it is local and no API key has been created."""
        if is_key_required or await self._authenticator.is_key_required():
            raise HTTPException(
                401, f"{advice} as Authorization: Bearer KEY.", {"WWW-Authenticate": "Bearer"}
            )
        # Without a key, any web page could reach the service through the user's browser, by cross-site
        # request forgery or by DNS rebinding to the loopback address.
        host = headers.get("host", "")
        if not is_loopback_host(_parse_host_name(host)):
            raise HTTPException(403, "Without API keys, the Host header must be localhost or 127.0.0.1.")
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            raise _build_cross_origin_error()


def _require_same_origin(request: HTTPConnection) -> None:
    """Reject cross-origin requests with unsafe methods, because browsers attach cookies to them too.

    Sec-Fetch-Site is reliable behind a proxy that rewrites Host, but browsers send it only over HTTPS or to
    loopback. Origin is the fallback.
    """
    if request.scope["method"] in SAFE_METHODS:
        return
    fetch_site, host = request.headers.get("sec-fetch-site"), request.headers.get("host")
    if fetch_site != "same-origin" and (
        fetch_site or request.headers.get("origin") not in (f"http://{host}", f"https://{host}")
    ):
        raise _build_cross_origin_error()


def _build_cross_origin_error() -> HTTPException:
    return HTTPException(403, "Cross-origin requests from other web pages are rejected.")


class _RateLimiter:
    """One token bucket per project, with a capacity of `requests_per_minute` and a constant refill rate."""

    def __init__(self, requests_per_minute: int) -> None:
        self._capacity = requests_per_minute
        self._buckets: dict[str, tuple[float, float]] = {}  # project: (tokens, update time)

    def consume_token(self, project: str) -> None:
        now = time.monotonic()
        tokens, updated_at = self._buckets.get(project, (self._capacity, now))
        tokens = min(self._capacity, tokens + (now - updated_at) * self._capacity / 60)
        if tokens < 1:
            message = (
                f"The project exceeds its rate limit of {self._capacity:,} requests per minute "
                "(OCCUPANCY_REQUESTS_PER_MINUTE)."
            )
            raise HTTPException(
                429, message, {"Retry-After": str(math.ceil((1 - tokens) * 60 / self._capacity))}
            )
        self._buckets[project] = tokens - 1, now


def _parse_host_name(host: str) -> str | None:
    try:
        return urlsplit(f"//{host}").hostname
    except ValueError:
        return None
