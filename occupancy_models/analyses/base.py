"""Base classes of analysis requests, which are validated on submission and executed later."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import ClassVar

from pydantic import Field

from occupancy_models.analyses.output import AnalysisOutput, AnalysisResult
from occupancy_models.data.survey import Survey
from occupancy_models.design.model import PreparedModel, SeparateModels
from occupancy_models.limits import Limits
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.spec.request import NameList, Seed, StrictModel

THREAD_COUNT = min(os.process_cpu_count() or 1, 4)

type FitFunction = Callable[[PreparedModel | SeparateModels], StoredFit]


@dataclass(frozen=True)
class AnalysisInputs:
    """The resources that a request refers to."""

    fits: Sequence[FittedModel] = ()
    upload: bytes = b""  # an uploaded file of covariate rows
    survey: Survey | None = None  # the dataset that the request names
    limits: Limits = field(default_factory=Limits)


@dataclass(frozen=True)
class ExecutionContext:
    """Callbacks that are available to a running analysis, but not during validation."""

    fit_model: FitFunction
    report_progress: Callable[[float], None] = lambda _: None

    def create_step_context(self, step_index: int, step_count: int) -> ExecutionContext:
        """Return a context whose progress from 0 to 1 covers step `step_index` of `step_count`."""
        return ExecutionContext(
            self.fit_model, lambda fraction: self.report_progress((step_index + fraction) / step_count)
        )

    def map_tasks[Task, Result](
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[Result]:
        """Apply `function` in a thread pool and yield the results in order, buffering a bounded number."""
        pending: deque[Future[Result]] = deque()
        progress_stride = math.ceil(len(tasks) / 50)
        with ThreadPoolExecutor(THREAD_COUNT) as pool:
            for index in range(len(tasks) + 2 * THREAD_COUNT):
                if index < len(tasks):
                    pending.append(pool.submit(function, tasks[index]))
                    if index % progress_stride == 0:
                        self.report_progress(index / len(tasks))
                if pending and (len(pending) > 2 * THREAD_COUNT or index >= len(tasks)):
                    yield pending.popleft().result()


AnalysisPlan = Callable[[ExecutionContext], AnalysisOutput]


class AnalysisRequest(StrictModel):
    kind: ClassVar[str]
    result_model: ClassVar[type[AnalysisResult]] = AnalysisResult

    @property
    def fit_ids(self) -> list[str]:
        """Ids of the fits that the request body names."""
        return []

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        """Validate the request and return the function that executes it.

        Raises InputError for every error that can be detected without loading the fits' draws.
        """
        raise NotImplementedError


class SeededRequest(AnalysisRequest):
    seed: Seed = 1


class IntervalRequest(SeededRequest):
    species: NameList | None = Field(None, description="Defaults to all species of the fit.")
    interval: float = Field(
        0.95, ge=0.01, le=0.9999, description="The level of each credible or confidence interval."
    )
