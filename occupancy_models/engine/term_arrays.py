"""The JAX form of group and species terms, and the data augmentation of a community's likelihood."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from occupancy_models.engine.jax_backend import logaddexp
from occupancy_models.engine.random_effects import ScaleTransform
from occupancy_models.terms.evaluation import TermArrays


class GroupTermArrays(NamedTuple):
    """The padded design of one group term, random walk, spline or Gaussian process."""

    term: TermArrays
    # (coefficients, columns, levels): the projection of the fixed terms on each level's random effects.
    centring_projection: Array
    scale_transform: ScaleTransform

    def compute_centring_offsets(self, coefficients: Array) -> Array:
        """Maps the predictor's `coefficients`, with an optional species axis first, to the effects' shape."""
        return jnp.einsum("sp,pkl->ksl", jnp.atleast_2d(coefficients), self.centring_projection)


class SpeciesTermArrays(NamedTuple):
    """The community distribution of the species-specific coefficients."""

    mean_design: Array  # (species or 1, columns, fixed coefficients)
    scale_transform: ScaleTransform
    is_undetected: Array | None  # (species,); None without data augmentation

    def compute_centring_offsets(self, global_parameters: Array) -> Array:
        """Returns the community means, with shape (columns, species or 1, 1)."""
        return (self.mean_design @ global_parameters[: self.mean_design.shape[-1]]).T[..., None]

    def marginalise_membership(
        self, log_likelihood: Array, membership_probability: Array
    ) -> tuple[Array, Array]:
        """Marginalises each species' community membership (Royle, Dorazio and Link 2007).

        Returns the marginal log-likelihood and the conditional probability of membership, both (species,).
        """
        assert self.is_undetected is not None
        log_joint = jnp.log(membership_probability) + log_likelihood
        log_marginal = logaddexp(
            log_joint, jnp.where(self.is_undetected, jnp.log1p(-membership_probability), -jnp.inf)
        )
        return log_marginal, jnp.where(self.is_undetected, jnp.exp(log_joint - log_marginal), 1.0)
