"""Binary occupancy, independent between seasons (MacKenzie et al. 2002)."""

from collections.abc import Sequence
from typing import override

from occupancy_models.array_backend import Array, ArrayBackend, expit
from occupancy_models.arrays import FloatArray
from occupancy_models.families.observation_data import PredictorValues
from occupancy_models.families.states.base import BinaryStateProcess, StateKind, StateResolver


class BernoulliProcess(BinaryStateProcess):
    """A site is occupied with probability `expit(occupancy)`."""

    kind = StateKind.PRESENCE

    @override
    def compute_log_marginal(
        self, backend: ArrayBackend, predictors: PredictorValues, likelihood: Sequence[Array], unit_count: int
    ) -> Array:
        logit = predictors["occupancy"]
        absent, present = backend.compute_log_weights(logit)
        if_absent, if_present = likelihood
        return backend.logaddexp(absent + if_absent, present + if_present) - backend.compute_log_normaliser(
            logit
        )

    @override
    def _infer_presence(
        self,
        predictors: PredictorValues,
        likelihood: Sequence[FloatArray],
        unit_count: int,
        resolve_state: StateResolver,
    ) -> FloatArray:
        if_absent, if_present = likelihood
        return resolve_state(expit(predictors["occupancy"] + if_present - if_absent))
