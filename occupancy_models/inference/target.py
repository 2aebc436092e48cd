"""The interface between a model and inference: a log density with its initial values and structure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.inference.compilation_cache import get_executable
from occupancy_models.inference.mcmc.metric import MetricLevelIndex


class LogDensityAuxiliary(NamedTuple):
    """Auxiliary outputs of a log density: JAX arrays inside compiled code, and NumPy arrays outside it."""

    parameters: Any  # one constrained value per coordinate of the position, then any derived values
    effect_means: Any = ()  # (effects,) conditional on the preceding parameters
    effect_scales: Any = ()  # (effects,)
    block_log_densities: Any = None  # (blocks,) the terms that depend on each independent block's effects


# Takes a padded, unconstrained position and the data pytree.
LogDensity = Callable[[Array, Any], tuple[Array, LogDensityAuxiliary]]


@dataclass(frozen=True, eq=False)
class HierarchicalStructure:
    """Describes a target with random effects.

    Its position is unpadded and ends with the random effects, and its data have a `centring` field.
    """

    hyperparameter_indices: IntArray  # the coordinates that parameterise the random-effect distributions
    metric_levels: tuple[MetricLevelIndex, ...]
    weakly_identified_indices: IntArray  # random effects about which the data are mostly uninformative
    # (dimension,) the conditionally independent species or level of each coordinate, or -1.
    independent_block_index: IntArray | None = None


@dataclass(frozen=True, eq=False)
class TargetDensity:
    """A log density bound to its data. Outside compiled code, positions hold only the `free_indices`."""

    log_density: LogDensity
    data: Any
    padded_dimension: int
    free_indices: IntArray
    initial_position: FloatArray
    # Its columns are steps from `initial_position` that span the plausible values of the global parameters.
    initial_scale: FloatArray
    hierarchy: HierarchicalStructure | None = None
    # (terms, padded global parameters): the coordinates that are set to zero when a term is excluded.
    selection_mask: BoolArray | None = None
    extra_initial_positions: Sequence[FloatArray] = ()  # near other modes that the model is known to have
    allow_float32: bool = False  # whether sampling may use `data.to_float32()`

    @cached_property
    def sampling_target(self) -> TargetDensity:
        """The target in float32, if allowed: about twice as fast, but too noisy for precise optimisation."""
        return replace(self, data=self.data.to_float32(), allow_float32=False) if self.allow_float32 else self

    @property
    def dimension(self) -> int:
        return len(self.free_indices)

    def pad_position(self, position: FloatArray) -> FloatArray:
        """Pads with ones, each of which multiplies either an offset or a column of zeros."""
        padded = np.ones(self.padded_dimension)
        padded[self.free_indices] = position
        return padded

    def remove_padding(self, parameters: FloatArray) -> FloatArray:
        return parameters if self.dimension == self.padded_dimension else parameters[..., self.free_indices]

    def compute_value_and_gradient(self, position: FloatArray) -> tuple[float, FloatArray]:
        """Returns the log density and its gradient."""
        outputs = self._compute_flat_outputs(position)
        return float(outputs[self.padded_dimension]), outputs[self.free_indices]

    def compute_block_log_densities(self, position: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Returns the log density of each independent block, and the gradient of the total."""
        outputs = self._compute_flat_outputs(position)
        return self._unpack_auxiliary(outputs).block_log_densities, outputs[self.free_indices]

    def compute_auxiliary(self, position: FloatArray) -> LogDensityAuxiliary:
        return self._unpack_auxiliary(self._compute_flat_outputs(position))

    def _compute_flat_outputs(self, position: FloatArray) -> FloatArray:
        return np.asarray(self._executable(self.pad_position(position), self.data))

    def _unpack_auxiliary(self, outputs: FloatArray) -> LogDensityAuxiliary:
        effect_count = self.dimension - len(self.initial_scale)
        block_index = self.hierarchy.independent_block_index if self.hierarchy else None
        block_count = 0 if block_index is None else block_index.max() + 1
        offsets = np.cumsum([self.padded_dimension + 1, effect_count, effect_count, block_count])
        _, means, scales, block_log_densities, parameters = np.split(outputs, offsets)
        return LogDensityAuxiliary(self.remove_padding(parameters), means, scales, block_log_densities)

    def replace_data(self, **fields: Any) -> TargetDensity:
        return replace(self, data=self.data._replace(**jax.device_put(fields)))

    @cached_property
    def _executable(self) -> Callable[..., Array]:
        return get_executable(
            _evaluate_log_density, self.log_density, self.pad_position(self.initial_position), self.data
        )


def _evaluate_log_density(log_density: LogDensity, position: Array, data: Any) -> Array:
    """Concatenates all outputs, because each extra output array costs as much as a small gradient."""
    (value, auxiliary), gradient = jax.value_and_grad(log_density, has_aux=True)(position, data)
    fields = (
        auxiliary.effect_means,
        auxiliary.effect_scales,
        auxiliary.block_log_densities,
        auxiliary.parameters,
    )
    return jnp.hstack([gradient, value, *(jnp.asarray(field) for field in fields if field is not None)])
