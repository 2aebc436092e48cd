"""Request body size limits."""

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from occupancy_core.settings import Settings

UPLOAD_PATHS = ("/v1/datasets", "/upload")
MAX_REQUEST_BYTES = 4 * 2**20


class BodyLimitMiddleware:
    """Rejects an oversized body with status 413, before reading it if Content-Length is present."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        max_bytes, error_message = self._get_size_limit(scope["path"], headers)
        if int(headers.get("content-length", 0)) > max_bytes:
            raise HTTPException(413, error_message)
        received_bytes = 0

        async def receive_with_limit() -> Message:
            """Count the received bytes, because a chunked body has no Content-Length."""
            nonlocal received_bytes
            message = await receive()
            received_bytes += len(message.get("body", b""))
            if received_bytes > max_bytes:
                raise HTTPException(413, error_message)
            return message

        return await self._app(scope, receive_with_limit, send)

    def _get_size_limit(self, path: str, headers: Headers) -> tuple[int, str]:
        """Return the maximum body size in bytes, and the error message for exceeding it."""
        is_file_upload = path.endswith("/predictions") and headers.get("content-type", "").startswith(
            "multipart/"
        )
        if path not in UPLOAD_PATHS and not is_file_upload:
            return MAX_REQUEST_BYTES, f"The request body exceeds the limit of {MAX_REQUEST_BYTES:,} bytes."
        max_bytes = self._settings.max_upload_bytes
        return (
            max_bytes,
            f"The upload exceeds the limit of {max_bytes:,} bytes. Increase OCCUPANCY_MAX_UPLOAD_BYTES.",
        )
