"""Statistical power to detect a change in occupancy or a covariate effect, estimated by simulation.

Sites belong to a few groups of equal occupancy, so a survey reduces to a small contingency table by group and
detection count. The fit is vectorised over all simulated surveys.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, ndtri

from occupancy_models.array_backend import NUMPY_BACKEND
from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.families.links import LINK_FUNCTIONS
from occupancy_models.families.observation_data import DETECTIONS, Responses
from occupancy_models.families.registry import Family

# A standard normal covariate, discretised to the medians of nine equiprobable bins.
_NORMAL_QUANTILES = ndtri((np.arange(9) + 0.5) / 9)
COVARIATE_GROUP_VALUES = _NORMAL_QUANTILES / _NORMAL_QUANTILES.std()
PERIOD_GROUP_VALUES = np.array([0.0, 1.0])
MAX_SCORING_ITERATIONS = 40
FINITE_DIFFERENCE_STEP = 1e-6
# A boundary estimate is clipped to this value.
MAX_ABSOLUTE_LOGIT = 12


class _AggregatedObservations(NamedTuple):
    """`ObservationData` with one aggregated observation for each state."""

    responses: Responses
    trials: int

    @property
    def detected(self) -> BoolArray:
        return np.asarray(self.responses[DETECTIONS] > 0)

    def align_predictor(self, values: FloatArray) -> FloatArray:
        return values

    def broadcast_states(self, values: FloatArray) -> FloatArray:
        return values

    def sum_by_state(self, values: FloatArray) -> FloatArray:
        return values


class ContingencyTableModel(NamedTuple):
    """Multinomial model of a survey, with a cell for each group and each possible outcome at a site."""

    family: Family
    group_values: FloatArray
    visit_count: int

    def compute_log_probabilities(self, parameters: FloatArray) -> FloatArray:
        """Return (simulations, cells) log probabilities for (simulations, parameters) values."""
        observation_model = self.family.observation_model
        outcomes = observation_model.enumerate_responses(self.visit_count)
        responses = {name: np.tile(values, len(self.group_values)) for name, values in outcomes.items()}
        cell_values = self.group_values.repeat(len(outcomes[DETECTIONS]))
        state_name, *observation_names = (predictor.name for predictor in self.family.predictors)
        predictors = {state_name: parameters[:, :1] + parameters[:, 1:2] * cell_values}
        predictors |= dict(zip(observation_names, parameters[:, 2:].T[..., None], strict=True))
        likelihood = observation_model.compute_likelihood(
            NUMPY_BACKEND, predictors, _AggregatedObservations(responses, self.visit_count)
        )
        log_marginal: FloatArray = self.family.state_process.compute_log_marginal(
            NUMPY_BACKEND, predictors, likelihood, len(cell_values)
        )
        return log_marginal + observation_model.compute_log_normalising_constant(responses, self.visit_count)

    def reshape_by_group(self, cells: FloatArray | IntArray) -> FloatArray:
        """Reshape (simulations, cells) to (simulations, groups, outcomes)."""
        return np.reshape(cells, (len(cells), len(self.group_values), -1))


def build_true_parameters(
    family: Family, intercepts: FloatArray, change: float | None, effect: float | None
) -> FloatArray:
    """Insert the state predictor's slope as column 1 of the (simulations, predictors) `intercepts`.

    The slope is `effect`, or the value that changes occupancy by the fraction `change`.
    """
    link, state_intercept = LINK_FUNCTIONS[family.predictable_quantities["occupancy"].link], intercepts[:, 0]
    slope = np.full_like(state_intercept, effect)
    if change is not None:
        with np.errstate(divide="ignore"):
            slope = link.forward((link.inverse(state_intercept) * (1 + change)).clip(0, 1)) - state_intercept
    return np.nan_to_num(np.insert(intercepts, 1, slope, axis=1)).clip(
        -2 * MAX_ABSOLUTE_LOGIT, 2 * MAX_ABSOLUTE_LOGIT
    )


def simulate_significance(
    parameters: FloatArray,
    model: ContingencyTableModel,
    site_counts: IntArray,
    alpha: float,
    rng: np.random.Generator,
) -> BoolArray:
    """Simulate a survey for each row of `parameters`, with `site_counts` sites in each group.

    Returns (simulations,) whether the slope has the true sign and a likelihood-ratio p-value below `alpha`.
    """
    probabilities = model.reshape_by_group(np.exp(model.compute_log_probabilities(parameters)))
    counts = rng.multinomial(site_counts, probabilities / probabilities.sum(axis=-1, keepdims=True)).reshape(
        len(probabilities), -1
    )
    indices = np.arange(parameters.shape[1])
    null_estimates, null_log_likelihood = _maximise_likelihood(
        parameters.clip(-3, 3) * (indices != 1), indices[indices != 1], counts, model
    )
    estimates, log_likelihood = _maximise_likelihood(null_estimates.clip(-3, 3), indices, counts, model)
    is_significant: BoolArray = 2 * (log_likelihood - null_log_likelihood) > chdtri(1, alpha)
    return is_significant & (estimates[:, 1] * parameters[:, 1] >= 0)


def _maximise_likelihood(
    initial_values: FloatArray, free_indices: IntArray, counts: IntArray, model: ContingencyTableModel
) -> tuple[FloatArray, FloatArray]:
    """Return each simulation's estimates and log-likelihood, by Fisher scoring with step halving."""
    estimates = initial_values.copy()
    log_probabilities = model.compute_log_probabilities(initial_values)
    group_counts = model.reshape_by_group(counts)
    site_counts = group_counts.sum(axis=-1).repeat(group_counts.shape[-1], axis=1)
    step_sizes, active = np.ones(len(estimates)), np.arange(len(estimates))
    for _ in range(MAX_SCORING_ITERATIONS):
        position, current_log_probabilities = estimates[active], log_probabilities[active]
        perturbed = [
            model.compute_log_probabilities(position + FINITE_DIFFERENCE_STEP * direction)
            for direction in np.eye(estimates.shape[1])[free_indices]
        ]
        jacobian = (np.stack(perturbed, axis=1) - current_log_probabilities[:, None]) / FINITE_DIFFERENCE_STEP
        expected_counts = site_counts[active] * np.exp(current_log_probabilities)
        information = jacobian * expected_counts[:, None] @ jacobian.mT + 1e-6 * np.eye(len(free_indices))
        gradient = jacobian @ counts[active, :, None]
        step = np.linalg.solve(information, gradient)[..., 0]
        step_scales = step_sizes[active] / np.maximum(np.abs(step).max(axis=1) / 2, 1)
        position[:, free_indices] += step * step_scales[:, None]
        position = position.clip(-MAX_ABSOLUTE_LOGIT, MAX_ABSOLUTE_LOGIT)
        proposed_log_probabilities = model.compute_log_probabilities(position)
        improvement = np.sum(
            (proposed_log_probabilities - current_log_probabilities) * counts[active], axis=1
        )
        is_accepted = improvement > 0
        estimates[active[is_accepted]] = position[is_accepted]
        log_probabilities[active[is_accepted]] = proposed_log_probabilities[is_accepted]
        step_sizes[active] = np.where(is_accepted, 1, step_sizes[active] / 2)
        active = active[np.abs(improvement) > 1e-4]
        if not len(active):
            break
    return estimates, np.sum(log_probabilities * counts, axis=1)
