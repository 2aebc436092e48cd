"""Leave-one-out by Pareto-smoothed importance sampling (Vehtari et al. 2024), vectorised over units.

ArviZ processes one unit at a time, which is ten times slower for the tens of thousands in a community model.
"""

import numpy as np

from occupancy_models.arrays import FloatArray

# The effective sample size of the prior that shrinks the Pareto k estimate towards 0.5.
PRIOR_DRAW_COUNT = 10


def compute_psis_loo(log_likelihood: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the (units,) log predictive density and Pareto k of a (draws, units) log-likelihood."""
    draw_count = len(log_likelihood)
    tail_length = int(min(draw_count / 5, 3 * draw_count**0.5))
    sorted_log_likelihood = np.sort(log_likelihood.T, axis=-1)
    # Importance ratios in descending order, scaled so that the largest is 1.
    ratios = np.exp(sorted_log_likelihood[:, :1] - sorted_log_likelihood)
    tail, cutoff = ratios[:, tail_length - 1 :: -1], ratios[:, tail_length, None]
    with np.errstate(all="ignore"):
        shape, scale = _fit_generalised_pareto(tail - cutoff)
        quantiles = scale * np.expm1(-shape * np.log1p(-(np.arange(tail_length) + 0.5) / tail_length)) / shape
        smoothed_tail = np.where(np.isfinite(quantiles), np.minimum(cutoff + quantiles, 1), tail)
        # The product of a raw ratio and its likelihood is constant, so only smoothed draws change the sum.
        weighted_sum = draw_count - tail_length + np.sum(smoothed_tail / tail, axis=1)
        total_weight = ratios[:, tail_length:].sum(axis=1) + smoothed_tail.sum(axis=1)
        log_density = sorted_log_likelihood[:, 0] + np.log(weighted_sum / total_weight)
    # A constant tail needs no smoothing. It occurs for a unit whose likelihood is always 1.
    pareto_k = np.where(np.isfinite(shape[:, 0]), shape[:, 0], np.where(cutoff[:, 0] > 0.5, 0, np.inf))
    return log_density, pareto_k


def _fit_generalised_pareto(exceedances: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Estimate (units, 1) shapes and scales from ascending (units, n) values (Zhang and Stephens 2009)."""
    sample_size = exceedances.shape[1]
    grid_size = 30 + int(sample_size**0.5)
    grid_offsets = 1 - np.sqrt(grid_size / (np.arange(grid_size) + 0.5))
    first_quartile = exceedances[:, int(sample_size / 4 + 0.5) - 1, None]
    rates = 1 / exceedances[:, -1:] + grid_offsets / (3 * first_quartile)
    shapes = np.log1p(-rates[..., None] * exceedances[:, None]).mean(axis=-1)
    profile_log_likelihood = sample_size * (np.log(-rates / shapes) - shapes - 1)
    weights = np.exp(profile_log_likelihood - profile_log_likelihood.max(axis=1, keepdims=True))
    rate = np.sum(rates * weights, axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    shape = np.log1p(-rate * exceedances).mean(axis=1, keepdims=True)
    return (sample_size * shape + PRIOR_DRAW_COUNT / 2) / (sample_size + PRIOR_DRAW_COUNT), -shape / rate
