"""The interface of state processes. States are ordered by season, with `unit_count` states per season."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, override

import numpy as np

from occupancy_models.array_backend import Array, ArrayBackend
from occupancy_models.arrays import FloatArray
from occupancy_models.families.observation_data import PredictorValues
from occupancy_models.families.state_distribution import StateDistribution, sample_bernoulli

# Returns a presence probability unchanged, or samples a binary state with it.
StateResolver = Callable[[FloatArray], FloatArray]


class StateKind(StrEnum):
    """The process that generates a site's latent state."""

    NONE = "none"
    PRESENCE = "presence"  # binary occupancy, independent between seasons
    MARKOV = "markov"  # binary occupancy, conditional on the previous season
    ABUNDANCE = "abundance"  # Poisson abundance, independent between seasons


@dataclass(frozen=True)
class StateProcess[Likelihood](ABC):
    """The distribution of the latent states. Instances compare by value, as they key compiled executables.

    `Likelihood` is the observation model's output. For a finite set of state values, it is a sequence with
    one (..., states) log-likelihood per value.
    """

    kind: ClassVar[StateKind]  # the name that the API reports
    has_latent_state: ClassVar[bool] = True
    counts_individuals: ClassVar[bool] = False
    # Whether a state depends on the previous season's, so that a unit is a site rather than a site-season.
    spans_seasons: ClassVar[bool] = False
    relative_cost: ClassVar[int] = 1  # time and memory per visit, relative to a binary state

    @abstractmethod
    def compute_log_marginal(
        self, backend: ArrayBackend, predictors: PredictorValues, likelihood: Likelihood, unit_count: int
    ) -> Array:
        """Return the (..., units) log-likelihood of the responses, marginalised over the states."""

    @abstractmethod
    def infer_states(
        self,
        predictors: PredictorValues,
        likelihood: Likelihood | None,
        unit_count: int,
        rng: np.random.Generator | None,
    ) -> StateDistribution:
        """Return each state's distribution, conditional on `likelihood` if any. With `rng`, draw jointly."""


class BinaryStateProcess(StateProcess[Sequence[Array]]):
    """A process over absence and presence, which one probability per state describes."""

    @abstractmethod
    def _infer_presence(
        self,
        predictors: PredictorValues,
        likelihood: Sequence[FloatArray],
        unit_count: int,
        resolve_state: StateResolver,
    ) -> FloatArray:
        """Return the (draws, states) result of `resolve_state` for each conditional presence probability."""

    @override
    def infer_states(
        self,
        predictors: PredictorValues,
        likelihood: Sequence[Array] | None,
        unit_count: int,
        rng: np.random.Generator | None,
    ) -> StateDistribution:
        likelihood = likelihood or [np.zeros_like(predictors["occupancy"])] * 2
        if rng is None:
            return StateDistribution.from_presence_probability(
                self._infer_presence(predictors, likelihood, unit_count, lambda probability: probability)
            )
        states = self._infer_presence(
            predictors, likelihood, unit_count, lambda probability: sample_bernoulli(probability, rng)
        )
        return StateDistribution([states])
