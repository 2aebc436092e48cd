"""Finds the estimates that differ between two fits of a model by more than their numerical error."""

import math

from pydantic import BaseModel, Field

from occupancy_models.results.schema import FitResult, ParameterKind, ParameterSummary

# Among hundreds of estimates, a threshold of two standard errors would often be exceeded by chance.
STANDARD_ERROR_THRESHOLD = 3
# An optimiser has no Monte Carlo error, but stops within about this fraction of a standard error.
RELATIVE_OPTIMISER_ERROR = 0.002
MAX_LISTED_CHANGE_COUNT = 200


class EstimateChange(BaseModel):
    name: str
    before: float
    after: float
    sd: float | None = Field(
        description="The standard deviation of the new estimate, as a scale for the change."
    )
    monte_carlo_error: float = Field(description="The Monte Carlo standard error of the difference.")


class EstimateChanges(BaseModel):
    compared: int
    moved: int
    added: int = Field(
        description="Parameters absent from the previous fit, such as a new observer's random effect."
    )
    removed: int
    largest: list[EstimateChange] = Field(
        description=f"Up to {MAX_LISTED_CHANGE_COUNT} changes, in descending order of size in units of `sd`."
    )


def compute_estimate_changes(before: FitResult, after: FitResult) -> EstimateChanges:
    # Each fit constructs its own basis functions, so basis weights are not comparable.
    previous_rows, current_rows = (
        {row.name: row for row in result.parameters if row.term or row.kind is not ParameterKind.EFFECT}
        for result in (before, after)
    )
    pairs = [(previous_rows[name], row) for name, row in current_rows.items() if name in previous_rows]
    changes = []
    for previous, current in pairs:
        error = math.hypot(_get_numerical_error(previous), _get_numerical_error(current))
        if (
            previous.estimate is not None
            and current.estimate is not None
            and abs(current.estimate - previous.estimate) > STANDARD_ERROR_THRESHOLD * error
        ):
            changes.append(
                EstimateChange(
                    name=current.name,
                    before=previous.estimate,
                    after=current.estimate,
                    sd=current.sd,
                    monte_carlo_error=error,
                )
            )
    changes.sort(key=lambda change: -abs(change.after - change.before) / (change.sd or math.inf))
    return EstimateChanges(
        compared=len(pairs),
        moved=len(changes),
        added=len(current_rows) - len(pairs),
        removed=len(previous_rows) - len(pairs),
        largest=changes[:MAX_LISTED_CHANGE_COUNT],
    )


def _get_numerical_error(row: ParameterSummary) -> float:
    return RELATIVE_OPTIMISER_ERROR * (row.sd or 0) if row.mcse is None else row.mcse
