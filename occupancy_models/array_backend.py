"""The array operations that differ between NumPy and JAX, and their NumPy implementation."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from occupancy_models.arrays import FloatArray

# A NumPy or JAX array. It has no precise type because this module must not import JAX.
Array = Any
ArrayPair = tuple[Array, Array]
# Maps (carry, one slice of each scanned array) to (next carry, output).
ScanStep = Callable[[ArrayPair, Sequence[Array]], tuple[ArrayPair, ArrayPair]]


class ArrayBackend(NamedTuple):
    """The array namespace `xp` and the numerical primitives that likelihoods are written with."""

    xp: Any
    # log(exp(a) + exp(b)). At most one of a and b may be minus infinity.
    logaddexp: Callable[[Array, Array], Array]
    # Maps a logit to the log probabilities of failure and success, up to a common additive constant.
    compute_log_weights: Callable[[Array], ArrayPair]
    # Maps a logit to the log of the sum of those two weights.
    compute_log_normaliser: Callable[[Array], Array]
    # Equivalent to jax.lax.scan.
    scan: Callable[[ScanStep, ArrayPair, Sequence[Array]], tuple[ArrayPair, ArrayPair]]
    map_leading_axis: Callable[[Callable[[Array], Array], Array], Array]
    stop_gradient: Callable[[Array], Array]
    compute_log_factorial: Callable[[Array], Array]
    # Gathers (values, indices) along the last axis. The indices must be in bounds.
    take_last_axis: Callable[[Array, Array], Array]

    def compute_bernoulli_log_likelihood(self, logit: Array, successes: Array, trials: Array) -> Array:
        """Return the log-likelihood of an ordered sequence of trials, without the binomial coefficient."""
        failure, success = self.compute_log_weights(logit)
        return (
            successes * success + (trials - successes) * failure - trials * self.compute_log_normaliser(logit)
        )


def _logaddexp(first: FloatArray, second: FloatArray | float) -> FloatArray:
    """Three times as fast as `np.logaddexp`, which is not vectorised."""
    buffer = np.subtract(first, second)
    np.exp(np.negative(np.abs(buffer, out=buffer), out=buffer), out=buffer)
    buffer += 1
    np.log(buffer, out=buffer)
    buffer += np.maximum(first, second)
    return buffer


def _scan(step: ScanStep, carry: ArrayPair, arrays: Sequence[Array]) -> tuple[ArrayPair, ArrayPair]:
    outputs = []
    for slices in zip(*arrays, strict=True):
        carry, output = step(carry, slices)
        outputs.append(output)
    first_outputs, second_outputs = map(np.stack, zip(*outputs, strict=True))
    return carry, (first_outputs, second_outputs)


def _compute_log_factorial(counts: FloatArray) -> FloatArray:
    """Use a lookup table when `counts` are small, as they usually are: it is ten times as fast."""
    max_count = counts.max(initial=0)
    log_factorials: FloatArray = (
        gammaln(np.arange(max_count + 1) + 1)[counts.astype(np.int64)]
        if max_count < counts.size
        else gammaln(counts + 1)
    )
    return log_factorials


def expit(logit: FloatArray) -> FloatArray:
    """Return the inverse logit. Several times as fast as `scipy.special.expit`."""
    values = np.asarray(-1.0 * logit)
    with np.errstate(over="ignore"):
        np.exp(values, out=values)
    values += 1
    return np.reciprocal(values, out=values)


NUMPY_BACKEND = ArrayBackend(
    xp=np,
    logaddexp=_logaddexp,
    compute_log_weights=lambda logit: (0.0, logit),
    compute_log_normaliser=lambda logit: _logaddexp(logit, 0.0),
    scan=_scan,
    map_leading_axis=lambda function, values: np.stack(list(map(function, values))),
    stop_gradient=lambda values: values,
    compute_log_factorial=_compute_log_factorial,
    take_last_axis=lambda values, indices: values.T[indices].T,
)
