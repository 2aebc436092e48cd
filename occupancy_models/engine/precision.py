"""Decides whether the sampler may compute a model's per-visit terms in single precision."""

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.design.model import PreparedModel
from occupancy_models.engine.chunking import LikelihoodData
from occupancy_models.families.observation_data import DETECTIONS

# Up to this norm, single precision adds noise of at most about 0.01 to the log density.
MAX_TRIAL_COUNT_NORM = 100_000
# In median absolute deviations. An outlier shifts the mean, so centring loses the other values' precision.
MAX_OUTLIER_RATIO = 10_000
MEDIAN_SAMPLE_SIZE = 2000


def is_float32_safe(model: PreparedModel, data: LikelihoodData) -> bool:
    return _compute_trial_count_norm(data) <= MAX_TRIAL_COUNT_NORM and not any(
        _has_outlier(column) for matrix in model.transformed_matrices for column in matrix.T
    )


def _compute_trial_count_norm(data: LikelihoodData) -> float:
    """Rounding errors add in quadrature, and each is proportional to its unit's weighted trial count."""
    trials, row_state_index = np.asarray(data.observations.trials), data.observations.row_state_index
    response_shape = data.observations.responses[DETECTIONS].shape
    row_trials = np.broadcast_to(trials, response_shape).sum(axis=-2).reshape(-1, trials.shape[-1])
    state_index = np.arange(row_trials.shape[1]) if row_state_index is None else row_state_index
    unit_index = state_index % len(data.unit_weights)
    return float(
        np.linalg.norm(
            [
                np.bincount(unit_index, species_trials, len(data.unit_weights)) * data.unit_weights
                for species_trials in row_trials
            ]
        )
    )


def _has_outlier(column: FloatArray) -> bool:
    deviations = np.abs(column - np.median(column[:: 1 + len(column) // MEDIAN_SAMPLE_SIZE]))
    nonzero = deviations[deviations > 0]
    median_deviation = np.median(nonzero[:: 1 + len(nonzero) // MEDIAN_SAMPLE_SIZE]) if len(nonzero) else 0
    return bool(deviations.max() > MAX_OUTLIER_RATIO * median_deviation)
