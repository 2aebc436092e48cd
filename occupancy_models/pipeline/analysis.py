"""Parses and runs an analysis or a report, without loading JAX."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from threadpoolctl import threadpool_limits

from occupancy_models.analyses.base import AnalysisInputs, AnalysisRequest, ExecutionContext, FitFunction
from occupancy_models.analyses.output import AnalysisOutput, AnalysisResult
from occupancy_models.analyses.registry import SINGLE_FIT_ANALYSES, STANDALONE_ANALYSES
from occupancy_models.errors import ErrorDetail, InputError, suggest_name
from occupancy_models.reports.request import ReportRequest
from occupancy_models.validation import validate_model

ALL_REQUEST_TYPES: tuple[type[AnalysisRequest], ...] = (
    *SINGLE_FIT_ANALYSES,
    *STANDALONE_ANALYSES,
    ReportRequest,
)


def parse_analysis_request(
    kind: str, body: Mapping[str, object], request_types: Sequence[type[AnalysisRequest]] = ALL_REQUEST_TYPES
) -> AnalysisRequest:
    """Raises InputError if `kind` is not among `request_types`, or if `body` is invalid."""
    request_types_by_kind = {request_type.kind: request_type for request_type in request_types}
    if kind not in request_types_by_kind:
        advice = suggest_name(kind, [*request_types_by_kind])
        raise InputError(ErrorDetail(value=kind, message="Unknown analysis kind.", advice=advice))
    return validate_model(request_types_by_kind[kind], body)


def run_analysis(
    request: AnalysisRequest,
    inputs: AnalysisInputs,
    fit_model: FitFunction,
    listener: Callable[[str, float], None] = lambda _phase, _fraction: None,
) -> tuple[AnalysisResult, AnalysisOutput]:
    """Validates and executes `request`, and returns its JSON result and its complete output.

    `fit_model` runs any refits. `listener` receives `request.kind` and the completed fraction.
    """
    # Analyses use a thread pool, and idle BLAS threads would busy-wait on the same cores.
    with threadpool_limits(1, "blas"):
        output = request.build_plan(inputs)(ExecutionContext(fit_model, partial(listener, request.kind)))
    return output.build_result(request.result_model, inputs.fits, getattr(request, "species", None)), output
