"""Runs several chains in blocks of transitions, in whitened coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass

import jax
import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.inference.mcmc.executors import ThreadedChainExecutor
from occupancy_models.inference.mcmc.inclusion_gibbs import InclusionStructure
from occupancy_models.inference.mcmc.metric import BlockMetric
from occupancy_models.inference.mcmc.mode_jumping import MAX_JUMP_COUNT, JumpProposals, WhitenedJumpProposals
from occupancy_models.inference.mcmc.numpyro_adapter import HostArray, initialise_dual_averaging
from occupancy_models.inference.mcmc.nuts_kernel import (
    ChainState,
    KernelParameters,
    TransitionBlock,
    compute_block_length,
)
from occupancy_models.inference.target import TargetDensity

# After whitening, the optimal step size is near one.
INITIAL_STEP_SIZE = 1.0


@dataclass(frozen=True, eq=False)
class AdaptationState:
    """Initial positions, metric, step size and jump proposals of the chains."""

    target: TargetDensity
    metric: BlockMetric  # whitens the target about `centre`
    centre: FloatArray
    initial_positions: FloatArray  # (chains, dimension)
    step_size: float = INITIAL_STEP_SIZE
    jump_proposals: JumpProposals | None = None
    warmup_positions: FloatArray | None = None  # (draws, dimension), to which the metric was fitted


class ChainRunner:
    """Advances a set of chains under a fixed metric. The step size adapts until `stop_adaptation`."""

    def __init__(
        self,
        adaptation: AdaptationState,
        target_accept: float,
        rng: np.random.Generator,
        executor: ThreadedChainExecutor,
        is_adapting_metric: bool = False,
    ) -> None:
        target, metric = adaptation.target.sampling_target, adaptation.metric
        chain_count = len(adaptation.initial_positions)
        self._target, self._executor = target, executor
        whitened_positions = np.zeros((chain_count, target.padded_dimension))
        whitened_positions[:, : target.dimension] = [
            metric.whiten_vector(position - adaptation.centre) for position in adaptation.initial_positions
        ]
        if target.hierarchy is None:
            metric = BlockMetric(np.zeros((target.padded_dimension,) * 2))
            metric.dense_factor[target.free_indices, : target.dimension] = adaptation.metric.dense_factor
        inclusion_structure = indicators = None
        if target.selection_mask is not None:
            slope_indices = np.flatnonzero(target.selection_mask.any(axis=0))
            inclusion_structure = InclusionStructure(
                slope_indices, target.selection_mask[:, slope_indices].astype(np.float64)
            )
            indicators = np.ones((chain_count, len(target.selection_mask)))
        self._kernel_parameters = KernelParameters(
            centre=target.pad_position(adaptation.centre),
            metric=metric,
            momentum_mask=np.less(np.arange(target.padded_dimension), target.dimension).astype(np.float64),
            step_size=np.float64(adaptation.step_size),
            target_accept=np.float64(target_accept),
            is_adapting_step_size=np.True_,
            is_adapting_metric=np.bool_(is_adapting_metric),
            inclusion_structure=inclusion_structure,
            jump_proposals=_whiten_jump_proposals(adaptation),
        )
        rng_keys = rng.integers(2**32, size=(chain_count, 2), dtype=np.uint32)
        dual_averaging_state = initialise_dual_averaging(adaptation.step_size, chain_count)
        self._states: ChainState[HostArray] = ChainState(
            whitened_positions, rng_keys, dual_averaging_state, indicators
        )

    @property
    def step_size(self) -> float:
        """The geometric mean over the chains. Pooling their step sizes allows a short warm-up."""
        return float(
            np.exp(np.mean(self._states.dual_averaging_state.mean_log_step_size))
            if self._kernel_parameters.is_adapting_step_size
            else self._kernel_parameters.step_size
        )

    def generate_blocks(self, iteration_count: int) -> Iterator[TransitionBlock[HostArray]]:
        """Yields blocks with shape (chains, draws, ...) that total `iteration_count` draws per chain."""
        block_length = compute_block_length(self._target.padded_dimension)
        for completed_count in range(0, iteration_count, block_length):
            yield self._run_block(min(block_length, iteration_count - completed_count))

    @classmethod
    def compile_kernel(cls, target: TargetDensity) -> None:
        """Compiles the kernel for `target` by running a block of zero transitions."""
        adaptation = AdaptationState(
            target, BlockMetric(target.initial_scale), target.initial_position, target.initial_position[None]
        )
        cls(adaptation, 0.8, np.random.default_rng(0), ThreadedChainExecutor())._run_block(0)

    def stop_adaptation(self) -> None:
        self._kernel_parameters = self._kernel_parameters._replace(
            step_size=np.float64(self.step_size), is_adapting_step_size=np.False_
        )

    def _run_block(self, iteration_count: int) -> TransitionBlock[HostArray]:
        self._states, padded_block = self._executor.run_transitions(
            self._target.log_density,
            self._states,
            self._kernel_parameters,
            np.int64(iteration_count),
            self._target.data,
        )
        block: TransitionBlock[HostArray] = jax.tree.map(
            lambda values: values[:, :iteration_count], padded_block
        )
        remove_padding = self._target.remove_padding
        return block._replace(
            position=remove_padding(block.position), parameters=remove_padding(block.parameters)
        )


def _whiten_jump_proposals(adaptation: AdaptationState) -> WhitenedJumpProposals | None:
    target, metric = adaptation.target, adaptation.metric
    block_index = np.zeros(target.padded_dimension, dtype=np.int64)
    if target.hierarchy is not None:
        if target.hierarchy.independent_block_index is None:
            return None
        # No shift moves a coordinate that is outside all blocks, so it can be assigned to block 0.
        block_index[metric.permutation] = np.maximum(target.hierarchy.independent_block_index, 0)
    origin, shifts, length_jitter = adaptation.jump_proposals or JumpProposals(adaptation.centre, [])
    vectors = [origin - adaptation.centre, *shifts[:MAX_JUMP_COUNT]]
    whitened = np.zeros((1 + MAX_JUMP_COUNT, target.padded_dimension))
    whitened[: len(vectors), : target.dimension] = [metric.whiten_vector(vector) for vector in vectors]
    return WhitenedJumpProposals(
        whitened[0], whitened[1:], np.int64(len(vectors) - 1), np.float64(length_jitter), block_index
    )
