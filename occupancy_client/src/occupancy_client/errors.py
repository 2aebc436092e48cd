"""Exceptions of the HTTP client."""

from collections.abc import Mapping, Sequence
from typing import Any


class ServiceError(Exception):
    """A request failed. `status` is the HTTP status code, or None if the service was unreachable."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class RefusedError(ServiceError):
    """The service rejected the data or the request, and stored nothing. `faults` holds the details."""

    def __init__(self, message: str, faults: Sequence[Mapping[str, Any]] = ()) -> None:
        super().__init__(message, 422)
        self.faults = list(faults)


class JobError(ServiceError):
    """A job failed or was cancelled. `code` is its error code, or `cancelled`."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code
