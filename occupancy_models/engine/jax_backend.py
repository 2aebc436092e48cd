"""Log-space operations in JAX: finite for any logit, with one exponential for both value and gradient."""

import math

import jax
import jax.numpy as jnp
from jax import Array, lax

from occupancy_models.array_backend import ArrayBackend

# Keyed by the item size in bytes. The first omitted term is below the rounding error.
SERIES_TERM_COUNTS = {4: 4, 8: 10}
MIN_STIRLING_ARGUMENT = 8


@jax.custom_jvp
def logaddexp(first: Array, second: Array) -> Array:
    """Computes log(exp(first) + exp(second)). At most one argument may be minus infinity."""
    return jnp.maximum(first, second) + _compute_log1p(jnp.exp(-jnp.abs(first - second)))


@logaddexp.defjvp
def _compute_logaddexp_jvp(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Marginalising a latent state weights each tangent by that state's conditional probability."""
    weight = _compute_expit(primals[0] - primals[1])
    return logaddexp(*primals), tangents[1] + weight * (tangents[0] - tangents[1])


def _compute_log_weights(logit: Array) -> tuple[Array, Array]:
    """Shifts the larger weight to zero: in float32, a large logit would absorb the terms added to it."""
    shift = lax.stop_gradient(jnp.where(logit > 0, logit, 0))
    return -shift, logit - shift


@jax.custom_jvp
def _compute_log_normaliser(logit: Array) -> Array:
    return _compute_log1p(jnp.exp(-jnp.abs(logit)))


# The shift of the log weights is treated as a constant here too, so it cancels in the gradient.
_compute_log_normaliser.defjvps(lambda tangent, _, logit: tangent * _compute_expit(logit))


def _compute_expit(logit: Array) -> Array:
    """Uses the same exponential as the primal value, so that XLA computes it once."""
    exponential = jnp.exp(-jnp.abs(logit))
    return jnp.where(logit >= 0, 1, exponential) / (1 + exponential)


def _compute_log_factorial(counts: Array) -> Array:
    """Uses Stirling's series, which is faster than both XLA's `lgamma` and a lookup table."""
    clipped = jnp.maximum(counts, MIN_STIRLING_ARGUMENT)
    inverse = 1 / clipped
    series = inverse * jnp.polyval(jnp.array([1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12]), inverse**2)
    log_factorials = (clipped + 0.5) * jnp.log(clipped) - clipped + math.log(math.tau) / 2 + series
    for small_count in range(MIN_STIRLING_ARGUMENT):
        log_factorials = jnp.where(counts == small_count, math.lgamma(small_count + 1), log_factorials)
    return log_factorials


JAX_BACKEND = ArrayBackend(
    jnp,
    logaddexp,
    _compute_log_weights,
    _compute_log_normaliser,
    lax.scan,
    map_leading_axis=lambda function, values: jax.vmap(function)(values),
    stop_gradient=lax.stop_gradient,
    compute_log_factorial=_compute_log_factorial,
    take_last_axis=lambda values, indices: values.at[..., indices].get(mode="promise_in_bounds"),
)


def _compute_log1p(x: Array) -> Array:
    """Computes log(1 + x) for x in [0, 1], to rounding error, by the atanh series about sqrt(2).

    On a CPU, XLA's built-in logarithm makes a gradient 10% slower.
    """
    ratio = (x + (1 - math.sqrt(2))) / (x + (1 + math.sqrt(2)))
    series = jnp.zeros_like(ratio)
    for term in reversed(range(SERIES_TERM_COUNTS[x.dtype.itemsize])):
        series = series * ratio**2 + 2 / (2 * term + 1)
    return math.log(2) / 2 + ratio * series
