"""Request ids, access logging and request metrics."""

import logging
import re
import secrets
import time

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from occupancy_api.error_handlers import build_error_response
from occupancy_api.middleware.authentication import METRICS_PATH, is_public_path
from occupancy_api.routes.metrics import Metrics
from occupancy_core.logging_config import bind_log_context

REQUEST_ID_HEADER = "X-Request-ID"
REQUEST_ID_PATTERN = re.compile(r"[A-Za-z0-9_.-]{1,64}")

log = logging.getLogger(__name__)


class RequestLoggingMiddleware:
    """Assigns a request id, converts unhandled exceptions to responses, and logs and times each request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        start_time = time.perf_counter()
        status = 0  # until the response starts
        client_request_id = request.headers.get(REQUEST_ID_HEADER, "")
        request_id = (
            client_request_id if REQUEST_ID_PATTERN.fullmatch(client_request_id) else secrets.token_hex(8)
        )
        state = scope.setdefault("state", {})

        async def send_with_headers(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = MutableHeaders(scope=message)
                headers[REQUEST_ID_HEADER] = request_id
                # A shared cache does not treat a cookie-authenticated response as private.
                if "principal" in state:
                    headers.setdefault("Cache-Control", "no-store")
            await send(message)

        with bind_log_context(request=request_id):
            try:
                await self._app(scope, receive, send_with_headers)
            except Exception as error:
                if status:
                    raise
                await (await build_error_response(request, error))(scope, receive, send_with_headers)
            duration_seconds = time.perf_counter() - start_time
            self._metrics.record_request(
                getattr(scope.get("route"), "name", "none"), status, duration_seconds
            )
            if status >= 400 or not (is_public_path(scope["path"]) or scope["path"] == METRICS_PATH):
                # The query string is omitted, because a client may have put its API key there.
                project = state["principal"].project if "principal" in state else None
                with bind_log_context(project=project, status=status, seconds=round(duration_seconds, 4)):
                    log.info("%s %s", request.method, scope["path"][:200])
        return None
