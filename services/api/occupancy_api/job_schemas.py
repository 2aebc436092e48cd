"""Response models of jobs. Each is validated from the attributes of a JobRecord."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from occupancy_core.database.tables import JobStatus
from occupancy_core.jobs.repository import JobFailure
from occupancy_core.jobs.routing import Queue
from occupancy_models.results.schema import FitResult


class JobSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    status: JobStatus
    usable: bool | None = Field(
        description="Whether the result passed its diagnostic checks. Null until the job succeeds."
    )
    queue: Queue
    progress: float = Field(description="The fraction completed, from 0 to 1.")
    phase: str | None = Field(description="The current phase of a running job.")
    dataset: str | None = Field(validation_alias="dataset_id")
    request: dict[str, Any]
    attempts: int = Field(validation_alias="attempt")
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: JobFailure | None


class FitJob(JobSummary):
    result: FitResult | None = Field(description="Present once the job has succeeded.")


class AnalysisSummary(JobSummary):
    kind: str = Field(validation_alias="analysis")
    fits: list[str]


class AnalysisJob[Result](AnalysisSummary):
    result: Result | None = Field(description="Present once the job has succeeded.")
