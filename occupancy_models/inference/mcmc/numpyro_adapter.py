"""The only module that imports NumPyro, or depends on the layout of its sampler state."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from numpyro.infer.hmc import HMCState, hmc
from numpyro.infer.hmc_util import dual_averaging

from occupancy_models.arrays import FloatArray

type HostArray = NDArray[Any]  # of any dtype


class DualAveragingState[ArrayType](NamedTuple):
    """The state of step-size adaptation (Hoffman and Gelman 2014), in NumPyro's field order."""

    log_step_size: ArrayType
    mean_log_step_size: ArrayType
    mean_error: ArrayType
    iteration_count: ArrayType
    shrinkage_target: ArrayType


def initialise_dual_averaging(step_size: float, chain_count: int) -> DualAveragingState[HostArray]:
    """Returns a state whose fields have shape (chains,)."""
    log_step_size, zeros = np.full(chain_count, np.log(step_size)), np.zeros(chain_count)
    return DualAveragingState(log_step_size, zeros, zeros, zeros.astype(np.int64), log_step_size)


def update_dual_averaging(state: DualAveragingState[Array], error: Array) -> DualAveragingState[Array]:
    """`error` is the target acceptance rate minus that of the last transition."""
    _, update_state = dual_averaging()
    return DualAveragingState(*update_state(error, state))


class NutsState(NamedTuple):
    """The state of one chain, with the statistics of its last transition."""

    position: Array  # (dimension,)
    potential_energy: Array
    potential_gradient: Array  # (dimension,)
    rng_key: Array
    energy: Array
    acceptance_rate: Array
    step_size: Array
    step_count: Array
    is_divergent: Array

    @classmethod
    def from_numpyro(cls, state: HMCState) -> Self:
        return cls(
            position=state.z,
            potential_energy=state.potential_energy,
            potential_gradient=state.z_grad,
            rng_key=state.rng_key,
            energy=state.energy,
            acceptance_rate=state.accept_prob,
            step_size=state.adapt_state.step_size,
            step_count=state.num_steps,
            is_divergent=state.diverging,
        )


class NutsKernel[Argument]:
    """NUTS with an identity metric and no adaptation, for `compute_potential(argument, position)`.

    Coordinates where `momentum_mask` is zero affect neither the step size nor the trajectory length.
    `max_tree_depths` holds the reduced limit, then the full limit.
    """

    def __init__(
        self,
        compute_potential: Callable[[Argument, Array], Array],
        argument: Argument,
        position: Array,
        rng_key: Array,
        momentum_mask: Array | FloatArray,
        max_tree_depths: tuple[int, int],
    ) -> None:
        init_kernel, self._sample_kernel = hmc(
            potential_fn_gen=lambda argument: partial(compute_potential, argument), algo="NUTS"
        )
        self._template: HMCState = init_kernel(
            position,
            num_warmup=1,
            adapt_step_size=False,
            adapt_mass_matrix=False,
            max_tree_depth=max_tree_depths,
            trajectory_length=None,
            model_args=(argument,),
            rng_key=rng_key,
        )
        self._momentum_mask = jnp.asarray(momentum_mask)
        self.initial_state = NutsState.from_numpyro(self._template)

    def run_transition(
        self, state: NutsState, argument: Argument, step_size: Array, is_depth_reduced: Array | np.bool_
    ) -> NutsState:
        numpyro_state = self._template._replace(
            # NumPyro uses the first entry of `max_tree_depth` at iteration 0, and the second afterwards.
            i=jnp.where(is_depth_reduced, 0, 1),
            z=state.position,
            z_grad=state.potential_gradient,
            potential_energy=state.potential_energy,
            rng_key=state.rng_key,
            adapt_state=self._template.adapt_state._replace(
                step_size=step_size, mass_matrix_sqrt=self._momentum_mask
            ),
        )
        return NutsState.from_numpyro(self._sample_kernel(numpyro_state, (argument,)))
