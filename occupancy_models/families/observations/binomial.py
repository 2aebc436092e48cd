"""Logistic regression of the detections."""

from collections.abc import Sequence
from typing import override

from occupancy_models.array_backend import Array, ArrayBackend, expit
from occupancy_models.families.observation_data import ObservationData, PredictorValues
from occupancy_models.families.observations.base import (
    ObservationKind,
    ObservationModel,
    SuccessProbabilityFunction,
    compute_detection_log_likelihood,
)


class BinomialModel(ObservationModel[Sequence[Array]]):
    """Each trial succeeds with probability `expit(probability)`."""

    kind = ObservationKind.DIRECT

    @override
    def compute_likelihood(
        self, backend: ArrayBackend, predictors: PredictorValues, observations: ObservationData
    ) -> Sequence[Array]:
        return [compute_detection_log_likelihood(backend, observations, predictors["probability"])]

    @override
    def build_success_probability(self, predictors: PredictorValues) -> SuccessProbabilityFunction:
        probability = expit(predictors["probability"])
        return lambda state: state * probability
