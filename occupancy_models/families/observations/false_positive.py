"""Detection with false positives, without and with confirmations."""

from collections.abc import Sequence
from typing import override

import numpy as np
from scipy.special import logit

from occupancy_models.array_backend import Array, ArrayBackend, expit
from occupancy_models.arrays import FloatArray
from occupancy_models.families.observation_data import DETECTIONS, ObservationData, PredictorValues, Responses
from occupancy_models.families.observations.base import (
    ObservationKind,
    ObservationModel,
    SuccessProbabilityFunction,
    compute_detection_log_likelihood,
    compute_log_multinomial_coefficient,
    sample_binomial,
)

# The response that counts the detections known to be true.
CONFIRMED = "confirmed"
# The predictors of the success probability at unoccupied and at occupied sites.
_SUCCESS_PREDICTORS = ("false_positive", "detection")


class FalsePositiveModel(ObservationModel[Sequence[Array]]):
    """Any detection may be false (Royle and Link 2006)."""

    kind = ObservationKind.FALSE_POSITIVES
    allows_false_positives = True
    has_certain_detections = False

    @override
    def compute_likelihood(
        self, backend: ArrayBackend, predictors: PredictorValues, observations: ObservationData
    ) -> Sequence[Array]:
        return [
            compute_detection_log_likelihood(backend, observations, predictors[name])
            for name in _SUCCESS_PREDICTORS
        ]

    @override
    def build_success_probability(self, predictors: PredictorValues) -> SuccessProbabilityFunction:
        if_absent, if_present = (expit(predictors[name]) for name in _SUCCESS_PREDICTORS)
        return lambda state: np.where(state, if_present, if_absent)

    @override
    def count_certain_detections(self, responses: Responses) -> Array:
        return np.zeros_like(responses[DETECTIONS])


class ConfirmedDetectionModel(FalsePositiveModel):
    """Only a true detection can be confirmed, with probability `expit(confirmation)` (Miller et al. 2011)."""

    response_names = (DETECTIONS, CONFIRMED)
    has_certain_detections = True

    @override
    def compute_likelihood(
        self, backend: ArrayBackend, predictors: PredictorValues, observations: ObservationData
    ) -> Sequence[Array]:
        if_absent, if_present = super().compute_likelihood(backend, predictors, observations)
        detections, confirmed = observations.responses[DETECTIONS], observations.responses[CONFIRMED]
        confirmation_log_likelihood = observations.sum_by_state(
            backend.compute_bernoulli_log_likelihood(
                observations.align_predictor(predictors["confirmation"]), confirmed, detections
            )
        )
        is_confirmed = observations.detected & (observations.sum_by_state(confirmed) > 0)
        return backend.xp.where(
            is_confirmed, -backend.xp.inf, if_absent
        ), if_present + confirmation_log_likelihood

    @override
    def compute_log_normalising_constant(self, responses: Responses, trials: Array) -> FloatArray:
        detections, confirmed = responses[DETECTIONS], responses[CONFIRMED]
        return compute_log_multinomial_coefficient(
            trials, (trials - detections, detections - confirmed, confirmed)
        )

    @override
    def sample_responses(
        self,
        predictors: PredictorValues,
        observations: ObservationData,
        states: Array,
        success_probability: FloatArray,
        rng: np.random.Generator,
    ) -> Responses:
        detections = sample_binomial(observations.trials, success_probability, rng)
        confirmation_probability = observations.broadcast_states(states) * expit(predictors["confirmation"])
        return {DETECTIONS: detections, CONFIRMED: sample_binomial(detections, confirmation_probability, rng)}

    @override
    def enumerate_responses(self, trial_count: int) -> Responses:
        detections, confirmed = np.array(np.tril_indices(trial_count + 1), np.float64)
        return {DETECTIONS: detections, CONFIRMED: confirmed}

    @override
    def count_certain_detections(self, responses: Responses) -> Array:
        return responses[CONFIRMED]

    @override
    def estimate_initial_intercepts(self, responses: Responses) -> dict[str, float]:
        return {"confirmation": logit((responses[CONFIRMED].sum() + 1) / (responses[DETECTIONS].sum() + 2))}
