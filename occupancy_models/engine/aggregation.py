"""Aggregates exchangeable visits and identical units, which leaves the likelihood unchanged.

A unit is an independent site or site-season. It has one latent state per time step.
"""

from dataclasses import dataclass
from itertools import chain

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray, group_rows
from occupancy_models.design.model import PreparedModel
from occupancy_models.terms.linear_predictor import LinearPredictor


@dataclass(frozen=True, eq=False)
class AggregatedObservations:
    """Each observation sums exchangeable visits of one latent state. Sorted by time step, then by unit."""

    visit_index: IntArray  # (observations,) a representative row of the model's visits
    step_index: IntArray  # (observations,)
    unit_index: IntArray  # (observations,) indices into `representative_units`
    responses: dict[str, FloatArray]  # each (species, observations)
    trials: FloatArray  # (species or 1, observations)
    representative_units: IntArray  # (units,) the model's index of one unit per set of identical units
    unit_weights: FloatArray  # (units,) the size of each such set
    step_count: int

    @property
    def counts_by_state(self) -> IntArray:
        """The number of observations of each latent state, with shape (steps, units)."""
        counts = np.bincount(
            self.step_index * len(self.representative_units) + self.unit_index,
            minlength=self.step_count * len(self.representative_units),
        )
        return counts.reshape(self.step_count, -1)


def aggregate_observations(model: PreparedModel) -> AggregatedObservations:
    """Sums a state's visits that have equal predictor rows, then deduplicates units with equal data."""
    states, step_count = model.states, model.states.season_count
    visit_pattern, _ = group_rows(
        (_index_distinct_rows(predictor) for predictor in model.predictors if predictor.is_visit_level),
        len(states.visit_subset),
    )
    group_columns = [states.visit_state_index, visit_pattern]
    if not model.family.observation_model.allows_aggregation:
        group_columns.append(np.arange(len(visit_pattern)))
    observation_index, visit_index = group_rows(group_columns, len(visit_pattern))

    def sum_by_observation(values: IntArray) -> FloatArray:
        return np.array([np.bincount(observation_index, species_values) for species_values in values])

    responses = {name: sum_by_observation(values) for name, values in model.response_arrays.items()}
    trials = sum_by_observation(model.trials)

    unit_index, step_index = np.divmod(states.visit_state_index[visit_index], step_count)
    unit_pattern, _ = group_rows(
        (
            column
            for predictor in model.predictors
            if not predictor.is_visit_level
            for column in _index_distinct_rows_by_step(predictor, model)
        ),
        states.unit_count,
    )
    if unit_pattern.max() + 1 < len(unit_pattern):
        primary, *secondary = responses.values()
        observation_pattern, _ = group_rows(
            [visit_pattern[visit_index], step_index, *primary, *trials, *chain(*secondary)], len(visit_index)
        )
        histories = np.split(observation_pattern, np.flatnonzero(np.diff(unit_index)) + 1)
        history_ids: dict[bytes, int] = {}
        history_pattern = np.array(
            [history_ids.setdefault(history.tobytes(), len(history_ids)) for history in histories]
        )
        unit_pattern, _ = group_rows([unit_pattern, history_pattern], len(unit_pattern))
    representative_units = np.sort(np.unique(unit_pattern, return_index=True)[1])
    retained = np.flatnonzero(np.isin(unit_index, representative_units))
    retained = retained[np.argsort(step_index[retained], kind="stable")]
    return AggregatedObservations(
        visit_index=visit_index[retained],
        step_index=step_index[retained],
        unit_index=np.searchsorted(representative_units, unit_index[retained]),
        responses={name: values[:, retained] for name, values in responses.items()},
        trials=trials[:, retained],
        representative_units=representative_units,
        unit_weights=np.bincount(unit_pattern)[unit_pattern[representative_units]].astype(np.float64),
        step_count=step_count,
    )


def _index_distinct_rows(predictor: LinearPredictor) -> IntArray:
    """Returns an index per row that is equal where covariates, offset and group levels are all equal."""
    matrix = predictor.matrix
    group_columns = (
        column for term in predictor.group_terms for column in (term.level_index, *term.columns.T)
    )
    return group_rows([*matrix.values.T, matrix.offset, *group_columns], len(matrix.offset))[0]


def _index_distinct_rows_by_step(predictor: LinearPredictor, model: PreparedModel) -> IntArray:
    """Returns those indices with shape (steps, units), and -1 where the predictor has no row."""
    patterns = np.full((model.states.unit_count, model.states.season_count), -1)
    patterns.flat[predictor.state_index] = _index_distinct_rows(predictor)
    return patterns.T
