"""The sampler of one fit: its adaptation state, its chains, and the draws since the last warm-up."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.inference.diagnostics import compute_diagnostics
from occupancy_models.inference.mcmc.chains import ChainRunner
from occupancy_models.inference.mcmc.draw_buffer import DrawBuffer, Recorder
from occupancy_models.inference.mcmc.executors import ThreadedChainExecutor
from occupancy_models.inference.mcmc.initialisation import (
    WarmStart,
    initialise_adaptation,
    restore_adaptation,
    update_adaptation,
)
from occupancy_models.inference.mcmc.jump_adaptation import adapt_jump_proposals
from occupancy_models.inference.mcmc.numpyro_adapter import HostArray
from occupancy_models.inference.mcmc.nuts_kernel import TransitionBlock
from occupancy_models.inference.posterior_sample import DiagnosticMasks, PosteriorSample
from occupancy_models.inference.progress import ProgressReporter
from occupancy_models.inference.target import TargetDensity
from occupancy_models.spec.request import NutsOptions

# With random effects, no mode represents the posterior, so centring and metric are refitted per window.
ADAPTATION_WINDOW_LENGTHS = (25, 50, 125)
WINDOW_TARGET_ACCEPT = 0.8
# Whitening at a mode allows large steps. With random effects or selection, no metric fits the whole
# posterior.
DEFAULT_TARGET_ACCEPT, CONSERVATIVE_TARGET_ACCEPT = 0.6, 0.8
# A warm start holds this many positions, or fewer if they would exceed this many values.
MAX_WARM_START_DRAW_COUNT, MAX_WARM_START_VALUE_COUNT = 400, 1_000_000
EARLY_DRAW_COUNT = 100
FIRST_ATTEMPT_PROGRESS = 0.9


@dataclass(frozen=True)
class SamplerConfig:
    """Sampler settings that are not in the request."""

    executor: ThreadedChainExecutor
    chain_count: int
    recorder: Recorder
    masks: DiagnosticMasks  # of the recorder's quantities
    max_retained_draw_count: float = math.inf  # per chain; a longer run is thinned
    warm_start: WarmStart | None = None


@dataclass(frozen=True, eq=False)
class _Run:
    """The chains of the last warm-up, and their draws since."""

    runner: ChainRunner
    draws: DrawBuffer
    target_accept: float
    warmup_iteration_count: int


class Sampler:
    """Adapts the metric and the step size on construction. Each `draw_*` call resumes the same chains."""

    def __init__(
        self, target: TargetDensity, method: NutsOptions, config: SamplerConfig, progress: ProgressReporter
    ) -> None:
        self.target, self.method = target, method
        self.start_time, self.stop_time = time.monotonic(), math.inf
        self.has_global_metric = target.hierarchy is None and target.selection_mask is None
        self._rng = np.random.default_rng(method.seed)
        self._create_runner = partial(ChainRunner, rng=self._rng, executor=config.executor)
        self._config, self._progress = config, progress
        window_lengths: Sequence[int] = ADAPTATION_WINDOW_LENGTHS if target.hierarchy else ()
        with progress.time_phase("mode"):
            if config.warm_start is None:
                self._adaptation = initialise_adaptation(target, config.chain_count, self._rng)
            else:
                self._adaptation = restore_adaptation(
                    target, config.warm_start, config.chain_count, self._rng
                )
                window_lengths = ADAPTATION_WINDOW_LENGTHS[-1:] if config.warm_start.is_stale else ()
        self._planned_iteration_count = sum(window_lengths) + method.warmup + method.draws
        self._iteration_count = self._adaptation_count = 0
        with progress.time_phase("warmup"):
            for window_length in window_lengths:
                runner = self._create_runner(self._adaptation, WINDOW_TARGET_ACCEPT, is_adapting_metric=True)
                positions = np.hstack(
                    [block.position for block in self._generate_blocks(runner, window_length)]
                )
                self._adaptation = update_adaptation(
                    self._adaptation, positions[:, window_length // 5 :], runner.step_size
                )
            self._adaptation = adapt_jump_proposals(self._adaptation, self._rng)
        default_accept = DEFAULT_TARGET_ACCEPT if self.has_global_metric else CONSERVATIVE_TARGET_ACCEPT
        self._run = self._start_run(method.target_accept or default_accept, method.warmup)

    @property
    def is_timed_out(self) -> bool:
        return time.monotonic() >= self.stop_time

    def build_warm_start(self) -> WarmStart | None:
        """Returns None without random effects, because the mode search is then the only metric adaptation."""
        target, positions = self._adaptation.target, self._adaptation.warmup_positions
        if target.hierarchy is None or positions is None:
            return None
        if self._run.draws.recent_positions and target.selection_mask is None:
            positions = np.hstack(self._run.draws.recent_positions).reshape(-1, target.dimension)
        draw_count = min(
            MAX_WARM_START_DRAW_COUNT, max(MAX_WARM_START_VALUE_COUNT // target.dimension, 50), len(positions)
        )
        thinned_positions = positions[np.arange(draw_count) * len(positions) // draw_count]
        return WarmStart(thinned_positions, np.array(target.data.centring), self._run.runner.step_size)

    def restart_chains(self, target_accept: float, warmup_iteration_count: int) -> None:
        """Refits the metric, warms up new chains, and discards all earlier draws."""
        self._update_metric()
        self._run = self._start_run(target_accept, warmup_iteration_count)

    def draw_early_samples(self) -> FloatArray:
        """Returns the first draws as (chains, draws, global parameters). Call it before `draw_samples`.

        It pauses between blocks, so calling it does not change the draws.
        """
        self._record_blocks(self.method.draws, pause_count=EARLY_DRAW_COUNT)
        return self._run.draws.concatenate_global_parameters()

    def draw_samples(self, iteration_count: int) -> PosteriorSample | None:
        """Extends the chains to `iteration_count`. Returns None on a timeout before `method.draws`."""
        run = self._run
        self._record_blocks(iteration_count - run.draws.iteration_count)
        if run.draws.iteration_count < self.method.draws:
            return None
        with self._progress.time_phase("diagnostics"):
            draws = run.draws.concatenate_draws()
            return PosteriorSample(
                self._config.masks,
                *draws,
                sampler_statistics=run.draws.concatenate_statistics(),
                thinning_interval=run.draws.thinning_interval,
                convergence=compute_diagnostics(draws.values),
                warmup_iteration_count=run.warmup_iteration_count,
                target_accept=run.target_accept,
                adaptation_count=self._adaptation_count,
                is_warm_started=self._config.warm_start is not None,
            )

    def _update_metric(self) -> None:
        """Refits the metric and the jump proposals to the recent draws.

        Under variable selection, only the step size is updated: the draws span many submodels, and are
        uninformative about the full model that the metric describes.
        """
        with self._progress.time_phase("warmup"):
            if self._adaptation.target.selection_mask is None:
                adaptation = update_adaptation(
                    self._adaptation, np.hstack(self._run.draws.recent_positions), self._run.runner.step_size
                )
                self._adaptation = adapt_jump_proposals(adaptation, self._rng)
            else:
                self._adaptation = replace(self._adaptation, step_size=self._run.runner.step_size)

    def _start_run(self, target_accept: float, warmup_iteration_count: int) -> _Run:
        with self._progress.time_phase("warmup"):
            runner = self._create_runner(self._adaptation, target_accept)
            for _ in self._generate_blocks(runner, warmup_iteration_count):
                pass
        runner.stop_adaptation()
        self._adaptation_count += 1
        draws = DrawBuffer(
            self._config.recorder,
            len(self._adaptation.target.initial_scale),
            self._config.max_retained_draw_count,
        )
        return _Run(runner, draws, target_accept, warmup_iteration_count)

    def _record_blocks(self, iteration_count: int, pause_count: float = math.inf) -> None:
        with self._progress.time_phase("sampling"):
            for block in self._generate_blocks(self._run.runner, iteration_count):
                self._run.draws.append_block(block, self._rng)
                if self._run.draws.iteration_count >= pause_count:
                    break

    def _generate_blocks(
        self, runner: ChainRunner, iteration_count: int
    ) -> Iterator[TransitionBlock[HostArray]]:
        """Yields blocks and reports progress, until `iteration_count` or the stop time is reached."""
        blocks = runner.generate_blocks(iteration_count)
        while not self.is_timed_out and (block := next(blocks, None)) is not None:
            self._iteration_count += block.lp.shape[1]
            # The number of extra iterations is unknown, so progress approaches one asymptotically.
            planned_fraction = self._iteration_count / self._planned_iteration_count
            self._progress.report_progress(
                FIRST_ATTEMPT_PROGRESS * planned_fraction
                if planned_fraction <= 1
                else 1 - (1 - FIRST_ATTEMPT_PROGRESS) / planned_fraction
            )
            yield block
