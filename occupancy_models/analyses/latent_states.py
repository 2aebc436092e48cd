"""Latent states conditional on the data: by site, finite-sample occupancy, richness and trends."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext
from occupancy_models.analyses.model_evaluation import ModelEvaluator, SiteBatcher, collect_site_indices
from occupancy_models.analyses.output import (
    AnalysisOutput,
    AnalysisResult,
    ResultRow,
    build_table,
    concatenate_tables,
)
from occupancy_models.analyses.site_season_grid import SiteSeasonGrid
from occupancy_models.analyses.trends import TREND_FIELDS, TrendEstimator, TrendOptions
from occupancy_models.arrays import BoolArray, FloatArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.results.fitted_model import FittedModel, SpeciesModel
from occupancy_models.results.interval_summaries import summarise_draws
from occupancy_models.results.parameter_draws import ParameterUncertainty, load_draws

UncertaintyByFit = dict[str | None, ParameterUncertainty]
ABUNDANCE_QUANTITIES = ("abundance", "total_abundance")


class LatentStateResult(AnalysisResult):
    changes: list[ResultRow] = Field([], description="For `trend`: the change of the index in each period.")
    turnover: list[ResultRow] = Field([], description="For `trend`: the turnover in each later season.")


class LatentStateRequest(TrendOptions):
    """Latent occupancy or abundance states, conditional on the data."""

    kind: ClassVar[str] = "states"
    result_model: ClassVar[type[AnalysisResult]] = LatentStateResult

    quantity: Literal["sites", "occupied_sites", "richness", "trend", "abundance", "total_abundance"]
    unvisited: bool = Field(
        True, description="Whether a site is included in the seasons in which it was not visited."
    )

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        fitted_model = inputs.fits[0]
        family = fitted_model.family
        if not family.state_process.has_latent_state:
            message = f"The {family.name} family has no latent state."
            raise InputError(ErrorDetail(message=message, advice="Request predictions instead."))
        if self.quantity in ABUNDANCE_QUANTITIES and not family.state_process.counts_individuals:
            message = f"quantity={self.quantity} requires an abundance model, not the {family.name} family."
            raise InputError(
                ErrorDetail(field="quantity", message=message, advice="Fit the royle_nichols family.")
            )
        if self.quantity != "trend":
            raise_if_errors(
                ErrorDetail(
                    field=name,
                    message=f"{name} applies only to a trend, not to quantity={self.quantity}.",
                    advice=f"Omit {name}.",
                )
                for name in TREND_FIELDS
                if getattr(self, name) is not None
            )
        species_models = (
            self._select_richness_species(fitted_model)
            if self.quantity == "richness"
            else fitted_model.select_species(self.species)
        )
        batcher = SiteBatcher(
            species_models,
            survey_site_indices=collect_site_indices(fitted_model.select_species()),
            include_unvisited=self.unvisited,
        )
        if self.quantity in ("sites", "abundance"):
            row_count = sum(int(grid.state_mask.sum()) for grid in batcher.grids)
            inputs.limits.check_limit("max_result_rows", row_count, "The table")
        if self.quantity == "richness" and len({grid.seasons.values.tobytes() for grid in batcher.grids}) > 1:
            message = "The species were recorded in different seasons, so richness cannot be computed."
            advice = "Select species that were recorded in the same seasons."
            raise InputError(ErrorDetail(field="species", message=message, advice=advice))
        trend = TrendEstimator(self, batcher, self.unvisited) if self.quantity == "trend" else None
        return partial(self._execute_plan, fitted_model, batcher, trend)

    def _select_richness_species(self, fitted_model: FittedModel) -> list[SpeciesModel]:
        """Return the requested species, or by default all observed and augmented species."""
        if self.species:
            return fitted_model.select_species(self.species)
        species_results = fitted_model.fit.result.by_species or ()
        if unfitted_names := [result.species for result in species_results if result.design is None]:
            message = f"Richness would omit {format_list(unfitted_names)}, which could not be fitted."
            raise InputError(
                ErrorDetail(field="species", message=message, advice="List the species to include.")
            )
        return [species for species in fitted_model.species_models if species.index is not None]

    def _execute_plan(
        self,
        fitted_model: FittedModel,
        batcher: SiteBatcher,
        trend: TrendEstimator | None,
        context: ExecutionContext,
    ) -> AnalysisOutput:
        uncertainties = load_draws(fitted_model, self.seed, batcher.draw_count)
        draws_by_fit = {fit_key: uncertainty.draws for fit_key, uncertainty in uncertainties.items()}
        map_batches = partial(batcher.map_batches, draws_by_fit, context=context, seed=self.seed)
        if self.quantity in ("sites", "abundance", "richness"):
            summarise_batch = partial(
                self._summarise_richness if self.quantity == "richness" else self._summarise_sites,
                uncertainties,
            )
            by_species = zip(*map_batches(summarise_batch), strict=True)
            return AnalysisOutput(
                {"rows": concatenate_tables(table for tables in by_species for table in tables)}
            )

        def compute_batch_totals(
            evaluators: Iterator[ModelEvaluator], rng: np.random.Generator
        ) -> list[dict[str, FloatArray]]:
            compute_totals = trend.compute_totals if trend else _compute_season_totals
            return [
                compute_totals(
                    evaluator,
                    self._evaluate_states(evaluator, rng),
                    self._estimate_states(evaluator, uncertainties),
                )
                for evaluator in evaluators
            ]

        totals: list[dict[str, FloatArray]] = []
        for batch_totals in map_batches(compute_batch_totals):
            totals = (
                [
                    {name: subtotal[name] + increment[name] for name in subtotal}
                    for subtotal, increment in zip(totals, batch_totals, strict=True)
                ]
                if totals
                else batch_totals
            )
        uncertainty_flags = [
            uncertainties[species.fit_key].has_standard_errors for species in batcher.species_models
        ]
        if trend:
            return trend.build_output(totals, uncertainty_flags)
        total_tables = map(
            self._summarise_totals,
            batcher.species_models,
            batcher.grids,
            totals,
            uncertainty_flags,
            strict=True,
        )
        return AnalysisOutput({"rows": concatenate_tables(total_tables)})

    def _summarise_sites(
        self, uncertainties: UncertaintyByFit, evaluators: Iterator[ModelEvaluator], rng: np.random.Generator
    ) -> list[pa.Table]:
        tables = []
        for evaluator in evaluators:
            grid, observations = evaluator.grid, evaluator.observations
            # Abundance is summarised as a sampled count, and presence as a conditional probability.
            state_draws = self._evaluate_states(evaluator, rng if self.quantity == "abundance" else None)
            summary = summarise_draws(
                state_draws,
                self.interval,
                self._estimate_states(evaluator, uncertainties),
                has_uncertainty=uncertainties[evaluator.species.fit_key].has_standard_errors,
            )
            counts = {
                "visits": grid.sum_by_state(observations.trials)[0].astype(np.int64),
                "observed": observations.has_certain_detection.astype(np.int64),
            }
            labels = {"species": evaluator.species.name}
            tables.append(_build_site_table(grid, grid.state_mask, labels, counts | summary))
        return tables

    def _summarise_richness(
        self, uncertainties: UncertaintyByFit, evaluators: Iterator[ModelEvaluator], rng: np.random.Generator
    ) -> list[pa.Table]:
        # These start as scalars and broadcast to arrays at the first species.
        richness_draws: Any = 0  # (draws, states)
        expected_richness: Any = 0  # (states,)
        observed_richness: Any = 0  # (states,)
        state_mask: Any = True  # (seasons, sites)
        for evaluator in evaluators:
            richness_draws = richness_draws + self._evaluate_states(evaluator, rng)
            expected_richness = expected_richness + self._estimate_states(evaluator, uncertainties)
            observed_richness = observed_richness + evaluator.observations.has_certain_detection
            state_mask = state_mask & evaluator.grid.state_mask
        summary = summarise_draws(
            richness_draws,
            self.interval,
            expected_richness,
            has_uncertainty=all(uncertainty.has_standard_errors for uncertainty in uncertainties.values()),
        )
        return [_build_site_table(evaluator.grid, state_mask, {}, {"observed": observed_richness} | summary)]

    def _summarise_totals(
        self,
        species: SpeciesModel,
        grid: SiteSeasonGrid,
        totals: dict[str, FloatArray],
        has_uncertainty: bool,
    ) -> pa.Table:
        counts = {name: totals[name].astype(np.int64) for name in ("sites", "observed", "sum_of_modes")}
        if self.quantity in ABUNDANCE_QUANTITIES:
            del counts["sum_of_modes"]
        summary = summarise_draws(
            totals["draws"], self.interval, totals["expected"], has_uncertainty=has_uncertainty
        )
        return build_table({"species": species.name, "season": grid.seasons} | counts | summary)

    def _evaluate_states(
        self, evaluator: ModelEvaluator, rng: np.random.Generator | None = None
    ) -> FloatArray:
        """Return the (draws, states) abundance or presence: sampled with `rng`, otherwise its expectation."""
        distribution = evaluator.infer_states(rng)
        return (
            distribution.compute_expectation()
            if self.quantity in ABUNDANCE_QUANTITIES
            else distribution.compute_presence_probability()
        )

    def _estimate_states(self, evaluator: ModelEvaluator, uncertainties: UncertaintyByFit) -> FloatArray:
        """Return the (states,) expectation at the MLE, or averaged over the posterior draws.

        Averaging conditional expectations has less Monte Carlo error than averaging sampled states.
        """
        mle = uncertainties[evaluator.species.fit_key].mle
        expectations = self._evaluate_states(evaluator if mle is None else replace(evaluator, draws=mle))
        estimates: FloatArray = expectations.mean(axis=0)
        return estimates


def _compute_season_totals(
    evaluator: ModelEvaluator, state_draws: FloatArray, expected_states: FloatArray
) -> dict[str, FloatArray]:
    """Sum over the evaluator's sites. Each total has the shape (..., seasons)."""
    state_mask = evaluator.grid.state_mask
    by_state = {
        "sites": np.ones(state_mask.size),
        "observed": evaluator.observations.has_certain_detection,
        "sum_of_modes": expected_states > 0.5,
    }
    by_state |= {"expected": expected_states, "draws": state_draws}
    return {
        name: np.sum(values.reshape(*values.shape[:-1], *state_mask.shape) * state_mask, axis=-1)
        for name, values in by_state.items()
    }


def _build_site_table(
    grid: SiteSeasonGrid, state_mask: BoolArray, labels: dict[str, Any], by_state: dict[str, Any]
) -> pa.Table:
    """Build a row for each state in `state_mask`, ordered by site and then season."""
    site_indices, season_indices = np.nonzero(state_mask.T)
    site_names: Sequence[str] = grid.prepared_model.visit_subset.survey.sites
    key_columns = {
        "site": TypedColumn(
            site_indices.astype(np.float64), tuple(site_names[index] for index in grid.survey_site_indices)
        ),
        "season": grid.seasons.take_rows(season_indices),
    }
    state_indices = season_indices * len(grid.survey_site_indices) + site_indices
    return build_table(
        key_columns | labels | {name: values[state_indices] for name, values in by_state.items()}
    )
