"""Conversion of exceptions to RFC 9457 problem details."""

import json
import logging
import re
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from sqlalchemy.exc import InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from occupancy_core.errors import (
    ConflictError,
    DataSourceError,
    NotFoundError,
    QuotaExceededError,
    SubprocessCrashError,
)
from occupancy_models.errors import ErrorDetail, InputError, suggest_name
from occupancy_models.validation import convert_validation_errors

PROBLEM_MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_HEADERS = {"Retry-After": "5"}

log = logging.getLogger(__name__)


class ProblemDetails(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[ErrorDetail] = Field([], description="With status 422: the validation errors, up to 50.")


def _build_problem_details(
    status: int, detail: str, error_details: Sequence[ErrorDetail] = ()
) -> ProblemDetails:
    return ProblemDetails(
        title=HTTPStatus(status).phrase, status=status, detail=detail, errors=list(error_details)
    )


def describe_error_responses(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """Return the OpenAPI `responses` entries for the error status codes `statuses`."""
    content = {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/ProblemDetails"}}}
    return {status: {"description": HTTPStatus(status).phrase, "content": content} for status in statuses}


COMMON_ERROR_RESPONSES = describe_error_responses(401, 403, 422, 429, 503)


def register_error_handlers(app: FastAPI) -> None:
    for exception_type in (
        InputError,
        RequestValidationError,
        HTTPException,
        NotFoundError,
        ConflictError,
        QuotaExceededError,
        SubprocessCrashError,
        DataSourceError,
        ClientDisconnect,
        OperationalError,
        InternalError,
        PoolTimeoutError,
    ):
        app.add_exception_handler(exception_type, build_error_response)


async def build_error_response(request: Request, error: Exception) -> Response:
    """Return an HTML error page for a browser, or problem details for an API client."""
    problem_details, headers = _convert_exception(request, error)
    if page := request.app.state.render_error_page(request, problem_details):
        return page  # type: ignore[no-any-return]
    return Response(
        json.dumps(problem_details.model_dump(exclude_none=True)),
        problem_details.status,
        headers,
        PROBLEM_MEDIA_TYPE,
    )


def _convert_exception(request: Request, error: Exception) -> tuple[ProblemDetails, Mapping[str, str] | None]:
    match error:
        case InputError():
            return _build_validation_problem(error.faults), None
        case RequestValidationError():
            body_field = request.scope["route"].body_field
            return _build_validation_problem(
                convert_validation_errors(error.errors(), body_field and body_field.field_info.annotation)
            ), None
        case HTTPException(status_code=404) if request.url.path.startswith("/v1/"):
            paths = [path for path in request.app.openapi()["paths"] if path.startswith("/v1/")]
            path_template = re.sub("[0-9a-f]{32}", "{id}", request.url.path)
            return _build_problem_details(
                404, f"There is no route with this path. {suggest_name(path_template, paths)}"
            ), None
        case HTTPException():
            return _build_problem_details(error.status_code, error.detail), error.headers
        case NotFoundError():
            return _build_problem_details(404, str(error)), None
        case ConflictError():
            return _build_problem_details(409, str(error)), None
        case QuotaExceededError():
            return _build_problem_details(429, str(error)), RETRY_AFTER_HEADERS
        case SubprocessCrashError():
            return _build_problem_details(503, f"{error} Nothing was stored."), None
        case DataSourceError():
            return _build_problem_details(502, error.message), None
        case ClientDisconnect():
            return _build_problem_details(
                400, "The client disconnected before the request was complete."
            ), None
        case OperationalError() | InternalError() | PoolTimeoutError():
            log.error("Database error: %s", error)
            return _build_problem_details(
                503, "The database cannot be reached, or its disk is full. Retry the request."
            ), RETRY_AFTER_HEADERS
    log.error("Unhandled exception in a request", exc_info=error)
    return _build_problem_details(500, "An internal error occurred. See the service log for the cause."), None


def _build_validation_problem(error_details: Sequence[ErrorDetail]) -> ProblemDetails:
    suffix = f" See `errors` for {len(error_details) - 1} more." if len(error_details) > 1 else ""
    return _build_problem_details(422, f"{error_details[0]}{suffix}", error_details)
