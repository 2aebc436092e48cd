"""Schedule definitions: the fit, analyses, data and cron expression of a schedule."""

import hashlib
import json
from datetime import UTC, datetime
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import Field, StringConstraints, create_model, model_validator

from occupancy_core.auth.projects import ResourceName
from occupancy_models.analyses.base import AnalysisRequest
from occupancy_models.analyses.registry import SINGLE_FIT_ANALYSES
from occupancy_models.reports.request import ReportRequest
from occupancy_models.spec.request import FitRequest, StrictModel


class _SingleAnalysis(StrictModel):
    @model_validator(mode="after")
    def _validate_single_analysis(self) -> Self:
        if sum(request is not None for _, request in self) != 1:
            raise ValueError(
                'Specify exactly one analysis kind, for example {"states": {"quantity": "trend"}}.'
            )
        if self.analysis_request.fit_ids:
            raise ValueError("A scheduled analysis uses the fit of its run and cannot reference other fits.")
        return self

    @property
    def analysis_request(self) -> AnalysisRequest:
        return next(request for _, request in self if isinstance(request, AnalysisRequest))


_REQUEST_TYPES: tuple[type[AnalysisRequest], ...] = (*SINGLE_FIT_ANALYSES, ReportRequest)
_FIELDS_BY_KIND: dict[str, Any] = {
    request_type.kind: (request_type | None, None) for request_type in _REQUEST_TYPES
}
ScheduledAnalysis = create_model(
    "ScheduledAnalysis",
    __base__=_SingleAnalysis,
    __doc__="Exactly one analysis kind, with its request body.",
    **_FIELDS_BY_KIND,
)


class ScheduleDefinition(FitRequest):
    """A fit request, with a cron schedule and the source or dataset to fit."""

    name: Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")] = ""
    cron: str = Field(max_length=200, description="Five fields, such as `30 2 * * *` for 02:30 each night.")
    time_zone: ZoneInfo = Field(description="An IANA name, such as `Europe/Oslo` or `UTC`.")
    source: ResourceName | None = Field(None, description="Each run takes a snapshot of this source.")
    dataset: ResourceName | None = Field(
        None, description="Alternative to `source`: each run uses the latest version of this dataset."
    )
    time_limit: float | None = Field(
        None, gt=0, allow_inf_nan=False, description="Time limit of each job, in seconds."
    )
    analyses: dict[ResourceName, ScheduledAnalysis] = Field(
        {},
        max_length=20,
        description="Analyses of each fit, keyed by the name under which `latest` serves them.",
    )
    keep_runs: int = Field(
        30,
        ge=1,
        le=10_000,
        description="Number of recent runs to keep, in addition to the published and pinned runs.",
    )

    @model_validator(mode="after")
    def _validate_definition(self) -> Self:
        if (self.source is None) == (self.dataset is None):
            raise ValueError("Set exactly one of source and dataset.")
        if len(self.cron.split()) != 5 or not self.cron.isascii():
            raise ValueError(
                "cron must have five fields: minute, hour, day of the month, month and day of the week."
            )
        try:
            self.compute_next_run_time(datetime.now(UTC))
        except (CronSimError, StopIteration) as error:
            raise ValueError(f"cron is invalid: {str(error) or 'No date matches it'}.") from None
        return self

    def compute_next_run_time(self, after: datetime) -> datetime:
        """Return the first scheduled time later than `after`, in UTC."""
        # In the hour that repeats at the end of daylight saving time, the next local time may be in the past.
        run_times = (
            local_time.astimezone(UTC) for local_time in CronSim(self.cron, after.astimezone(self.time_zone))
        )
        return next(run_time for run_time in run_times if run_time > after)

    @property
    def analysis_requests(self) -> dict[str, AnalysisRequest]:
        return {name: analysis.analysis_request for name, analysis in self.analyses.items()}


def compute_run_digest(definition: dict[str, Any], fingerprint: str) -> str:
    """Hash a stored `definition` and a dataset `fingerprint`. Equal digests imply equal results."""
    hashed_fields = {key: definition.get(key) for key in (*FitRequest.model_fields, "analyses")}
    return hashlib.sha256(json.dumps([fingerprint, hashed_fields], sort_keys=True).encode()).hexdigest()
