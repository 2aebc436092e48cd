"""Goodness-of-fit statistics. Each returns the (draws, states) contributions to its total."""

from collections.abc import Callable

import numpy as np

from occupancy_models.analyses.model_evaluation import DenseObservations, ModelEvaluator
from occupancy_models.arrays import FloatArray, IntArray, group_rows, rank_within_groups
from occupancy_models.families.observation_data import DETECTIONS
from occupancy_models.families.observations.base import compute_log_binomial_coefficient
from occupancy_models.families.state_distribution import StateDistribution

# Keeps logarithms and ratios finite when a probability rounds to 0 or 1.
PROBABILITY_EPSILON = 1e-12
MAX_OCCASION_COUNT = 60
# The dot product with these random weights is a hash that distinguishes detection histories.
_HISTORY_HASH_WEIGHTS = np.random.default_rng(0).random(MAX_OCCASION_COUNT)


class ExpectedDetections:
    """Expected detection counts by visit and by state, shared by the observed and the replicated data."""

    def __init__(self, evaluator: ModelEvaluator, state_distribution: StateDistribution) -> None:
        self.evaluator, self.state_distribution = evaluator, state_distribution
        self.by_visit = (
            evaluator.compute_marginal_probability(state_distribution) * evaluator.observations.trials
        )
        self.by_state = evaluator.grid.sum_by_state(self.by_visit)


DiscrepancyStatistic = Callable[[DenseObservations, ExpectedDetections], FloatArray]


def compute_freeman_tukey(observations: DenseObservations, expected: ExpectedDetections) -> FloatArray:
    residuals: FloatArray = np.sqrt(observations.detections) - np.sqrt(expected.by_state)
    return residuals**2


def compute_chi_square(observations: DenseObservations, expected: ExpectedDetections) -> FloatArray:
    return (observations.detections - expected.by_state) ** 2 / (expected.by_state + PROBABILITY_EPSILON)


def compute_squared_error(observations: DenseObservations, expected: ExpectedDetections) -> FloatArray:
    return observations.sum_by_state((observations.responses[DETECTIONS] - expected.by_visit) ** 2)


def compute_mackenzie_bailey(observations: DenseObservations, expected: ExpectedDetections) -> FloatArray:
    """Compute Pearson's chi-square over detection histories, by cohort (MacKenzie and Bailey 2004).

    Over all possible histories the statistic equals sum(observed ** 2 / expected) minus the cohort size,
    so each state contributes observed / expected - 1 for its detection history.
    """
    evaluator, distribution = expected.evaluator, expected.state_distribution
    contributions = np.zeros((len(evaluator.draws), evaluator.grid.state_mask.size))
    successes, log_coefficients = (
        np.broadcast_to(by_visit, (len(contributions), len(evaluator.grid.visit_state_indices)))
        for by_visit in (
            observations.responses[DETECTIONS],
            compute_log_binomial_coefficient(observations.trials, observations.responses[DETECTIONS]),
        )
    )
    state_probabilities = np.array(
        [np.broadcast_to(probability, contributions.shape) for probability in distribution.probabilities]
    )
    # State values with negligible probability, which include most abundances, contribute nothing.
    support_indices = np.flatnonzero(state_probabilities.max(axis=(1, 2)) > PROBABILITY_EPSILON).tolist()
    state_probabilities = state_probabilities[support_indices]
    success_probabilities = np.clip(
        [evaluator.compute_conditional_probability(distribution.values[index]) for index in support_indices],
        PROBABILITY_EPSILON,
        1 - PROBABILITY_EPSILON,
    )
    for state_indices, visit_indices in _find_cohorts(evaluator):
        trials = observations.trials[0, visit_indices[0]]
        probabilities = success_probabilities[..., visit_indices]
        logits = np.log(probabilities / (1 - probabilities))
        log_nondetection = np.log1p(-probabilities) @ trials
        for draw in range(len(contributions)):
            histories = successes[draw, visit_indices]
            _, first_rows, history_indices, observed_counts = np.unique(
                histories @ _HISTORY_HASH_WEIGHTS[: len(trials)], True, True, True
            )
            likelihoods = np.exp(
                logits[:, draw] @ histories[first_rows].T + log_nondetection[:, draw, :, None]
            )
            expected_counts = np.tensordot(state_probabilities[:, draw, state_indices], likelihoods)
            expected_counts *= np.exp(log_coefficients[draw, visit_indices[first_rows]].sum(axis=1))
            ratios = observed_counts / np.maximum(expected_counts, 1e-300)
            contributions[draw, state_indices] = ratios[history_indices] - 1
    return contributions


def _find_cohorts(evaluator: ModelEvaluator) -> list[tuple[IntArray, IntArray]]:
    """Group the states that have the same season, occasions and trial counts.

    Returns each cohort's state indices and (states, occasions) visit indices.
    """
    grid, trials = evaluator.grid, evaluator.observations.trials[0]
    recorded_visits = np.flatnonzero(trials)
    state_indices, row_indices = np.unique(grid.visit_state_indices[recorded_visits], return_inverse=True)
    visit_indices = np.full((len(state_indices), np.bincount(row_indices).max()), -1)
    visit_indices[row_indices, rank_within_groups(row_indices)] = recorded_visits
    visit_subset = grid.prepared_model.visit_subset
    occasions = visit_subset.survey.visit.values[visit_subset.visit_indices][grid.visit_slice]
    patterns = [
        np.where(visit_indices < 0, np.nan, by_visit[visit_indices]).T for by_visit in (occasions, trials)
    ]
    cohorts, first_rows = group_rows(
        [state_indices // len(grid.survey_site_indices), *np.vstack(patterns)], len(state_indices)
    )
    return [
        (state_indices[cohorts == cohort], visit_indices[cohorts == cohort][:, visit_indices[first_row] >= 0])
        for cohort, first_row in enumerate(first_rows)
    ]


DISCREPANCY_STATISTICS: dict[str, DiscrepancyStatistic] = {
    "freeman_tukey": compute_freeman_tukey,
    "chi_square": compute_chi_square,
    "squared_error": compute_squared_error,
    "mackenzie_bailey": compute_mackenzie_bailey,
}
