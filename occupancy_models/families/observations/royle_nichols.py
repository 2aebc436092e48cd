"""Independent detection of each individual at a site (Royle and Nichols 2003)."""

from dataclasses import dataclass
from typing import override

import numpy as np

from occupancy_models.array_backend import NUMPY_BACKEND, Array, ArrayBackend, ArrayPair
from occupancy_models.families.observation_data import DETECTIONS, ObservationData, PredictorValues
from occupancy_models.families.observations.base import (
    ObservationKind,
    ObservationModel,
    SuccessProbabilityFunction,
)
from occupancy_models.families.states.poisson import AbundanceLikelihood, clip_log_mean

NEWTON_STEP_COUNT = 8
# Far below this logit the rate would underflow, and the detection probability is already proportional to
# the odds.
MIN_LOGIT = -50.0


class RoyleNicholsModel(ObservationModel[AbundanceLikelihood]):
    """A trial succeeds if any individual is detected, each with probability `expit(detection)`."""

    kind = ObservationKind.ANY_INDIVIDUAL

    @override
    def compute_likelihood(
        self, backend: ArrayBackend, predictors: PredictorValues, observations: ObservationData
    ) -> AbundanceLikelihood:
        successes = observations.responses[DETECTIONS]
        logit = observations.align_predictor(predictors["detection"])
        rate = _compute_detection_rate(backend, logit)
        # Raising a logit to MIN_LOGIT adds the difference to the log-likelihood of each detection.
        log_scale = observations.sum_by_state(successes * backend.xp.maximum(MIN_LOGIT - logit, 0))
        non_detection_rate = observations.sum_by_state((observations.trials - successes) * rate)
        return _RoyleNicholsLikelihood(
            backend, clip_log_mean(backend, predictors), log_scale, observations, rate, non_detection_rate
        )

    @override
    def build_success_probability(self, predictors: PredictorValues) -> SuccessProbabilityFunction:
        rate = _compute_detection_rate(NUMPY_BACKEND, predictors["detection"])
        return lambda abundance: -np.expm1(-abundance * rate)


@dataclass(frozen=True, eq=False)
class _RoyleNicholsLikelihood(AbundanceLikelihood):
    """One individual goes undetected on a trial with probability `exp(-detection_rate)`."""

    observations: ObservationData
    detection_rate: Array  # per observation
    non_detection_rate: Array  # (..., states): the sum of the rates of the trials without a detection

    @override
    def compute_log_likelihood(self, abundance: Array) -> Array:
        xp, observations = self.backend.xp, self.observations
        # Computes 1 - exp(-x) through tanh(x / 2), which is faster than expm1 and whose gradient reuses it.
        half_tanh = xp.tanh(observations.broadcast_states(xp.maximum(abundance, 1) / 2) * self.detection_rate)
        log_detection = xp.log(2 * half_tanh / (1 + half_tanh))
        if_present = (
            observations.sum_by_state(observations.responses[DETECTIONS] * log_detection)
            - abundance * self.non_detection_rate
        )
        return xp.where(abundance > 0, if_present, xp.where(observations.detected, -xp.inf, 0.0))

    @override
    def find_mode(self, log_mean: Array) -> ArrayPair:
        """Approximate the conditional mode and standard deviation by Newton's method on log abundance."""
        xp, observations = self.backend.xp, self.observations
        rate = self.backend.stop_gradient(self.detection_rate)
        non_detection_rate = self.backend.stop_gradient(self.non_detection_rate)
        successes = observations.responses[DETECTIONS]
        # Start at the larger of the modes for no detections, and for rare detections among many individuals.
        rare_detection_mode = observations.sum_by_state(successes) / (
            1 + non_detection_rate + observations.sum_by_state(successes * rate) / 2
        )
        mode = xp.maximum(xp.maximum(xp.exp(log_mean - non_detection_rate), rare_detection_mode), 1)
        for _ in range(NEWTON_STEP_COUNT):
            log_non_detection = -observations.broadcast_states(mode) * rate
            conditional_rate = rate / -xp.expm1(log_non_detection)
            detection_gradients = successes * conditional_rate * xp.exp(log_non_detection)
            curvature = 1 / mode + observations.sum_by_state(detection_gradients * conditional_rate)
            gradient = (
                log_mean - non_detection_rate + observations.sum_by_state(detection_gradients) - xp.log(mode)
            )
            mode = xp.maximum(mode * xp.exp(xp.clip(gradient / (mode * curvature), -2, 2)), 1)
        return mode, curvature**-0.5


def _compute_detection_rate(backend: ArrayBackend, logit: Array) -> Array:
    return backend.xp.logaddexp(backend.xp.maximum(logit, MIN_LOGIT), 0.0)
