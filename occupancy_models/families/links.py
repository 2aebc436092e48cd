"""Link functions between a probability or mean and its linear predictor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from occupancy_models.array_backend import expit
from occupancy_models.arrays import FloatArray
from occupancy_models.families.registry import Link

# Keeps an implausibly large mean finite, even in single precision.
MAX_EXPONENT = 80


class LinkFunction(NamedTuple):
    forward: Callable[[FloatArray], FloatArray]  # from the response scale to the linear predictor
    inverse: Callable[[FloatArray], FloatArray]
    inverse_derivative: Callable[[FloatArray], FloatArray]


def _compute_clipped_exp(linear: FloatArray) -> FloatArray:
    values: FloatArray = np.exp(np.minimum(linear, MAX_EXPONENT))
    return values


LINK_FUNCTIONS = {
    Link.LOGIT: LinkFunction(logit, expit, lambda linear: expit(linear) * expit(-linear)),
    Link.LOG: LinkFunction(np.log, _compute_clipped_exp, _compute_clipped_exp),
    Link.CLOGLOG: LinkFunction(
        lambda probability: np.log(-np.log1p(-probability)),
        lambda linear: -np.expm1(-_compute_clipped_exp(linear)),
        lambda linear: _compute_clipped_exp(linear - _compute_clipped_exp(linear)),
    ),
}
