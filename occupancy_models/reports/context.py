"""The context that is passed to every report section."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from occupancy_models.analyses.base import AnalysisInputs, AnalysisRequest, ExecutionContext
from occupancy_models.analyses.output import AnalysisOutput
from occupancy_models.families.registry import Link
from occupancy_models.results.fitted_model import FittedModel


@dataclass(frozen=True, eq=False)
class ReportContext:
    inputs: AnalysisInputs
    execution_context: ExecutionContext

    @property
    def fitted_model(self) -> FittedModel:
        return self.inputs.fits[0]

    @property
    def is_multi_species(self) -> bool:
        return len(self.fitted_model.select_species()) > 1

    @property
    def interval_label(self) -> str:
        return f"{100 * self.fitted_model.request.interval:g}%"

    @property
    def link_scale_description(self) -> str:
        non_logit_predictors = [
            predictor for predictor in self.fitted_model.family.predictors if predictor.link is not Link.LOGIT
        ]
        return "the logit scale" + "".join(
            f", or for {predictor.name} the {predictor.link} scale" for predictor in non_logit_predictors
        )

    @property
    def summary_columns(self) -> dict[str, str]:
        sd_heading = "SE" if self.fitted_model.is_maximum_likelihood else "SD"
        return {
            "estimate": "Estimate",
            "sd": sd_heading,
            "lower": f"Lower {self.interval_label}",
            "upper": f"Upper {self.interval_label}",
        }

    def run_analysis(self, request_class: type[AnalysisRequest], /, **fields: Any) -> AnalysisOutput:
        """Run an analysis of the fit, with the fit's `interval` if `request_class` accepts one."""
        interval_field = (
            {"interval": self.fitted_model.request.interval}
            if "interval" in request_class.model_fields
            else {}
        )
        return request_class(**fields, **interval_field).build_plan(self.inputs)(self.execution_context)

    def get_rows(self, output: AnalysisOutput, table_name: str = "rows") -> list[dict[str, Any]]:
        """Return the rows of an output table, with `species` set to None for a single-species fit."""
        rows: list[dict[str, Any]] = output.tables[table_name].to_pylist()
        return rows if self.is_multi_species else [row | {"species": None} for row in rows]


SPECIES_HEADING = {"species": "Species"}


def group_by_field(rows: Iterable[Mapping[str, Any]], field: str) -> dict[Any, list[Mapping[str, Any]]]:
    groups: dict[Any, list[Mapping[str, Any]]] = {}
    for row in rows:
        groups.setdefault(row[field], []).append(row)
    return groups
