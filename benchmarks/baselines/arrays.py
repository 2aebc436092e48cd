"""Converts a workload to the dense arrays that the baselines take."""

from typing import NamedTuple

import numpy as np

from occupancy_models.arrays import rank_within_groups
from occupancy_models.data.layout import Layout
from occupancy_models.data.loader import read_survey
from occupancy_models.design.model_builder import build_model
from occupancy_models.spec.request import FitRequest


class BaselineArrays(NamedTuple):
    """A state is a site-season. The first column of each model matrix is the intercept."""

    state_matrix: np.ndarray  # (states, columns)
    visit_matrix: np.ndarray  # (states, visits, columns)
    detections: np.ndarray  # (species, states, visits)
    is_surveyed: np.ndarray  # (species, states, visits)
    site_index: np.ndarray | None  # (states,), 0-based, if the model has a site random effect


def build_baseline_arrays(workload):
    survey = read_survey(workload.files, Layout(**workload.layout))
    model = build_model(survey, FitRequest(**workload.build_request()))
    state_matrix, visit_rows = (predictor.matrix.values for predictor in model.predictors)
    visit_indices = (
        model.visit_subset.site_season_index,
        rank_within_groups(model.visit_subset.site_season_index),
    )
    shape = len(state_matrix), visit_indices[1].max() + 1
    is_surveyed, detections = np.zeros((2, len(model.species), *shape), dtype=bool)
    visit_matrix = np.zeros((*shape, visit_rows.shape[1]))
    is_surveyed[:, *visit_indices], detections[:, *visit_indices], visit_matrix[visit_indices] = (
        model.trials,
        model.detections,
        visit_rows,
    )
    site_index = next((term.level_index for _, term in model.group_terms), None)
    return BaselineArrays(state_matrix, visit_matrix, detections.astype(float), is_surveyed, site_index)
