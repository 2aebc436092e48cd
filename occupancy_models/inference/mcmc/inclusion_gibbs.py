"""Exact variable selection: Metropolis-within-Gibbs updates of inclusion indicators between NUTS transitions.

The whitened position has the same dimension in every submodel. It is projected onto the subspace where the
excluded slopes are zero, and its orthogonal component is given a standard normal density. If the full model's
posterior were normal, the whitened position would be independent of the submodel, and the other coefficients
would compensate for each change of an indicator. The acceptance ratio is therefore close to the ratio of the
marginal likelihoods.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import solve_triangular

from occupancy_models.arrays import FloatArray, IntArray


class InclusionStructure(NamedTuple):
    """The slopes under selection, and the candidate term of each."""

    slope_indices: Array | IntArray  # (slopes,) into the padded position and the metric's `dense_factor`
    term_membership: Array | FloatArray  # (terms, slopes)


class ActiveSubspace(NamedTuple):
    """The affine subspace of whitened coordinates in which the excluded slopes are zero."""

    normals: Array  # (slopes, dense coordinates); orthonormal for excluded slopes, otherwise zero
    distances: Array  # (slopes,) signed, from the subspace to the origin along each normal
    active_mask: Array  # (padded dimension,) zero for each excluded slope, otherwise one
    log_volume: Array

    def project_point(self, whitened: Array) -> tuple[Array, Array]:
        """Returns the orthogonal projection of `whitened`, and the log density of its normal component."""
        dense_dimension = self.normals.shape[1]
        normal_component = self.normals @ whitened[:dense_dimension]
        projection = whitened.at[:dense_dimension].add(-(normal_component + self.distances) @ self.normals)
        return projection, self.log_volume - normal_component @ normal_component / 2


def build_active_subspace(
    indicators: Array,
    structure: InclusionStructure,
    centre: Array | FloatArray,
    dense_factor: Array | FloatArray,
) -> ActiveSubspace:
    """Builds the subspace for `indicators`, which has shape (terms,) and is one for an included term."""
    exclusion_mask = 1 - indicators @ structure.term_membership
    constraints = dense_factor[structure.slope_indices] * exclusion_mask[:, None]
    cholesky_factor = jnp.linalg.cholesky(constraints @ constraints.T + jnp.diag(1 - exclusion_mask))
    solution = solve_triangular(
        cholesky_factor,
        jnp.column_stack([constraints, centre[structure.slope_indices] * exclusion_mask]),
        lower=True,
    )
    return ActiveSubspace(
        normals=solution[:, :-1],
        distances=solution[:, -1],
        active_mask=jnp.ones_like(centre).at[structure.slope_indices].set(1 - exclusion_mask),
        log_volume=-jnp.log(jnp.diag(cholesky_factor)).sum() - exclusion_mask.sum() * jnp.log(2 * jnp.pi) / 2,
    )


def update_inclusion_indicators(
    log_density: Callable[[Array], Array], indicators: Array, current_log_density: Array, rng_key: Array
) -> Array:
    """Proposes to flip each indicator in turn. `current_log_density` is `log_density(indicators)`."""
    log_uniforms = jnp.log(jax.random.uniform(rng_key, indicators.shape))

    def update_indicator(term_index: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        indicators, current_log_density = carry
        proposal = indicators.at[term_index].set(1 - indicators[term_index])
        proposal_log_density = log_density(proposal)
        is_accepted = log_uniforms[term_index] < proposal_log_density - current_log_density
        return (
            jnp.where(is_accepted, proposal, indicators),
            jnp.where(is_accepted, proposal_log_density, current_log_density),
        )

    updated: Array = lax.fori_loop(0, len(indicators), update_indicator, (indicators, current_log_density))[0]
    return updated
