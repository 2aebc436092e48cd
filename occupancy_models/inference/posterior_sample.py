"""The draws of an MCMC run, and the thresholds that decide whether it has converged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occupancy_models.arrays import BoolArray, FloatArray
from occupancy_models.inference.diagnostics import ConvergenceDiagnostics

MAX_RHAT = 1.01
MIN_ESS = 400
# In interquartile ranges from the median: about ten standard deviations of a normal distribution.
LONG_TAIL_THRESHOLD = 7.5
MIN_LONG_TAIL_ESS = 4000
MAX_TREE_DEPTH = 10


@dataclass(frozen=True, eq=False)
class DiagnosticMasks:
    """Each array has shape (quantities,)."""

    may_be_constant: BoolArray  # constant draws do not indicate a stalled chain
    has_tail_check: BoolArray  # a long tail requires MIN_LONG_TAIL_ESS


@dataclass(frozen=True, eq=False)
class PosteriorSample:
    """The draws of an MCMC run, with their diagnostics and the sampler's settings."""

    masks: DiagnosticMasks
    # (chains, draws, parameters other than random effects), on the scale of their priors
    global_parameters: FloatArray
    values: FloatArray  # (chains, draws, quantities)
    auxiliary_arrays: dict[str, NDArray[Any]]  # (chains, draws, ...)
    sampler_statistics: dict[str, NDArray[Any]]  # (chains, iterations), under ArviZ's names
    thinning_interval: int  # iterations per retained draw
    convergence: ConvergenceDiagnostics
    warmup_iteration_count: int
    target_accept: float
    adaptation_count: int
    is_warm_started: bool

    @property
    def iteration_count(self) -> int:
        return int(self.sampler_statistics["lp"].shape[1])

    @property
    def divergence_count(self) -> int:
        return int(self.sampler_statistics["diverging"].sum())

    @cached_property
    def diagnosed_mask(self) -> BoolArray:
        return ~(self.masks.may_be_constant & (np.ptp(self.values, axis=(0, 1)) == 0))

    @property
    def converged_mask(self) -> BoolArray:
        convergence = self.convergence
        has_sufficient_ess = (convergence.ess_bulk >= MIN_ESS) & (convergence.ess_tail >= MIN_ESS)
        return ~self.diagnosed_mask | (convergence.rhat <= MAX_RHAT) & has_sufficient_ess

    @property
    def bulk_ess_per_iteration(self) -> float:
        return float(
            self.convergence.ess_bulk[self.diagnosed_mask].min() / self.sampler_statistics["lp"].size
        )

    @property
    def tail_ess_per_iteration(self) -> float:
        return float(
            self.convergence.ess_tail[self.diagnosed_mask].min() / self.sampler_statistics["lp"].size
        )

    @property
    def is_usable(self) -> bool:
        return bool(self.converged_mask.all()) and not self.divergence_count

    @cached_property
    def long_tail_mask(self) -> BoolArray:
        """Checked quantities with a draw over LONG_TAIL_THRESHOLD interquartile ranges from the median."""
        mask = self.masks.has_tail_check.copy()
        minimum, first_quartile, median, third_quartile, maximum = np.quantile(
            self.values[..., mask], np.linspace(0, 1, 5), axis=(0, 1)
        )
        mask[mask] = np.maximum(maximum - median, median - minimum) > LONG_TAIL_THRESHOLD * (
            third_quartile - first_quartile
        )
        return mask

    @property
    def is_converged(self) -> bool:
        """Also require MIN_LONG_TAIL_ESS: a short run can pass every diagnostic yet miss a long tail."""
        return self.is_usable and bool(
            (self.convergence.ess_tail[self.long_tail_mask] >= MIN_LONG_TAIL_ESS).all()
        )
