"""Job handlers of the compute process."""

import time
from collections.abc import Callable, Mapping
from functools import cache

from occupancy_core.jobs.payloads import AnalysisPayload, FitPayload
from occupancy_models.analyses.base import AnalysisInputs
from occupancy_models.data.survey import Survey
from occupancy_models.limits import Limits
from occupancy_models.pipeline.analysis import run_analysis
from occupancy_models.pipeline.fitting import fit_model, run_fit
from occupancy_models.pipeline.planning import plan_fit
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.stored_fit import StoredFit
from occupancy_worker.compute.protocol import Attachments, JobSucceeded, Message, RunJob

ProgressCallback = Callable[[str, float], None]


def handle_job(
    job: RunJob, attachments: Attachments, limits: Limits, report_progress: ProgressCallback
) -> Message:
    if isinstance(job.payload, FitPayload):
        return _handle_fit(job.payload, job.time_limit, attachments, limits, report_progress)
    return _handle_analysis(job.payload, job.dataset_ids_by_fit, attachments, limits, report_progress)


def _handle_fit(
    payload: FitPayload,
    time_limit: float,
    attachments: Attachments,
    limits: Limits,
    report_progress: ProgressCallback,
) -> Message:
    """Fit the model. Return the result as the header, and the serialised fit as the "content" attachment."""
    started_at = time.perf_counter()
    previous_fit = (
        StoredFit.from_bytes(attachments.pop("previous_fit")) if attachments.get("previous_fit") else None
    )
    plan = plan_fit(
        Survey.from_bytes(attachments[payload.dataset_id]), payload.request, limits, payload.transform_state
    )
    design_seconds = time.perf_counter() - started_at
    stored_fit = run_fit(
        plan,
        report_progress,
        time_limit_seconds=time_limit - design_seconds,
        previous_fit=previous_fit,
    )
    stored_fit.result.timings["design"] = design_seconds
    return JobSucceeded(result=stored_fit.result.model_dump(mode="json")), {"content": stored_fit.to_bytes()}


def _handle_analysis(
    payload: AnalysisPayload,
    dataset_ids_by_fit: Mapping[str, str],
    attachments: Attachments,
    limits: Limits,
    report_progress: ProgressCallback,
) -> Message:
    """Run the analysis. Return the result, its serialised output, and any dataset that it produced."""
    load_survey = cache(lambda dataset_id: Survey.from_bytes(attachments.pop(dataset_id)))
    fits = [
        FittedModel(fit_id, StoredFit.from_bytes(attachments.pop(fit_id)), load_survey(dataset_id), limits)
        for fit_id, dataset_id in dataset_ids_by_fit.items()
    ]
    inputs = AnalysisInputs(
        fits,
        attachments.pop("table"),
        load_survey(payload.dataset_id) if payload.dataset_id else None,
        limits,
    )
    result, output = run_analysis(payload.request, inputs, fit_model, report_progress)
    header, outputs = JobSucceeded(result=result.model_dump(mode="json")), {"content": output.to_bytes()}
    if output.survey is not None:
        header.dataset_summary = output.survey.build_summary().model_dump(mode="json")
        outputs["dataset"] = output.survey.to_bytes()
    return header, outputs
