"""Accumulates the draws of one run of the chains, and thins them to bound memory use."""

from collections import deque
from typing import NamedTuple, Protocol

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.inference.mcmc.executors import combine_pytrees
from occupancy_models.inference.mcmc.numpyro_adapter import HostArray
from occupancy_models.inference.mcmc.nuts_kernel import TransitionBlock

RECENT_BLOCK_COUNT = 12


class Recorder(Protocol):
    def record_draws(
        self, parameters: FloatArray, rng: np.random.Generator, /
    ) -> tuple[FloatArray, dict[str, HostArray]]:
        """Maps (chains, draws, parameters) to (chains, draws, quantities) and named auxiliary arrays."""


class RetainedDraws(NamedTuple):
    """Each array has shape (chains, draws, ...)."""

    global_parameters: FloatArray
    values: FloatArray
    auxiliary_arrays: dict[str, HostArray]


class DrawBuffer:
    """Retains at most `max_draw_count` draws per chain, and the statistics of every iteration."""

    def __init__(self, recorder: Recorder, global_parameter_count: int, max_draw_count: float) -> None:
        self.iteration_count, self.thinning_interval = 0, 1
        self.recent_positions: deque[FloatArray] = deque(maxlen=RECENT_BLOCK_COUNT)
        self._recorder, self._global_parameter_count = recorder, global_parameter_count
        self._max_draw_count = max_draw_count
        self._statistics: list[dict[str, HostArray]] = []
        self._blocks: list[RetainedDraws] = []

    def append_block(self, block: TransitionBlock[HostArray], rng: np.random.Generator) -> None:
        statistics = block._asdict()
        self.recent_positions.append(statistics.pop("position"))
        first_retained_index = -self.iteration_count % self.thinning_interval
        parameters = statistics.pop("parameters")[:, first_retained_index :: self.thinning_interval]
        self._statistics.append(statistics)
        global_parameters = parameters[..., : self._global_parameter_count].copy()
        self._blocks.append(RetainedDraws(global_parameters, *self._recorder.record_draws(parameters, rng)))
        self.iteration_count += block.lp.shape[1]
        if self.iteration_count > self._max_draw_count * self.thinning_interval:
            # Only highly autocorrelated chains run this long, so thinning by two loses little information.
            self._blocks = [combine_pytrees(self._blocks, lambda blocks: np.hstack(blocks)[:, ::2].copy())]
            self.thinning_interval *= 2

    def concatenate_global_parameters(self) -> FloatArray:
        return np.hstack([block.global_parameters for block in self._blocks])

    def concatenate_draws(self) -> RetainedDraws:
        self._blocks = [combine_pytrees(self._blocks, np.hstack)]
        return self._blocks[0]

    def concatenate_statistics(self) -> dict[str, HostArray]:
        return combine_pytrees(self._statistics, np.hstack)
