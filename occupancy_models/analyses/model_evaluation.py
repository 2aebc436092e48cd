"""Evaluation of one species' model over a batch of sites and draws: likelihood, states and simulation."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from occupancy_models.analyses.base import ExecutionContext
from occupancy_models.analyses.site_season_grid import SiteSeasonGrid, index_seasons
from occupancy_models.array_backend import NUMPY_BACKEND
from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.families.observation_data import DETECTIONS, Responses
from occupancy_models.families.observations.base import SuccessProbabilityFunction
from occupancy_models.families.registry import Family
from occupancy_models.families.state_distribution import StateDistribution
from occupancy_models.results.fitted_model import SpeciesModel
from occupancy_models.results.parameter_draws import MAX_DRAW_COUNT, ParameterDraws

# Draws times (visits + states) in one batch, sized so that the batch fits in the CPU cache.
BATCH_ELEMENT_COUNT = 250_000
# For a large survey, draws are thinned to about this many elements in total, subject to the minimum.
MAX_ELEMENT_COUNT = 250_000_000
MIN_THINNED_DRAW_COUNT = 1000


@dataclass(frozen=True, eq=False)
class DenseObservations:
    """Unaggregated `ObservationData`, with one element for each visit."""

    grid: SiteSeasonGrid
    responses: Responses  # each (1 or draws, visits)
    trials: FloatArray  # (1, visits); zero where the species was not recorded

    @classmethod
    def from_species(cls, species: SpeciesModel, grid: SiteSeasonGrid) -> DenseObservations:
        model, species_index = grid.prepared_model, species.index or 0
        trials = model.visit_subset.trials[None, grid.visit_slice].astype(np.float64)
        if not species.is_observed:
            names = model.family.observation_model.response_names
            return cls(grid, dict.fromkeys(names, np.zeros_like(trials)), trials)
        index = species_index, None, grid.visit_slice
        detections = model.responses[index]
        responses = {name: 1.0 * values[index] for name, values in model.secondary_responses.items()}
        return cls(grid, {DETECTIONS: np.maximum(detections, 0.0)} | responses, trials * (detections >= 0))

    @cached_property
    def detections(self) -> FloatArray:
        return self.sum_by_state(self.responses[DETECTIONS])

    @cached_property
    def detected(self) -> BoolArray:
        return self.detections > 0

    @property
    def has_certain_detection(self) -> BoolArray:
        """(states,) whether the observations of the first draw establish presence."""
        counts = self.grid.prepared_model.family.observation_model.count_certain_detections(self.responses)
        is_certain: BoolArray = self.sum_by_state(counts[:1])[0] > 0
        return is_certain

    def align_predictor(self, predictor: FloatArray) -> FloatArray:
        return predictor

    def broadcast_states(self, by_state: FloatArray) -> FloatArray:
        return by_state.T[self.grid.visit_state_indices].T if np.ndim(by_state) else by_state

    def sum_by_state(self, by_visit: FloatArray) -> FloatArray:
        return self.grid.sum_by_state(by_visit)


@dataclass(frozen=True, eq=False)
class ModelEvaluator:
    """One species' model on `grid` under `draws`. Arrays are (draws, states) or (draws, visits)."""

    species: SpeciesModel
    grid: SiteSeasonGrid
    draws: ParameterDraws

    @property
    def family(self) -> Family:
        return self.grid.prepared_model.family

    @cached_property
    def observations(self) -> DenseObservations:
        return DenseObservations.from_species(self.species, self.grid)

    @cached_property
    def linear_predictors(self) -> dict[str, FloatArray]:
        return {
            name: self.draws.compute_linear_predictor(self.species, name, matrices)
            for name, matrices in self.grid.encoded_rows.items()
        }

    def compute_log_likelihood(self) -> FloatArray:
        """Return the (draws, sites) log-likelihood, with the latent states marginalised."""
        grid, observations = self.grid, self.observations
        log_marginal = grid.sum_by_site(
            self.family.state_process.compute_log_marginal(
                NUMPY_BACKEND, self.linear_predictors, self._likelihood, len(grid.survey_site_indices)
            )
        )
        log_constants = self.family.observation_model.compute_log_normalising_constant(
            observations.responses, observations.trials
        )
        site_log_constants = grid.sum_by_site(grid.sum_by_state(log_constants))
        return log_marginal * self.draws.get_membership(self.species) + site_log_constants

    def infer_states(
        self, rng: np.random.Generator | None = None, *, conditional: bool = True
    ) -> StateDistribution:
        """Return the marginal distribution of each latent state, or with `rng` a joint draw of all states.

        If `conditional` is true, the states are conditioned on the observations.
        """
        likelihood = self._likelihood if conditional else None
        distribution = self.family.state_process.infer_states(
            self.linear_predictors, likelihood, len(self.grid.survey_site_indices), rng
        )
        if self.draws.community_membership is None:
            return distribution
        shape = len(self.draws), self.grid.state_mask.size
        membership = np.broadcast_to(self.draws.get_membership(self.species), shape)
        return distribution._replace(values=[value * membership for value in distribution.values])

    def compute_conditional_probability(self, state_value: FloatArray) -> FloatArray:
        """Return each visit's per-trial success probability, conditional on `state_value`."""
        return self._success_probability(self.observations.broadcast_states(state_value))

    def compute_marginal_probability(self, distribution: StateDistribution) -> FloatArray:
        """Return each visit's per-trial success probability, averaged over `distribution`."""
        probabilities = list(map(self.observations.broadcast_states, distribution.probabilities))
        return distribution._replace(probabilities=probabilities).compute_expectation(
            self.compute_conditional_probability
        )

    def simulate_observations(
        self, sampled_states: StateDistribution, rng: np.random.Generator
    ) -> DenseObservations:
        """Simulate responses for the recorded visits, conditional on a joint draw of the states."""
        [states] = sampled_states.values
        responses = self.family.observation_model.sample_responses(
            self.linear_predictors,
            self.observations,
            states,
            self.compute_conditional_probability(states),
            rng,
        )
        return replace(self.observations, responses=responses)

    @cached_property
    def _success_probability(self) -> SuccessProbabilityFunction:
        return self.family.observation_model.build_success_probability(self.linear_predictors)

    @cached_property
    def _likelihood(self) -> object:
        return self.family.observation_model.compute_likelihood(
            NUMPY_BACKEND, self.linear_predictors, self.observations
        )


class SiteBatcher:
    """Builds the grids of several species over one set of sites, and evaluates them in batches of sites."""

    def __init__(
        self,
        species_models: Sequence[SpeciesModel],
        *,
        survey_site_indices: IntArray | None = None,
        include_unvisited: bool = False,
    ) -> None:
        self.species_models = species_models
        species_by_design = {species.design_key: species for species in species_models}
        self.survey_site_indices = (
            collect_site_indices(species_models) if survey_site_indices is None else survey_site_indices
        )
        grids = {}
        for design_key, species in species_by_design.items():
            season_count = len(index_seasons(species.prepared_model)[0].values)
            full_mask = np.ones((season_count, len(self.survey_site_indices)), dtype=bool)
            grids[design_key] = SiteSeasonGrid.from_species(
                species, self.survey_site_indices, full_mask if include_unvisited else None
            )
        self.grids = [
            replace(grids[species.design_key], prepared_model=species.prepared_model)
            for species in species_models
        ]

    @property
    def state_cost(self) -> int:
        """The relative cost of evaluating one latent state."""
        return self.grids[0].prepared_model.family.state_process.relative_cost

    @property
    def draw_count(self) -> int:
        """The number of draws to evaluate, which decreases as the survey grows."""
        element_count = sum(len(grid.visit_site_indices) + grid.state_mask.size for grid in self.grids)
        unclipped_count = MAX_ELEMENT_COUNT // (element_count * self.state_cost)
        return int(np.clip(unclipped_count, MIN_THINNED_DRAW_COUNT, MAX_DRAW_COUNT))

    def map_batches[Result](
        self,
        draws_by_fit: Mapping[str | None, ParameterDraws],
        function: Callable[[Iterator[ModelEvaluator], np.random.Generator], Result],
        context: ExecutionContext,
        seed: int,
    ) -> Iterator[Result]:
        """Apply `function` to each batch of sites, passing an evaluator for each species.

        Every batch has all the draws, so memory is bounded and quantiles are exact.
        """
        draw_count = len(draws_by_fit[self.species_models[0].fit_key])
        site_count = len(self.survey_site_indices)
        elements_per_site = np.max(
            [
                np.bincount(grid.visit_site_indices, minlength=site_count) + len(grid.state_mask)
                for grid in self.grids
            ],
            0,
        )
        batch_indices = np.cumsum(elements_per_site) * draw_count * self.state_cost // BATCH_ELEMENT_COUNT
        batch_starts = np.flatnonzero(np.diff(batch_indices, prepend=-1))

        def evaluate_batch(bounds: tuple[int, int]) -> Result:
            unique_grids = {id(grid.encoded_rows): grid for grid in self.grids}
            batch_grids = {key: grid.slice_sites(slice(*bounds)) for key, grid in unique_grids.items()}
            evaluators = (
                ModelEvaluator(
                    species,
                    _bind_model(batch_grids[id(grid.encoded_rows)], grid),
                    draws_by_fit[species.fit_key],
                )
                for species, grid in zip(self.species_models, self.grids, strict=True)
            )
            return function(evaluators, np.random.default_rng([seed, bounds[0]]))

        return context.map_tasks(evaluate_batch, list(pairwise([*batch_starts.tolist(), site_count])))


def collect_site_indices(species_models: Sequence[SpeciesModel]) -> IntArray:
    """Return the sorted survey indices of the sites to which any of the species was fitted."""
    indices_by_design = {
        species.design_key: species.prepared_model.visit_subset.site_index for species in species_models
    }
    return np.unique(np.concatenate(list(indices_by_design.values())))


def _bind_model(batch_grid: SiteSeasonGrid, full_grid: SiteSeasonGrid) -> SiteSeasonGrid:
    """Return `batch_grid` with the prepared model of `full_grid`."""
    return (
        batch_grid
        if batch_grid.prepared_model is full_grid.prepared_model
        else replace(batch_grid, prepared_model=full_grid.prepared_model)
    )
