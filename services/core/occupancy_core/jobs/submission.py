"""Use cases that validate a fit, analysis or report against the stored datasets and fits, and queue it."""

import logging
from collections.abc import Callable
from functools import cache, partial

from pydantic import Field

from occupancy_core.context import ProjectContext
from occupancy_core.database.queries import IdempotencyRecord
from occupancy_core.datasets.repository import load_survey
from occupancy_core.errors import NotFoundError
from occupancy_core.jobs.payloads import AnalysisPayload, FitPayload
from occupancy_core.jobs.repository import JobKind, JobSubmission, get_succeeded_job, submit_job
from occupancy_core.jobs.routing import select_queue
from occupancy_core.logging_config import bind_log_context
from occupancy_core.settings import Settings
from occupancy_models.analyses.base import AnalysisInputs, AnalysisRequest
from occupancy_models.analyses.simulation import SimulationRequest
from occupancy_models.data.survey import Survey, SurveyCounts
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.pipeline.planning import plan_fit
from occupancy_models.reports.request import ReportRequest
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.schema import FitResult
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.spec.request import FitRequest

log = logging.getLogger(__name__)


class CreateFitRequest(FitRequest):
    dataset: str = Field(max_length=100, description="The id of a dataset.")
    time_limit: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Maximum run time in seconds, after which the job fails."
    )


def submit_fit(context: ProjectContext, request: CreateFitRequest, idempotency_key: str | None = None) -> str:
    """Validate and queue a fit, and return its job id."""

    def build_submission() -> JobSubmission:
        time_limit = resolve_time_limit(context.settings, request.time_limit)
        with context.memory_semaphore:
            survey = _load_requested_survey(context, request.dataset)
            resolved_request = plan_fit(survey, request, context.settings.limits).request
        payload = FitPayload(dataset_id=request.dataset, request=resolved_request)
        return build_fit_submission(payload, survey.counts, time_limit, context.settings)

    idempotency = context.build_idempotency(idempotency_key, request.model_dump_json().encode())
    return _enqueue_job(context, build_submission, idempotency)


def submit_analysis(
    context: ProjectContext,
    request: AnalysisRequest,
    fit_id: str | None,
    idempotency_key: str | None = None,
    table_bytes: bytes = b"",
) -> str:
    """Return the id of the analysis job, reusing the job of an identical earlier request if there is one."""
    payload = build_analysis_payload(request, fit_id)
    digest = payload.compute_digest(table_bytes)

    def build_submission() -> JobSubmission:
        _validate_analysis(context, payload, fit_id, table_bytes)
        return JobSubmission(payload, context.settings.job_seconds, upload=table_bytes)

    idempotency = context.build_idempotency(idempotency_key, digest.encode())
    # Simulation jobs are not reused, because the dataset that one created may have been deleted.
    return _enqueue_job(
        context, build_submission, idempotency, None if isinstance(request, SimulationRequest) else digest
    )


def submit_report(context: ProjectContext, fit_id: str) -> str:
    return submit_analysis(context, ReportRequest(), fit_id)


def build_fit_submission(
    payload: FitPayload, counts: SurveyCounts, time_limit: float, settings: Settings
) -> JobSubmission:
    return JobSubmission(payload, time_limit, select_queue(counts, payload.request, settings.large_fit_cells))


def build_analysis_payload(request: AnalysisRequest, fit_id: str | None) -> AnalysisPayload:
    """Return the payload that analyses `fit_id`, if it is set, and the fits that `request` names."""
    return AnalysisPayload(
        analysis=request.kind,
        request=request,
        fit_ids=list(dict.fromkeys([*([] if fit_id is None else [fit_id]), *request.fit_ids])),
        dataset_id=request.dataset if isinstance(request, SimulationRequest) else None,
    )


def resolve_time_limit(settings: Settings, requested_seconds: float | None) -> float:
    """Return the job's time limit in seconds. The configured maximum is also the default."""
    max_seconds = settings.job_seconds
    if requested_seconds and requested_seconds > max_seconds:
        message = f"time_limit={requested_seconds:g} exceeds the maximum of {max_seconds:g} seconds."
        raise InputError(
            ErrorDetail(
                field="time_limit",
                message=message,
                advice="Reduce time_limit, or increase OCCUPANCY_JOB_SECONDS.",
            )
        )
    return requested_seconds or max_seconds


def _enqueue_job(
    context: ProjectContext,
    build_submission: Callable[[], JobSubmission],
    idempotency: IdempotencyRecord | None,
    digest: str | None = None,
) -> str:
    """Store and dispatch a job, and return its id. An equal `idempotency` or `digest` reuses a job."""
    job_id = submit_job(
        context.project, build_submission, idempotency, context.settings.max_queued_jobs, digest
    )
    with bind_log_context(job=job_id):
        log.info("Job accepted")
    context.dispatcher.dispatch_job(job_id)
    return job_id


def _load_requested_survey(context: ProjectContext, dataset_id: str) -> Survey:
    """Load the survey that a request body names. An unknown `dataset_id` is a 422 error, not a 404."""
    try:
        return load_survey(context.project, dataset_id)
    except NotFoundError as error:
        advice = "Use the id that POST /v1/datasets returned."
        raise InputError(
            ErrorDetail(field="dataset", value=dataset_id, message=str(error), advice=advice)
        ) from None


def _validate_analysis(
    context: ProjectContext, payload: AnalysisPayload, path_fit_id: str | None, table_bytes: bytes
) -> None:
    """Validate an analysis by building its plan from the stored fit results, without loading draws.

    An unknown fit is a 404 error if its id is `path_fit_id`, and a 422 error if it is from the body.
    """
    load_cached_survey = cache(partial(_load_requested_survey, context))
    limits = context.settings.limits

    def load_fitted_model(fit_id: str) -> FittedModel:
        try:
            job = get_succeeded_job(context.project, JobKind.FIT, fit_id)
        except NotFoundError as error:
            if fit_id == path_fit_id:
                raise
            raise InputError(
                ErrorDetail(value=fit_id, message=str(error), advice="Use the id of a fit job.")
            ) from None
        return FittedModel(
            fit_id,
            StoredFit(FitResult.model_validate(job.result), {}),
            load_cached_survey(job.dataset_id),
            limits,
        )

    with context.memory_semaphore:
        payload.request.build_plan(
            AnalysisInputs(
                list(map(load_fitted_model, payload.fit_ids)),
                table_bytes,
                None if payload.dataset_id is None else load_cached_survey(payload.dataset_id),
                limits,
            )
        )
