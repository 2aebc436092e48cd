"""Slopes expressed as odds ratios, or under a log link as ratios of means."""

from functools import partial
from typing import ClassVar

import numpy as np

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext, IntervalRequest
from occupancy_models.analyses.output import AnalysisOutput, build_table, concatenate_tables
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.families.registry import Link
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.interval_summaries import compute_wald_summary, summarise_draws
from occupancy_models.results.parameter_draws import load_draws
from occupancy_models.results.schema import ParameterKind, ParameterSummary
from occupancy_models.spec.formula import INTERCEPT, is_smooth_term


def is_slope(term: str | None) -> bool:
    return term != INTERCEPT and not is_smooth_term(term)


class OddsRatioRequest(IntervalRequest):
    """The odds ratio for a one-unit increase in each term, or for a level against its reference level."""

    kind: ClassVar[str] = "odds_ratios"

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        fitted_model = inputs.fits[0]
        species_names = {species.name for species in fitted_model.select_species(self.species)}
        if not self.species:
            species_names.add(None)
        if not any(
            self._is_requested_slope(row, species_names) for row in fitted_model.fit.result.parameters
        ):
            raise InputError(
                ErrorDetail(message="The fit has no slopes.", advice="Fit a model with covariates.")
            )
        return partial(self._execute_plan, fitted_model, species_names)

    @staticmethod
    def _is_requested_slope(row: ParameterSummary, species_names: set[str | None]) -> bool:
        return (
            row.kind in (ParameterKind.COEFFICIENT, ParameterKind.SPECIES)
            and is_slope(row.term)
            and row.species in species_names
        )

    def _execute_plan(
        self, fitted_model: FittedModel, species_names: set[str | None], _context: ExecutionContext
    ) -> AnalysisOutput:
        tables = []
        for fit_key, uncertainty in load_draws(fitted_model, self.seed).items():
            parameters = fitted_model.fits_by_key[fit_key].result.parameters
            slope_indices = [
                index for index, row in enumerate(parameters) if self._is_requested_slope(row, species_names)
            ]
            if not slope_indices:
                continue
            rows = [parameters[index] for index in slope_indices]
            draws = uncertainty.draws.values[:, slope_indices]
            with np.errstate(all="ignore"):
                if fitted_model.is_maximum_likelihood:
                    slopes, standard_errors = np.array(
                        [(row.estimate, row.sd) for row in rows], dtype=np.float64
                    ).T
                    summary = compute_wald_summary(slopes, standard_errors, self.interval, Link.LOG)
                else:
                    # The estimate is the median, because the largest draws dominate a mean of exponentials.
                    summary = summarise_draws(np.exp(draws), self.interval, np.exp(np.median(draws, axis=0)))
                    summary["probability_above_one"] = np.mean(draws > 0, axis=0)
            labels = {name: [getattr(row, name) for row in rows] for name in ("species", "predictor", "term")}
            ratio_types = [
                "means" if fitted_model.get_predictor(row.predictor).link is Link.LOG else "odds"
                for row in rows
            ]
            tables.append(build_table(labels | {"ratio_of": ratio_types} | summary))
        return AnalysisOutput({"rows": concatenate_tables(tables)})
