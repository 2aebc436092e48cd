"""Poisson abundance that is independent between seasons.

The sum over abundance has no fixed upper bound. For each state it is taken over a window around the mode of
the summand. Where the mode is large the summand is smooth, so the window uses a stride and each term
represents its neighbours. The cost is therefore independent of abundance. The error in the log-likelihood is
below 1e-6 for 100 trials, and below 1e-4 for 10,000.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import override

import numpy as np

from occupancy_models.array_backend import NUMPY_BACKEND, Array, ArrayBackend, ArrayPair
from occupancy_models.families.observation_data import PredictorValues
from occupancy_models.families.state_distribution import StateDistribution
from occupancy_models.families.states.base import StateKind, StateProcess

WINDOW_SIZE, WINDOW_STEPS_BELOW_MODE = 48, 21
MAX_WINDOW_STEPS_PER_SD = 4.2
# Above about a million individuals, rounding error would dominate the terms.
MAX_LOG_MEAN = 14.0


@dataclass(frozen=True, eq=False)
class AbundanceLikelihood(ABC):
    """The likelihood of each state's responses as a function of its abundance, which is unbounded."""

    backend: ArrayBackend
    log_mean: Array  # (..., states), from `clip_log_mean`
    log_scale: Array  # (..., states): the amount by which `compute_log_likelihood` exceeds the true value

    @abstractmethod
    def compute_log_likelihood(self, abundance: Array) -> Array:
        """Return the (..., states) log-likelihood conditional on `abundance`, plus `log_scale`."""

    @abstractmethod
    def find_mode(self, log_mean: Array) -> ArrayPair:
        """Approximate the (..., states) conditional mode and standard deviation of abundance."""

    @cached_property
    def window_terms(self) -> ArrayPair:
        """The (WINDOW_SIZE, ..., states) abundances, and their joint log probabilities with the responses."""
        abundances, log_priors = _build_window(
            self.backend, self.log_mean, *self.find_mode(self.backend.stop_gradient(self.log_mean))
        )
        return abundances, log_priors + self.backend.map_leading_axis(self.compute_log_likelihood, abundances)


class PoissonProcess(StateProcess[AbundanceLikelihood]):
    """The abundance at a site is Poisson with mean `exp(abundance)`."""

    kind = StateKind.ABUNDANCE
    counts_individuals = True
    relative_cost = WINDOW_SIZE

    @override
    def compute_log_marginal(
        self,
        backend: ArrayBackend,
        predictors: PredictorValues,
        likelihood: AbundanceLikelihood,
        unit_count: int,
    ) -> Array:
        return _normalise_log_weights(backend, likelihood.window_terms[1])[1] - likelihood.log_scale

    @override
    def infer_states(
        self,
        predictors: PredictorValues,
        likelihood: AbundanceLikelihood | None,
        unit_count: int,
        rng: np.random.Generator | None,
    ) -> StateDistribution:
        log_mean = clip_log_mean(NUMPY_BACKEND, predictors)
        mean = np.exp(log_mean)
        if rng is not None and likelihood is None:
            return StateDistribution([rng.poisson(mean).astype(np.float64)])
        abundances, log_weights = (
            _build_window(NUMPY_BACKEND, log_mean, mean, mean**0.5)
            if likelihood is None
            else likelihood.window_terms
        )
        weights = _normalise_log_weights(NUMPY_BACKEND, log_weights)[0]
        if rng is None:
            return StateDistribution(abundances, weights)
        sampled_index = np.sum(
            weights[:-1].cumsum(axis=0) < rng.random(weights.shape[1:]), axis=0, keepdims=True
        )
        return StateDistribution([np.take_along_axis(abundances, sampled_index, axis=0)[0]])


def _build_window(backend: ArrayBackend, log_mean: Array, mode: Array, sd: Array) -> ArrayPair:
    """Return abundances around `mode`, and the log prior mass of the stride that each represents."""
    xp = backend.xp
    stride = xp.maximum(xp.ceil(sd / MAX_WINDOW_STEPS_PER_SD), 1)
    start = xp.maximum(xp.round(mode / stride) - WINDOW_STEPS_BELOW_MODE, 0)
    abundances = stride * (start + xp.arange(WINDOW_SIZE, dtype=start.dtype).reshape(-1, *[1] * start.ndim))
    # Large terms cancel here, so single precision is not sufficient.
    counts, log_mean = xp.astype(abundances, float), xp.astype(log_mean, float)
    log_priors = (
        counts * log_mean - backend.compute_log_factorial(counts) + (xp.log(stride) - xp.exp(log_mean))
    )
    return abundances, xp.astype(log_priors, abundances.dtype)


def _normalise_log_weights(backend: ArrayBackend, log_weights: Array) -> ArrayPair:
    """Return the softmax and the log-sum-exp over the first axis."""
    max_log_weight = backend.stop_gradient(log_weights.max(axis=0))
    weights = backend.xp.exp(log_weights - max_log_weight)
    total = weights.sum(axis=0)
    return weights / total, max_log_weight + backend.xp.log(total)


def clip_log_mean(backend: ArrayBackend, predictors: PredictorValues) -> Array:
    return backend.xp.minimum(predictors["abundance"], MAX_LOG_MEAN)
