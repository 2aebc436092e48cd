"""The output common to MCMC and maximum likelihood estimation."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from occupancy_models.arrays import FloatArray
from occupancy_models.results.checks.verdict import CheckFinding
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.results.schema import Diagnostics, InformationCriteria, ParameterSummary


@dataclass(frozen=True, eq=False)
class EstimationOutput:
    parameters: list[ParameterSummary]
    diagnostics: Diagnostics
    criteria: InformationCriteria | None
    findings: list[CheckFinding]
    arrays: dict[str, NDArray[Any]]


def build_parameter_table(
    quantities: ReportedQuantities, columns: Mapping[str, FloatArray]
) -> list[ParameterSummary]:
    """Return one row per quantity. `columns` maps a ParameterSummary field to a (quantities,) array."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [
        ParameterSummary.model_validate(
            vars(label) | {"name": label.name} | dict(zip(columns, row, strict=True))
        )
        for label, row in zip(quantities.labels, rows, strict=True)
    ]
