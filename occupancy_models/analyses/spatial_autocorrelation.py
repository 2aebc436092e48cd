"""Moran's I: spatial autocorrelation of the site residuals."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from occupancy_models.analyses.discrepancy_statistics import DiscrepancyStatistic, ExpectedDetections
from occupancy_models.analyses.model_evaluation import DenseObservations
from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.matrices.hsgp_basis import HsgpBasis
from occupancy_models.matrices.map_projection import MapProjection, infer_coordinate_columns
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.spec.formula_parser import FormulaError

NEIGHBOUR_COUNT = 8
COORDINATES_FIELD = "coordinates"


def find_coordinate_names(fitted_model: FittedModel) -> list[str] | None:
    """Return the coordinates of the fit's spatial field, or two site covariates named like coordinates."""
    if spatial_field := _find_spatial_field(fitted_model):
        return spatial_field[0]
    covariates = fitted_model.survey.covariates
    return infer_coordinate_columns(
        [
            covariate.name
            for covariate in covariates
            if (covariate.level, covariate.type) == ("site", "number")
        ]
    )


def build_morans_i_statistic(
    fitted_model: FittedModel, survey_site_indices: IntArray, coordinate_names: Sequence[str] | None
) -> DiscrepancyStatistic:
    """Build Moran's I of the per-trial detection residuals, with equal nearest-neighbour weights."""
    # Imported lazily, because it would slow API start-up.
    from scipy.spatial import KDTree

    coordinate_names = coordinate_names or find_coordinate_names(fitted_model)
    if coordinate_names is None:
        message = "Set coordinates to the two columns that hold the site coordinates."
        raise InputError(ErrorDetail(field=COORDINATES_FIELD, message=message))
    site_count = len(survey_site_indices)
    if site_count <= 2 * NEIGHBOUR_COUNT:
        message = f"statistic=morans_i requires more than {2 * NEIGHBOUR_COUNT} sites, not {site_count}."
        raise InputError(ErrorDetail(field="statistic", message=message))
    points = np.column_stack(
        [_read_coordinate(fitted_model, name, survey_site_indices) for name in coordinate_names]
    )
    spatial_field = _find_spatial_field(fitted_model)
    try:
        projection = (
            spatial_field[1].plane
            if spatial_field and spatial_field[0] == coordinate_names
            else MapProjection.from_points(coordinate_names, points, None)
        )
    except FormulaError:
        # The test is valid for any neighbour graph, so treating degrees as planar only reduces its power.
        projection = MapProjection.from_points(coordinate_names, points, is_degrees=False)
    site_indices = np.arange(site_count)
    projected_points = projection.project_points(points)
    nearest_indices = KDTree(projected_points).query(projected_points, NEIGHBOUR_COUNT + 1)[1]
    # Where sites have identical coordinates, a site need not be the first of its nearest neighbours.
    self_last_order = np.argsort(nearest_indices == site_indices[:, None], kind="stable")
    neighbour_indices = np.take_along_axis(nearest_indices, self_last_order[:, :NEIGHBOUR_COUNT], 1)
    weights = sparse.csr_array(
        (
            np.full(neighbour_indices.size, 1 / NEIGHBOUR_COUNT),
            (site_indices.repeat(NEIGHBOUR_COUNT), neighbour_indices.ravel()),
        ),
        (site_count, site_count),
    )

    def compute_morans_i(observations: DenseObservations, expected: ExpectedDetections) -> FloatArray:
        grid = observations.grid
        state_trials = grid.sum_by_state(observations.trials)
        site_trials = grid.sum_by_site(state_trials)
        residuals = grid.sum_by_site(observations.detections - expected.by_state) / np.maximum(site_trials, 1)
        mean_residual = residuals.sum(axis=1, keepdims=True) / np.count_nonzero(site_trials)
        residuals = (residuals - mean_residual) * (site_trials > 0)
        local_moran = (
            residuals
            * (weights @ residuals.T).T
            / np.maximum(np.sum(residuals**2, axis=1, keepdims=True), 1e-300)
        )
        contributions: FloatArray = (
            np.tile(local_moran / np.maximum(site_trials, 1), len(grid.state_mask)) * state_trials
        )
        return contributions

    return compute_morans_i


def _find_spatial_field(fitted_model: FittedModel) -> tuple[list[str], HsgpBasis] | None:
    """Return the coordinate names and the basis of the fit's first Gaussian process term."""
    groups = (
        group
        for parameters in fitted_model.select_species()[0].predictor_parameters.values()
        for group in parameters.encoder.groups
    )
    return next(
        (
            (group.variable_names, group.design.basis)
            for group in groups
            if isinstance(group.design.basis, HsgpBasis)
        ),
        None,
    )


def _read_coordinate(fitted_model: FittedModel, name: str, survey_site_indices: IntArray) -> FloatArray:
    survey = fitted_model.survey
    if not survey.has_variable(name):
        raise InputError(
            ErrorDetail(
                field=COORDINATES_FIELD,
                column=name,
                message="The dataset has no such column.",
                advice=suggest_name(name, survey.variable_names),
            )
        )
    column = survey.get_site_variable(name)
    if column is None or column.labels is not None:
        message = "The column must have one number for each site."
        raise InputError(ErrorDetail(field=COORDINATES_FIELD, column=name, message=message))
    raise_if_errors(
        ErrorDetail(
            field=COORDINATES_FIELD, site=survey.sites[index], column=name, message="The value is missing."
        )
        for index in survey_site_indices[column.is_missing[survey_site_indices]]
    )
    return column.values[survey_site_indices]
