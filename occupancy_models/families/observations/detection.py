"""Imperfect detection without false positives (MacKenzie et al. 2002)."""

from collections.abc import Sequence
from typing import override

import numpy as np

from occupancy_models.array_backend import Array, ArrayBackend, expit
from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.families.observation_data import ObservationData, PredictorValues
from occupancy_models.families.observations.base import (
    ObservationKind,
    ObservationModel,
    SuccessProbabilityFunction,
    compute_detection_log_likelihood,
)


class DetectionModel(ObservationModel[Sequence[Array]]):
    """A trial succeeds with probability `expit(detection)` at an occupied site, and never otherwise."""

    kind = ObservationKind.IMPERFECT_DETECTION

    @override
    def compute_likelihood(
        self, backend: ArrayBackend, predictors: PredictorValues, observations: ObservationData
    ) -> Sequence[Array]:
        if_absent = backend.xp.where(observations.detected, -backend.xp.inf, 0.0)
        return if_absent, compute_detection_log_likelihood(backend, observations, predictors["detection"])

    @override
    def build_success_probability(self, predictors: PredictorValues) -> SuccessProbabilityFunction:
        if_present = expit(predictors["detection"])
        return lambda state: state * if_present


def build_occupancy_jacobian(
    matrices: Sequence[FloatArray], state_index: IntArray, trials: IntArray
) -> FloatArray | None:
    """Return the Jacobian of the observable probabilities at arbitrary coefficients (Rothenberg 1971).

    Repeat visits identify occupancy and detection separately, and a single visit only their product.
    The result is None if every state has repeat visits.
    """
    is_single_visit = np.bincount(state_index, trials)[state_index] == 1
    if not is_single_visit.any():
        return None
    occupancy_matrix, detection_matrix = matrices
    rng = np.random.default_rng(0)
    gradients = []
    for columns in (occupancy_matrix[state_index], detection_matrix):
        orthonormal = np.linalg.qr(columns)[0] * np.sqrt(len(columns))
        logit = orthonormal @ rng.normal(size=[columns.shape[1]]) / np.sqrt(columns.shape[1])
        gradients.append(orthonormal * (1 - np.tanh(logit / 2))[:, None])
    occupancy_gradient, detection_gradient = gradients
    return np.block(
        [
            [occupancy_gradient, detection_gradient * is_single_visit[:, None]],
            [0 * occupancy_gradient[~is_single_visit], detection_gradient[~is_single_visit]],
        ]
    )
