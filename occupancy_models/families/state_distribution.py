"""Discrete distributions of latent states."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from occupancy_models.array_backend import Array
from occupancy_models.arrays import FloatArray


class StateDistribution(NamedTuple):
    """The support of each latent state, with its probabilities.

    Each entry is a (draws, states) array or a scalar. A sampled state is a point mass with a single value.
    """

    values: Sequence[Array]
    probabilities: Sequence[Array] = (1.0,)

    @classmethod
    def from_presence_probability(cls, probability: FloatArray) -> StateDistribution:
        return cls((0.0, 1.0), (1 - probability, probability))

    def compute_expectation(self, function: Callable[[Array], Array] = lambda value: value) -> FloatArray:
        """Return the (draws, states) expectation of `function(state)`."""
        first_term, *other_terms = (
            probability * function(value)
            for value, probability in zip(self.values, self.probabilities, strict=True)
        )
        return np.asarray(sum(other_terms, first_term))

    def compute_presence_probability(self) -> FloatArray:
        return self.compute_expectation(lambda value: value > 0)


def sample_bernoulli(probabilities: FloatArray, rng: np.random.Generator) -> FloatArray:
    """Sample in column-major order, to match arrays whose leading draw axis is contiguous."""
    return (probabilities > rng.random(probabilities.shape[::-1]).T).astype(np.float64)
