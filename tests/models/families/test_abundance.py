"""Compares the windowed sum over abundance with a direct sum whose truncation tolerance is negligible."""

import numpy as np
import pytest
from scipy.special import gammaln, logsumexp
from scipy.stats import poisson

from occupancy_models.array_backend import NUMPY_BACKEND
from occupancy_models.engine.jax_backend import JAX_BACKEND
from occupancy_models.families.observation_data import DETECTIONS
from occupancy_models.families.observations.royle_nichols import RoyleNicholsModel
from occupancy_models.families.states.poisson import PoissonProcess

STATE_COUNT, VISIT_COUNT = 300, 5


class DenseObservations:
    """ObservationData for (visits, states) arrays."""

    def __init__(self, successes, trials):
        self.responses, self.trials, self.detected = {DETECTIONS: successes}, trials, successes.any(axis=0)

    def sum_by_state(self, observation_values):
        return observation_values.sum(axis=0)

    align_predictor = broadcast_states = staticmethod(lambda values: values)


@pytest.mark.parametrize(("trials", "tolerance"), [(1, 1e-6), (20, 1e-6), (2000, 1e-4)])
@pytest.mark.parametrize("perturbation", [0, 2])
def test_windowed_marginal_and_draws_match_direct_sum(trials, tolerance, perturbation):
    """A non-zero `perturbation` moves the parameters far from those that generated the responses."""
    rng = np.random.default_rng(trials)
    log_mean = rng.uniform(-4, 6, STATE_COUNT)
    logit = rng.normal(0, 1, (VISIT_COUNT, STATE_COUNT)) + rng.normal(-np.maximum(log_mean, 0), 2)
    successes = rng.binomial(trials, 1 - (1 + np.exp(logit)) ** -rng.poisson(np.exp(log_mean)))
    log_mean, logit = (
        values + rng.uniform(-perturbation, perturbation, STATE_COUNT) for values in (log_mean, logit)
    )

    counts = np.arange(10_000)[:, None]
    log_joint = poisson.logpmf(counts, np.exp(log_mean))
    for visit_successes, visit_logit in zip(successes, logit, strict=True):
        log_non_detection = -counts * np.log1p(np.exp(visit_logit))
        with np.errstate(all="ignore"):
            log_joint += (
                np.where(visit_successes, visit_successes * np.log(-np.expm1(log_non_detection)), 0)
                + (trials - visit_successes) * log_non_detection
            )
    probabilities = np.exp(log_joint - logsumexp(log_joint, axis=0))

    predictors = {"abundance": log_mean, "detection": logit}
    likelihood = RoyleNicholsModel().compute_likelihood(
        NUMPY_BACKEND, predictors, DenseObservations(successes, trials)
    )
    np.testing.assert_allclose(
        PoissonProcess().compute_log_marginal(NUMPY_BACKEND, predictors, likelihood, STATE_COUNT),
        logsumexp(log_joint, axis=0),
        atol=tolerance,
        rtol=0,
    )
    mean, second_moment = ((probabilities * counts**power).sum(axis=0) for power in (1, 2))
    np.testing.assert_allclose(
        PoissonProcess().infer_states(predictors, likelihood, STATE_COUNT, None).compute_expectation(),
        mean,
        tolerance,
        1e-9,
    )
    sample_mean = np.mean(
        [
            PoissonProcess().infer_states(predictors, likelihood, STATE_COUNT, rng).compute_expectation()
            for _ in range(100)
        ],
        axis=0,
    )
    assert (np.abs(sample_mean - mean) < 5 * np.sqrt(np.abs(second_moment - mean**2) / 100) + 0.03).all()


def test_log_marginal_stays_linear_in_very_negative_detection_logit():
    logits = np.array([[-40.0, -100, -5000]])
    predictors = {"abundance": np.ones(3), "detection": logits}
    likelihood = RoyleNicholsModel().compute_likelihood(
        NUMPY_BACKEND, predictors, DenseObservations(np.ones((1, 3)), 1)
    )
    # In this limit, the detection probability is the mean abundance times the odds.
    np.testing.assert_allclose(
        PoissonProcess().compute_log_marginal(NUMPY_BACKEND, predictors, likelihood, 3), 1 + logits[0]
    )


def test_log_factorial_is_accurate_to_ten_decimals():
    counts = np.append(np.arange(200.0), [1e4, 1e6])
    np.testing.assert_allclose(
        JAX_BACKEND.compute_log_factorial(counts), gammaln(counts + 1), rtol=1e-14, atol=1e-10
    )
