"""HTTP transport that retries transient failures with exponential backoff."""

import math
import re
import secrets
import time
from typing import Any

import httpx

from occupancy_client.errors import RefusedError, ServiceError
from occupancy_interface.formatting import format_error_detail

PROBLEM_MEDIA_TYPE = "application/problem+json"
LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
INITIAL_BACKOFF_SECONDS, MAX_BACKOFF_SECONDS = 0.25, 10.0
# If a URL has never responded, a wrong address is more likely than a restart.
INITIAL_RETRY_TIMEOUT_SECONDS = 2.0
# The service parses a large upload before it responds.
REQUEST_TIMEOUT = httpx.Timeout(900, connect=10)


class RetryingTransport:
    def __init__(self, url: str, key: str | None, retry_seconds: float) -> None:
        try:
            base_url = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL:
            base_url = httpx.URL()
        if base_url.scheme not in ("http", "https") or not base_url.host or base_url.userinfo:
            raise ServiceError(
                "url must be an HTTP or HTTPS URL without credentials, such as http://localhost:8000."
            )
        if key and not re.fullmatch(r"[ -~]+", key := key.strip()):
            raise ServiceError("The API key contains a character outside printable ASCII. Copy it again.")
        self.url = str(base_url).rstrip("/")
        self._retry_seconds, self._has_responded = retry_seconds, False
        self._http_client = httpx.Client(
            base_url=base_url,
            headers={"Authorization": f"Bearer {key}"} if key else {},
            timeout=REQUEST_TIMEOUT,
            # Data sent to a loopback host must not pass through a proxy set in the environment.
            trust_env=base_url.host not in LOOPBACK_HOSTS,
        )

    def close(self) -> None:
        self._http_client.close()

    def send_request(
        self, method: str, path: str, idempotency_key: str | None = None, **options: Any
    ) -> httpx.Response:
        """Send a request with retries. A POST's attempts share an Idempotency-Key, so it applies once."""
        if not path.startswith("/") or path.startswith("//"):
            raise ValueError(f"path={path!r} must start with a single slash, as in /v1/fits.")
        headers = {"Idempotency-Key": idempotency_key or secrets.token_hex(16)} if method == "POST" else {}
        backoff_seconds, first_failure_time = INITIAL_BACKOFF_SECONDS, math.inf
        while True:
            try:
                response = self._http_client.request(method, path, headers=headers, **options)
            except httpx.TransportError as error:
                failure = ServiceError(
                    f"The service at {self.url} is unreachable: {str(error) or 'the request timed out'}."
                )
                self._has_responded |= not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                retry_after_seconds = 0.0
            else:
                self._has_responded = True
                # An earlier attempt may have deleted the resource although its response was lost.
                is_already_deleted = (
                    method == "DELETE" and response.status_code == 404 and first_failure_time < math.inf
                )
                if response.is_success or is_already_deleted:
                    return response
                failure, retry_after_seconds = self._build_error(response), _parse_retry_after(response)
                if not _is_retryable(response):
                    raise failure
            first_failure_time = min(first_failure_time, time.monotonic())
            retry_timeout = (
                self._retry_seconds
                if self._has_responded
                else min(self._retry_seconds, INITIAL_RETRY_TIMEOUT_SECONDS)
            )
            if (
                time.monotonic() + max(backoff_seconds, retry_after_seconds)
                > first_failure_time + retry_timeout
            ):
                raise failure
            time.sleep(max(backoff_seconds, retry_after_seconds))
            backoff_seconds = min(2 * backoff_seconds, MAX_BACKOFF_SECONDS)

    def request_json(self, method: str, path: str, idempotency_key: str | None = None, **options: Any) -> Any:
        response = self.send_request(method, path, idempotency_key, **options)
        if method == "DELETE" and response.status_code != 200:
            return None
        if not response.headers.get("content-type", "").startswith("application/json"):
            raise ServiceError(f"{self.url}{path} did not return JSON. Check the URL.")
        return response.json()

    def _build_error(self, response: httpx.Response) -> ServiceError:
        status = response.status_code
        if not _is_service_error(response):
            redirect_note = (
                f" It redirects to {response.headers['location']}." if response.has_redirect_location else ""
            )
            return ServiceError(
                f"{self.url} returned {status} {response.reason_phrase}.{redirect_note}", status
            )
        problem_details = response.json()
        if status == 422:
            return RefusedError(
                "\n".join(map(format_error_detail, problem_details["errors"])), problem_details["errors"]
            )
        if status == 401:
            return ServiceError("The service requires a valid API key. Set OCCUPANCY_API_KEY.", status)
        return ServiceError(problem_details["detail"], status)


def _is_service_error(response: httpx.Response) -> bool:
    """Return whether the error response came from the service rather than from a proxy."""
    return bool(response.headers.get("content-type") == PROBLEM_MEDIA_TYPE)


def _is_retryable(response: httpx.Response) -> bool:
    return (
        "retry-after" in response.headers
        if _is_service_error(response)
        else response.status_code in (429, 502, 503, 504)
    )


def _parse_retry_after(response: httpx.Response) -> float:
    header_value = response.headers.get("retry-after", "")
    return float(header_value) if header_value.isdecimal() else 0.0
