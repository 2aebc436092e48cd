"""Routes for /v1/analyses, and the POST route of each analysis type."""

import io
from typing import Annotated, Any, Literal

import pyarrow.parquet
from fastapi import APIRouter, Body, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from occupancy_api.dependencies import (
    IdempotencyKey,
    OptionalId,
    Page,
    PageLimit,
    RequestContext,
    RequestContextDependency,
)
from occupancy_api.error_handlers import COMMON_ERROR_RESPONSES, describe_error_responses
from occupancy_api.job_schemas import AnalysisJob, AnalysisSummary
from occupancy_api.long_polling import WaitSeconds, wait_for_job
from occupancy_api.openapi_examples import ANALYSIS_EXAMPLES
from occupancy_api.responses import build_download_response
from occupancy_api.upload_parsing import receive_rows
from occupancy_core.database.tables import JobStatus
from occupancy_core.errors import NotFoundError
from occupancy_core.jobs.repository import (
    JobKind,
    JobRecord,
    cancel_job,
    delete_job,
    get_job,
    list_jobs,
    read_job_output,
)
from occupancy_core.jobs.submission import submit_analysis
from occupancy_models.analyses.base import AnalysisRequest
from occupancy_models.analyses.output import read_output_files
from occupancy_models.analyses.predictions import PredictionRequest
from occupancy_models.analyses.registry import SINGLE_FIT_ANALYSES, STANDALONE_ANALYSES
from occupancy_models.data.csv_escaping import serialise_csv
from occupancy_models.errors import suggest_name

ANALYSES_PREFIX = "/v1/analyses"
PARQUET_MEDIA_TYPE = "application/vnd.apache.parquet"

router = APIRouter(tags=["analyses"], responses=COMMON_ERROR_RESPONSES)


async def _submit_and_wait(
    context: RequestContext,
    analysis_request: AnalysisRequest,
    fit_id: str | None,
    response: Response,
    timeout_seconds: float,
    idempotency_key: str | None,
    table_bytes: bytes = b"",
) -> JobRecord:
    job_id = await run_in_threadpool(
        submit_analysis, context, analysis_request, fit_id, idempotency_key, table_bytes
    )
    response.headers["Location"] = f"{ANALYSES_PREFIX}/{job_id}"
    return await wait_for_job(context, JobKind.ANALYSIS, job_id, timeout_seconds)


def _build_route_decorator(path: str, request_type: type[AnalysisRequest], **route_options: Any) -> Any:
    """Return the decorator that registers the POST route of `request_type`."""
    return router.post(
        path,
        name=f"create_{request_type.kind}",
        description=request_type.__doc__,
        status_code=202,
        response_model=AnalysisJob[request_type.result_model],  # type: ignore[name-defined]
        responses=describe_error_responses(
            400, 404, 409, 413, *([415] if request_type is PredictionRequest else [])
        ),
        **route_options,
    )


def _register_analysis_route(request_type: type[AnalysisRequest]) -> None:
    async def create_fit_analysis(
        context: RequestContextDependency,
        fit_id: str,
        body: AnalysisRequest,
        response: Response,
        wait: WaitSeconds = 0,
        idempotency_key: IdempotencyKey = None,
    ) -> JobRecord:
        return await _submit_and_wait(context, body, fit_id, response, wait, idempotency_key)

    async def create_standalone_analysis(
        context: RequestContextDependency,
        body: AnalysisRequest,
        response: Response,
        wait: WaitSeconds = 0,
        idempotency_key: IdempotencyKey = None,
    ) -> JobRecord:
        return await _submit_and_wait(context, body, None, response, wait, idempotency_key)

    endpoint, prefix = (
        (create_standalone_analysis, "/v1")
        if request_type in STANDALONE_ANALYSES
        else (create_fit_analysis, "/v1/fits/{fit_id}")
    )
    openapi_examples: Any = {"example": {"value": ANALYSIS_EXAMPLES[request_type.kind]}}
    endpoint.__annotations__["body"] = Annotated[request_type, Body(openapi_examples=openapi_examples)]
    _build_route_decorator(f"{prefix}/{request_type.kind}", request_type)(endpoint)


_PREDICTION_SCHEMA = {"$ref": "#/components/schemas/PredictionRequest"}
_PREDICTION_REQUEST_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": _PREDICTION_SCHEMA,
            "examples": {"example": {"value": ANALYSIS_EXAMPLES["predictions"]}},
        },
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": {
                    "rows": {"type": "string", "contentMediaType": "text/csv"},
                    "options": _PREDICTION_SCHEMA,
                },
            },
            "encoding": {"options": {"contentType": "application/json"}},
        },
    },
}


async def _receive_prediction_request(request: Request) -> tuple[PredictionRequest, bytes]:
    return await receive_rows(request, PredictionRequest)


@_build_route_decorator(
    "/v1/fits/{fit_id}/predictions",
    PredictionRequest,
    openapi_extra={"requestBody": _PREDICTION_REQUEST_BODY},
)  # type: ignore[untyped-decorator]
async def create_predictions(
    context: RequestContextDependency,
    fit_id: str,
    parsed_body: Annotated[tuple[PredictionRequest, bytes], Depends(_receive_prediction_request)],
    response: Response,
    wait: WaitSeconds = 0,
    idempotency_key: IdempotencyKey = None,
) -> JobRecord:
    analysis_request, table_bytes = parsed_body
    return await _submit_and_wait(
        context, analysis_request, fit_id, response, wait, idempotency_key, table_bytes
    )


for _request_type in (*SINGLE_FIT_ANALYSES, *STANDALONE_ANALYSES):
    if _request_type is not PredictionRequest:
        _register_analysis_route(_request_type)


@router.get(ANALYSES_PREFIX)
def list_analyses(
    context: RequestContextDependency,
    limit: PageLimit = 50,
    cursor: OptionalId = None,
    fit: OptionalId = None,
    dataset: OptionalId = None,
    status: JobStatus | None = None,
) -> Page[AnalysisSummary]:
    return Page[AnalysisSummary].from_records(
        *list_jobs(context.project, JobKind.ANALYSIS, limit, cursor, dataset, status, fit)
    )


@router.get(
    ANALYSES_PREFIX + "/{analysis_id}",
    response_model=AnalysisJob[dict[str, Any]],
    responses=describe_error_responses(404),
)
async def get_analysis(
    context: RequestContextDependency, analysis_id: str, wait: WaitSeconds = 0
) -> JobRecord:
    """The result has the same schema as in the POST response. Check `result.usable` before using it."""
    return await wait_for_job(context, JobKind.ANALYSIS, analysis_id, wait)


@router.post(
    ANALYSES_PREFIX + "/{analysis_id}/cancel",
    response_model=AnalysisJob[dict[str, Any]],
    responses=describe_error_responses(404),
)
def cancel_analysis(context: RequestContextDependency, analysis_id: str) -> JobRecord:
    cancel_job(context.project, JobKind.ANALYSIS, analysis_id)
    return get_job(context.project, JobKind.ANALYSIS, analysis_id)


@router.delete(
    ANALYSES_PREFIX + "/{analysis_id}", status_code=204, responses=describe_error_responses(404, 409)
)
def delete_analysis(context: RequestContextDependency, analysis_id: str) -> None:
    delete_job(context.project, JobKind.ANALYSIS, analysis_id)


@router.get(
    ANALYSES_PREFIX + "/{analysis_id}/{table}",
    response_class=Response,
    responses=describe_error_responses(404, 409)
    | {200: {"content": {"text/csv": {}, PARQUET_MEDIA_TYPE: {}}}},
)
def get_table(
    context: RequestContextDependency,
    analysis_id: str,
    table: str,
    format: Annotated[Literal["csv", "parquet"], Query()] = "csv",
) -> Response:
    """Download all rows of one of `result.tables`, such as `rows`."""
    with context.memory_semaphore:
        files = read_output_files(read_job_output(context.project, JobKind.ANALYSIS, analysis_id))
        table_names = [
            file_name.removesuffix(".parquet") for file_name in files if file_name.endswith(".parquet")
        ]
        if table not in table_names:
            raise NotFoundError(
                f"The analysis has no table with this name. {suggest_name(table, table_names)}"
            )
        content = files[f"{table}.parquet"]
        file_name = f"{analysis_id}-{table}.{format}"
        if format == "parquet":
            return build_download_response(content, PARQUET_MEDIA_TYPE, file_name)
        return build_download_response(
            serialise_csv(pyarrow.parquet.read_table(io.BytesIO(content))), "text/csv", file_name
        )
