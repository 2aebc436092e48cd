"""Prior densities parameterised by arrays, so that one executable serves every choice of priors."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import sigmoid, softplus
from jax.scipy.special import gammaln
from scipy.special import logit

from occupancy_models.arrays import BoolArray
from occupancy_models.spec.distributions import PARTIAL_CORRELATION, Distribution

# Unnormalised log densities of the standardised value z, with shape parameter k.
_LogDensityKernel = Callable[[Array, Array], Array]
LOG_DENSITY_KERNELS: dict[tuple[str, ...], _LogDensityKernel] = {
    ("uniform", PARTIAL_CORRELATION): lambda z, k: jnp.zeros_like(z),
    ("normal", "half_normal"): lambda z, k: -(z**2) / 2,
    ("logistic",): lambda z, k: z - 2 * softplus(z),
    ("student_t", "cauchy", "half_cauchy"): lambda z, k: -(k + 1) / 2 * jnp.log1p(z**2 / k),
    ("laplace", "exponential"): lambda z, k: -jnp.abs(z),
    ("gamma",): lambda z, k: (k - 1) * jnp.log(z) - z,
    ("inverse_gamma",): lambda z, k: -(k + 1) * jnp.log(z) - 1 / z,
}


class PriorArrays(NamedTuple):
    """The priors of the global parameters. Arrays have shape (parameters,) unless noted."""

    kernel_index: Array  # into LOG_DENSITY_KERNELS
    location: Array
    scale: Array
    shape: Array
    bound_count: Array  # the number of finite bounds of the support
    lower_bound: Array
    support_width: Array  # the prior's scale if there is no upper bound
    jacobian_power: Array  # the exponent of the transform's derivative in the density
    # (parameters, parameters): the multiples of other parameters that are added to an unbounded one.
    shear_matrix: Any

    @classmethod
    def from_distributions(
        cls, priors: Sequence[Distribution | None], *, include_density: bool = True
    ) -> PriorArrays:
        """None is a flat prior on the real line. Without `include_density`, only the supports are used."""
        rows = [
            (0, 0.0, 1.0, 1.0, 0, 0.0, 1.0, 0.0)
            if prior is None
            else (
                next(index for index, names in enumerate(LOG_DENSITY_KERNELS) if prior.name in names)
                if include_density
                else 0,
                prior.location,
                prior.scale,
                prior.shape or 1.0,
                int(np.isfinite(prior.support).sum()),
                *_get_lower_bound_and_width(prior),
                # The density of a symmetric beta distribution is a power of the logistic derivative.
                (prior.shape or 1.0 if prior.name == PARTIAL_CORRELATION else 1.0)
                if include_density
                else 0.0,
            )
            for prior in priors
        ]
        return cls._make([*map(np.array, zip(*rows, strict=True)), np.zeros((len(rows), len(rows)))])


def _get_lower_bound_and_width(prior: Distribution) -> tuple[float, float]:
    lower, upper = prior.support
    return 0.0 if np.isinf(lower) else lower, prior.scale if np.isinf(upper) else upper - lower


def constrain_parameters(priors: PriorArrays, position: Array) -> tuple[Array, Array]:
    """Returns the parameters at the unconstrained `position`, and its log prior density with the Jacobian."""
    is_unbounded, is_interval = priors.bound_count == 0, priors.bound_count == 2
    # Unselected branches get a safe input, because a NaN there would still propagate to the gradient.
    bounded_position = jnp.where(is_unbounded, 0, position)
    unit_value = jnp.where(
        is_interval, sigmoid(bounded_position), jnp.exp(jnp.where(is_interval, 0, bounded_position))
    )
    parameters = jnp.where(is_unbounded, position, priors.lower_bound + priors.support_width * unit_value)
    parameters += priors.shear_matrix @ parameters
    standardised = (parameters - priors.location) / priors.scale

    log_density = priors.jacobian_power * (bounded_position - 2 * is_interval * softplus(bounded_position))
    for index, kernel in enumerate(LOG_DENSITY_KERNELS.values()):
        mask = priors.kernel_index == index
        log_density += jnp.where(mask, kernel(jnp.where(mask, standardised, 1), priors.shape), 0)
    return parameters, log_density.sum()


class SpikeAndSlabPrior(NamedTuple):
    """The prior for variable selection. A slope of exactly zero is in the spike."""

    term_membership: Array | BoolArray  # (terms, parameters)
    inclusion_log_odds: Array | float
    shape: Array | float | None  # of the gamma prior on the slab precision; None if the precision is fixed
    rate: Array | float  # of that gamma prior, or the fixed precision

    @classmethod
    def from_hyperparameters(
        cls, term_membership: BoolArray, inclusion_probability: float, precision: float | Distribution
    ) -> SpikeAndSlabPrior:
        if isinstance(precision, Distribution):
            shape, rate = np.float64(precision.shape or 1), 1 / precision.scale
        else:
            shape, rate = None, precision
        return cls(term_membership, logit(inclusion_probability), shape, np.float64(rate))

    def compute_log_density(self, parameters: Array) -> Array:
        """Omits a constant common to all submodels. The precision is integrated out, to avoid a funnel."""
        is_included = self.term_membership & (parameters != 0)
        half_count = is_included.sum() / 2
        half_sum_of_squares = (self.term_membership * parameters**2).sum() / 2
        if self.shape is None:
            slab_log_density = half_count * jnp.log(self.rate) - self.rate * half_sum_of_squares
        else:
            slab_log_density = gammaln(self.shape + half_count) - (self.shape + half_count) * jnp.log(
                self.rate + half_sum_of_squares
            )
        log_density: Array = (
            slab_log_density
            - half_count * np.log(2 * np.pi)
            + self.inclusion_log_odds * is_included.any(axis=1).sum()
        )
        return log_density


def compute_position_near_zero(prior: Distribution, margin: float) -> float:
    """Returns the unconstrained position of the value nearest zero that is `margin` inside the bounds."""
    lower, width = _get_lower_bound_and_width(prior)
    fraction = min(margin / width, 0.5)
    if np.isinf(prior.support[1]):
        return float(np.log(fraction))
    return float(logit(np.clip(-lower / width, max(fraction, 1e-12), 1 - max(fraction, 1e-12))))


def compute_position_near_value(prior: Distribution, value: float) -> float:
    """Returns the unconstrained position of the positive `value`, or one well inside the prior's bounds."""
    lower, width = _get_lower_bound_and_width(prior)
    fraction = (value - lower) / width
    if np.isinf(prior.support[1]):
        return float(np.log(fraction))
    return float(logit(min(fraction, 0.5) if fraction > 0 else 0.1))
