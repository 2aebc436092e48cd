"""Partial centring: each random effect is sampled on the scale of its approximate conditional posterior.

If a random effect's likelihood were normal with precision `likelihood_precision`, its position would be
standard normal for any value of the scale parameter. Zero precision gives the non-centred parameterisation,
and high precision the centred one. The values affect only sampling efficiency, never the posterior.
"""

from typing import Any, NamedTuple

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray

# In standard deviations. With zero likelihood precision, the shift would grow without bound with the scale.
MAX_STANDARDISED_SHIFT = 4
# Of likelihood to prior precision. If most of many effects have none, estimation noise creates a funnel.
MIN_PRECISION_RATIO = 2


class PartialCentring(NamedTuple):
    """A normal approximation of each random effect's likelihood, in NumPy or JAX arrays."""

    likelihood_precision: Any  # (effects,)
    precision_weighted_mean: Any  # (effects,) the precision times the maximiser of the likelihood

    def standardise_position(self, position: Any, mean: Any, scale: Any) -> tuple[Any, Any]:
        """Returns `(effect - mean) / scale`, and the derivative of `position` with respect to that."""
        precision_ratio = 1 + self.likelihood_precision * scale**2
        jacobian = precision_ratio.__array_namespace__().sqrt(precision_ratio)
        shift = scale * (self.precision_weighted_mean - self.likelihood_precision * mean) / jacobian
        return (position + shift) / jacobian, jacobian

    def compute_position(self, standardised: FloatArray, mean: FloatArray, scale: FloatArray) -> FloatArray:
        """Inverts `standardise_position`."""
        offset, jacobian = self.standardise_position(0, mean, scale)
        position: FloatArray = (standardised - offset) * jacobian
        return position


def fit_centring(
    standardised: FloatArray, means: FloatArray, scales: FloatArray, weakly_identified_indices: IntArray
) -> PartialCentring:
    """Estimates each likelihood by matching the moments of the draws, given as (draws, effects) arrays."""
    values = means + scales * standardised
    variance, prior_variance = values.var(axis=0) + 1e-12, np.mean(scales**2, axis=0)
    # The posterior precision is the prior's plus the likelihood's. The variance of `means` widens the prior.
    precision = np.maximum(1 / variance - 1 / (prior_variance + means.var(axis=0)), 0)
    mean_shift = (values - means).mean(axis=0)
    is_noise = np.zeros(len(mean_shift), dtype=bool)
    precision_ratio = precision * prior_variance
    is_noise[weakly_identified_indices] = precision_ratio[weakly_identified_indices] < MIN_PRECISION_RATIO
    precision = np.maximum(precision, np.abs(mean_shift) / prior_variance**1.5 / MAX_STANDARDISED_SHIFT)
    weighted_mean = precision * values.mean(axis=0) + mean_shift / prior_variance
    return PartialCentring(precision * ~is_noise, weighted_mean * ~is_noise)
