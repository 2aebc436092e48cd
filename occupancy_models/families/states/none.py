"""The state process of a regression, which has no latent state."""

from collections.abc import Sequence
from typing import override

import numpy as np

from occupancy_models.array_backend import Array, ArrayBackend
from occupancy_models.families.observation_data import PredictorValues
from occupancy_models.families.state_distribution import StateDistribution
from occupancy_models.families.states.base import StateKind, StateProcess


class NoStateProcess(StateProcess[Sequence[Array]]):
    """The state has the single value 1."""

    kind = StateKind.NONE
    has_latent_state = False

    @override
    def compute_log_marginal(
        self, backend: ArrayBackend, predictors: PredictorValues, likelihood: Sequence[Array], unit_count: int
    ) -> Array:
        return likelihood[0]

    @override
    def infer_states(
        self,
        predictors: PredictorValues,
        likelihood: Sequence[Array] | None,
        unit_count: int,
        rng: np.random.Generator | None,
    ) -> StateDistribution:
        return StateDistribution([1.0])
