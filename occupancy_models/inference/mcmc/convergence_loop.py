"""Samples until convergence: the requested draws, then more draws, then a higher target acceptance rate."""

import math
import time
from dataclasses import dataclass

from occupancy_models.inference.mcmc.sampler import Sampler
from occupancy_models.inference.posterior_sample import PosteriorSample

RETRY_TARGET_ACCEPTS = (0.8, 0.9, 0.95, 0.99)
MIN_RETRY_WARMUP_COUNT = 300
# Chains are extended to the larger of this multiple of the requested draws and this many iterations.
MAX_DRAW_GROWTH_FACTOR, MAX_ITERATION_COUNT, MAX_SLOW_MIXING_ITERATION_COUNT = 4, 8000, 64_000
# Below these values, repeating the adaptation gains more than doubling the draws again.
MIN_ESS_PER_DRAW, MIN_TAIL_ESS_PER_DRAW = 0.1, 0.02
DEFAULT_EXTRA_SECONDS, DEFAULT_EXTRA_TIME_FACTOR = 120, 3
# Extra sampling may use this fraction of a job's remaining time; summaries and storage need the remainder.
MAX_REMAINING_TIME_FRACTION = 0.75


@dataclass(frozen=True)
class SamplingBudget:
    """The time available for sampling beyond the first attempt."""

    extra_seconds: float | None  # None selects the default
    deadline: float = math.inf  # on the monotonic clock

    def compute_stop_time(self, first_attempt_seconds: float) -> float:
        now = time.monotonic()
        default_seconds = max(DEFAULT_EXTRA_SECONDS, DEFAULT_EXTRA_TIME_FACTOR * first_attempt_seconds)
        allowed_seconds = default_seconds if self.extra_seconds is None else self.extra_seconds
        return now + min(allowed_seconds, MAX_REMAINING_TIME_FRACTION * (self.deadline - now))


def sample_until_converged(sampler: Sampler, budget: SamplingBudget) -> PosteriorSample:
    """Returns the last complete sample. Convergence is assessed on the recorded quantities."""
    target, method = sampler.target, sampler.method
    last_complete_sample = sampler.draw_samples(method.draws)
    assert last_complete_sample is not None

    sampler.stop_time = budget.compute_stop_time(time.monotonic() - sampler.start_time)
    retry_accepts = [accept for accept in RETRY_TARGET_ACCEPTS if accept > last_complete_sample.target_accept]
    can_readapt_jumps = target.hierarchy is not None and target.hierarchy.independent_block_index is not None
    sample: PosteriorSample | None = last_complete_sample
    while sample is not None and not sample.is_converged and not sampler.is_timed_out:
        # A smaller step size does not traverse a long tail, or a ridge among random effects, any faster.
        is_slow_mixing = sample.long_tail_mask.any() or not sampler.has_global_metric
        max_iteration_count = max(
            MAX_DRAW_GROWTH_FACTOR * method.draws,
            MAX_SLOW_MIXING_ITERATION_COUNT if is_slow_mixing else MAX_ITERATION_COUNT,
        )
        iteration_count = sample.iteration_count
        has_low_ess = (
            iteration_count > method.draws
            and sample.bulk_ess_per_iteration < MIN_ESS_PER_DRAW
            and not is_slow_mixing
        )
        if (
            can_readapt_jumps
            and sample.tail_ess_per_iteration < MIN_TAIL_ESS_PER_DRAW
            and not sample.divergence_count
        ):
            # The draws now show the region where a chain stalled, so jump proposals can target it.
            can_readapt_jumps = False
            sampler.restart_chains(sample.target_accept, method.warmup)
            sample = sampler.draw_samples(method.draws)
        elif (
            iteration_count < max_iteration_count
            and not sample.divergence_count
            and not (has_low_ess and retry_accepts)
        ):
            sample = sampler.draw_samples(min(2 * iteration_count, max_iteration_count))
        elif retry_accepts and not sample.is_usable:
            sampler.restart_chains(retry_accepts.pop(0), max(method.warmup, MIN_RETRY_WARMUP_COUNT))
            sample = sampler.draw_samples(method.draws)
        else:
            break
        last_complete_sample = sample or last_complete_sample
    return last_complete_sample
