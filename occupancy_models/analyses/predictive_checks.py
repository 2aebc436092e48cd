"""Goodness of fit by posterior predictive check, or by parametric bootstrap for maximum likelihood."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
import pyarrow as pa
from pydantic import Field, PrivateAttr

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext, SeededRequest
from occupancy_models.analyses.discrepancy_statistics import (
    DISCREPANCY_STATISTICS,
    MAX_OCCASION_COUNT,
    DiscrepancyStatistic,
    ExpectedDetections,
)
from occupancy_models.analyses.model_evaluation import BATCH_ELEMENT_COUNT, ModelEvaluator, SiteBatcher
from occupancy_models.analyses.output import (
    AnalysisOutput,
    AnalysisResult,
    ResultRow,
    build_table,
    concatenate_tables,
)
from occupancy_models.analyses.refitting import refit_model, replace_responses
from occupancy_models.analyses.site_season_grid import SiteSeasonGrid
from occupancy_models.analyses.spatial_autocorrelation import build_morans_i_statistic
from occupancy_models.arrays import FloatArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.results.checks.verdict import CheckFinding
from occupancy_models.results.fitted_model import FittedModel, SpeciesModel
from occupancy_models.results.parameter_draws import ParameterDraws, load_draws
from occupancy_models.spec.request import BoundedString, MleOptions, NameList

DEFAULT_BOOTSTRAP_COUNT = 200
# The default draw count of checks that are expensive for each draw.
REDUCED_DRAW_COUNT = 1000
WORST_SITE_COUNT = 10
MIN_P_VALUE, MAX_P_VALUE = 0.05, 0.99


class PredictiveCheckResult(AnalysisResult):
    pairs: list[ResultRow] = Field(description="The observed and the replicated statistic of each draw.")
    worst: list[ResultRow] = Field(
        description="The sites with the largest contributions to the observed statistic."
    )


@dataclass(frozen=True, eq=False)
class _Discrepancies:
    """The observed and the replicated statistics of one species."""

    observed: FloatArray  # (draws,)
    replicated: FloatArray  # (draws,)
    by_state: FloatArray  # (3, states): contribution to `observed`, detections, expected detections

    def round_ties(self) -> _Discrepancies:
        """Make near-equal statistics equal, so that rounding error cannot break a tie with the data."""
        is_tied = np.isclose(self.replicated, self.observed, rtol=1e-9, atol=1e-6)
        return replace(self, replicated=np.where(is_tied, self.observed, self.replicated))


class PredictiveCheckRequest(SeededRequest):
    """Goodness of fit: compares the observed survey with replicates simulated from the fit."""

    kind: ClassVar[str] = "checks"
    result_model: ClassVar[type[AnalysisResult]] = PredictiveCheckResult

    species: NameList | None = Field(None, description="Defaults to all species of the fit.")
    statistic: Literal["freeman_tukey", "chi_square", "squared_error", "mackenzie_bailey", "morans_i"] = (
        "freeman_tukey"
    )
    state: Literal["redrawn", "fitted"] = Field(
        "redrawn", description="`fitted` simulates from the latent states conditional on the data."
    )
    replicates: Annotated[int, Field(ge=20, le=4000)] | None = Field(
        None,
        description="Defaults to the number of draws, thinned for a large fit; "
        f"or to {DEFAULT_BOOTSTRAP_COUNT} for maximum likelihood.",
    )

    coordinates: tuple[BoundedString, BoundedString] | None = Field(
        None,
        description="For `morans_i`. Defaults to the coordinates of the fit's spatial field, "
        "or to columns with names such as x and y.",
    )
    _compute_discrepancy: DiscrepancyStatistic = PrivateAttr()

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        fitted_model = inputs.fits[0]
        if fitted_model.is_maximum_likelihood and self.state == "fitted":
            message = (
                "state=fitted is not available for a maximum likelihood fit, "
                "because the parametric bootstrap redraws the latent states."
            )
            raise InputError(
                ErrorDetail(field="state", message=message, advice="Omit state, or fit with nuts.")
            )
        batcher = SiteBatcher(fitted_model.select_species(self.species))
        occasion_count = max(
            np.bincount(grid.visit_state_indices, grid.prepared_model.visit_subset.trials).max()
            for grid in batcher.grids
        )
        if self.statistic == "mackenzie_bailey" and occasion_count > MAX_OCCASION_COUNT:
            message = (
                f"statistic=mackenzie_bailey supports at most {MAX_OCCASION_COUNT} visits or trials in a "
                f"season. With {occasion_count:,.0f}, nearly every detection history is unique."
            )
            raise InputError(ErrorDetail(field="statistic", message=message, advice="Use freeman_tukey."))
        if self.statistic == "morans_i":
            self._compute_discrepancy = build_morans_i_statistic(
                fitted_model, batcher.survey_site_indices, self.coordinates and list(self.coordinates)
            )
        elif self.coordinates:
            message = f"coordinates applies only to statistic=morans_i, not to {self.statistic}."
            raise InputError(ErrorDetail(field="coordinates", message=message))
        else:
            self._compute_discrepancy = DISCREPANCY_STATISTICS[self.statistic]
        return partial(self._execute_plan, fitted_model, batcher)

    def _execute_plan(
        self, fitted_model: FittedModel, batcher: SiteBatcher, context: ExecutionContext
    ) -> AnalysisOutput:
        run_check = self._run_bootstrap if fitted_model.is_maximum_likelihood else self._run_posterior_check
        by_species = [
            discrepancies.round_ties() for discrepancies in run_check(fitted_model, batcher, context)
        ]
        rows = concatenate_tables(
            map(self._build_summary_row, batcher.species_models, by_species, strict=True)
        )
        pairs = (
            build_table(
                {
                    "species": species.name,
                    "observed": discrepancies.observed,
                    "replicated": discrepancies.replicated,
                }
            )
            for species, discrepancies in zip(batcher.species_models, by_species, strict=True)
        )
        worst_sites = concatenate_tables(
            map(_find_worst_sites, batcher.species_models, batcher.grids, by_species, strict=True)
        )
        return AnalysisOutput(
            {"rows": rows, "pairs": concatenate_tables(pairs), "worst": worst_sites},
            findings=list(_collect_findings(batcher.species_models, by_species, self.statistic)),
        )

    def _run_posterior_check(
        self, fitted_model: FittedModel, batcher: SiteBatcher, context: ExecutionContext
    ) -> Iterator[_Discrepancies]:
        species_count = len(batcher.species_models)
        is_expensive = self.statistic == "mackenzie_bailey" or species_count > 20
        draw_count = self.replicates or (REDUCED_DRAW_COUNT if is_expensive else batcher.draw_count)
        uncertainties = load_draws(fitted_model, self.seed, draw_count)
        for index, (species, grid) in enumerate(zip(batcher.species_models, batcher.grids, strict=True)):
            draws = uncertainties[species.fit_key].draws
            element_count = len(grid.visit_site_indices) + grid.state_mask.size
            batch_size = max(BATCH_ELEMENT_COUNT // element_count, 8) // batcher.state_cost + 1
            replicate_batch = partial(self._replicate_batch, species, grid, draws, batch_size)
            observed, replicated, by_state = [], [], np.zeros(())
            species_context = context.create_step_context(index, species_count)
            for batch in species_context.map_tasks(replicate_batch, range(0, len(draws), batch_size)):
                observed.append(batch.observed)
                replicated.append(batch.replicated)
                by_state = by_state + batch.by_state * len(batch.observed) / len(draws)
            yield _Discrepancies(np.concatenate(observed), np.concatenate(replicated), by_state)

    def _replicate_batch(
        self, species: SpeciesModel, grid: SiteSeasonGrid, draws: ParameterDraws, batch_size: int, start: int
    ) -> _Discrepancies:
        evaluator = ModelEvaluator(species, grid, draws.slice_draws(slice(start, start + batch_size)))
        rng = np.random.default_rng([self.seed, start, species.index or 0])
        states = evaluator.infer_states(rng, conditional=self.state == "fitted")
        expected = ExpectedDetections(
            evaluator, states if self.state == "fitted" else evaluator.infer_states(conditional=False)
        )
        replicated = self._compute_discrepancy(evaluator.simulate_observations(states, rng), expected)
        return replace(self._evaluate_observed_data(evaluator, expected), replicated=replicated.sum(axis=1))

    def _evaluate_observed_data(
        self, evaluator: ModelEvaluator, expected: ExpectedDetections | None = None
    ) -> _Discrepancies:
        expected = expected or ExpectedDetections(evaluator, evaluator.infer_states(conditional=False))
        contributions = self._compute_discrepancy(evaluator.observations, expected)
        by_state = np.array(
            [
                values.mean(axis=0)
                for values in (contributions, evaluator.observations.detections, expected.by_state)
            ]
        )
        return _Discrepancies(contributions.sum(axis=1), np.zeros(0), by_state)

    def _run_bootstrap(
        self, fitted_model: FittedModel, batcher: SiteBatcher, context: ExecutionContext
    ) -> Iterator[_Discrepancies]:
        """Refit each replicate, because an estimate fits its data more closely than the true values do."""
        species_names = [species.name or "" for species in batcher.species_models]
        replicate_count = self.replicates or DEFAULT_BOOTSTRAP_COUNT
        is_unpooled = fitted_model.community_mean is None
        model = fitted_model.request.model.model_copy(
            update={"species": species_names} if is_unpooled else {}
        )
        request = fitted_model.request.model_copy(
            update={"model": model, "method": MleOptions(name="mle", starts=1)}
        )
        simulators = _build_mle_evaluators(
            fitted_model, batcher if is_unpooled else SiteBatcher(fitted_model.select_species())
        )
        rng = np.random.default_rng(self.seed)
        replicated = np.full((replicate_count, len(species_names)), np.nan)
        for replicate_index, row in enumerate(replicated):
            context.report_progress(replicate_index / replicate_count)
            responses = [
                (
                    simulator,
                    simulator.simulate_observations(simulator.infer_states(rng, conditional=False), rng),
                )
                for simulator in simulators
            ]
            refit = refit_model(
                fitted_model, replace_responses(fitted_model.survey, responses), request, context
            )
            refit_species = [species for species in refit.select_species() if species.name in species_names]
            for evaluator in _build_mle_evaluators(refit, SiteBatcher(refit_species)):
                species_index = species_names.index(evaluator.species.name or "")
                row[species_index] = self._evaluate_observed_data(evaluator).observed[0]
        for evaluator, statistics in zip(
            _build_mle_evaluators(fitted_model, batcher), replicated.T, strict=True
        ):
            discrepancies = self._evaluate_observed_data(evaluator)
            finite_statistics = statistics[np.isfinite(statistics)]
            yield _Discrepancies(
                discrepancies.observed.repeat(len(finite_statistics)),
                finite_statistics,
                discrepancies.by_state,
            )

    def _build_summary_row(self, species: SpeciesModel, discrepancies: _Discrepancies) -> pa.Table:
        observed, replicated = discrepancies.observed.mean(), discrepancies.replicated.mean()
        statistics = {"p_value": np.mean(discrepancies.replicated >= discrepancies.observed)}
        statistics |= {"observed": observed, "replicated": replicated}
        statistics |= {"c_hat": observed / replicated} if self.statistic == "mackenzie_bailey" else {}
        return build_table(
            {"species": species.name, "replicates": len(discrepancies.replicated)}
            | {name: float(value) for name, value in statistics.items()}
        )


def _collect_findings(
    species_models: Sequence[SpeciesModel], by_species: Sequence[_Discrepancies], statistic: str
) -> Iterator[CheckFinding]:
    """Yield a finding for each species with an extreme p-value.

    Ties favour the model in both tails. They occur when a species is detected in neither data nor replicate.
    """
    for species, discrepancies in zip(species_models, by_species, strict=True):
        is_in_upper_tail = np.mean(discrepancies.replicated < discrepancies.observed) > 1 - MIN_P_VALUE
        if statistic == "morans_i":
            if is_in_upper_tail:
                yield CheckFinding(
                    "spatial_pattern",
                    "The residuals of neighbouring sites are spatially autocorrelated, "
                    "so the model's intervals are probably too narrow.",
                    "Add a spatial field such as gp(x, y), or a covariate that explains the pattern.",
                    species.name,
                )
        elif is_in_upper_tail or np.mean(discrepancies.replicated > discrepancies.observed) > MAX_P_VALUE:
            comparison = "larger" if is_in_upper_tail else "smaller"
            yield CheckFinding(
                "poor_fit",
                f"The observed survey has a {comparison} discrepancy from the model "
                "than nearly all simulated surveys.",
                "Inspect the worst-fitting sites. "
                "The detection formula may lack a covariate or a site random effect.",
                species.name,
            )


def _build_mle_evaluators(fitted_model: FittedModel, batcher: SiteBatcher) -> Sequence[ModelEvaluator]:
    uncertainties = load_draws(fitted_model, seed=0, max_draw_count=1)
    return [
        ModelEvaluator(species, grid, uncertainties[species.fit_key].point_estimate)
        for species, grid in zip(batcher.species_models, batcher.grids, strict=True)
    ]


def _find_worst_sites(species: SpeciesModel, grid: SiteSeasonGrid, discrepancies: _Discrepancies) -> pa.Table:
    """Tabulate the visited site-seasons with the largest contributions to the observed statistic."""
    visited_states = np.unique(grid.visit_state_indices)
    order = np.argsort(-discrepancies.by_state[0, visited_states], kind="stable")
    state_indices = visited_states[order[:WORST_SITE_COUNT]]
    season_indices, site_indices = np.divmod(state_indices, len(grid.survey_site_indices))
    contributions, detections, expected = discrepancies.by_state[:, state_indices]
    site_names = grid.prepared_model.visit_subset.survey.sites
    return build_table(
        {
            "species": species.name,
            "site": [site_names[index] for index in grid.survey_site_indices[site_indices]],
            "season": grid.seasons.take_rows(season_indices),
            "detections": TypedColumn(detections.round()),
            "expected": expected,
            "discrepancy": contributions,
        }
    )
