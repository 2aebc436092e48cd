"""Copies the data of a prepared model into the padded arrays of a shape bucket."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.linalg import qr

from occupancy_models.arrays import FloatArray, IntArray, rank_within_groups
from occupancy_models.design.hessian_structure import find_unit_levels
from occupancy_models.design.model import PreparedModel
from occupancy_models.engine.aggregation import AggregatedObservations, aggregate_observations
from occupancy_models.engine.chunking import LikelihoodData
from occupancy_models.engine.log_posterior import ModelData
from occupancy_models.engine.padded_observations import PaddedObservations
from occupancy_models.engine.prior_density import PriorArrays
from occupancy_models.engine.random_effects import ScaleTransform
from occupancy_models.engine.shape_buckets import (
    COMMON_FAMILIES,
    MIN_SPECIES_COUNT_FOR_CUSTOM_BUCKET,
    ShapeBucket,
    count_rows_by_state,
    select_bucket,
)
from occupancy_models.engine.term_arrays import GroupTermArrays, SpeciesTermArrays
from occupancy_models.families.observation_data import DETECTIONS
from occupancy_models.families.registry import Family
from occupancy_models.terms.base import PreparedTerm
from occupancy_models.terms.evaluation import TermArrays
from occupancy_models.terms.random_effects import RandomEffects


def select_common_bucket(models: Sequence[PreparedModel]) -> ShapeBucket:
    """Selects one bucket that is large enough for all `models`, so that they share executables."""
    return _select_bucket_for_models(models, [aggregate_observations(model) for model in models])


def _select_bucket_for_models(
    models: Sequence[PreparedModel], observation_sets: Sequence[AggregatedObservations]
) -> ShapeBucket:
    column_counts = [
        [
            len(predictor.matrix.column_names) + bool(offset.any())
            for predictor, offset in zip(model.predictors, model.offsets, strict=True)
        ]
        for model in models
    ]
    max_column_counts = np.max(column_counts, axis=0).tolist()
    is_common = (
        models[0].family in COMMON_FAMILIES
        and not models[0].random_effects
        and len(models) < MIN_SPECIES_COUNT_FOR_CUSTOM_BUCKET
    )
    return select_bucket(
        [observations.counts_by_state for observations in observation_sets],
        max_column_counts,
        is_common=is_common,
    )


def pad_model_data(
    model: PreparedModel, bucket: ShapeBucket | None = None, independent_group_index: int | None = None
) -> tuple[ModelData, IntArray]:
    """Returns the data, with flat priors, and the index of each model column among the padded columns."""
    aggregated = aggregate_observations(model)
    bucket = bucket or _select_bucket_for_models([model], [aggregated])
    species_term = model.species_term
    data: Any = allocate_model_data(model.family, bucket)
    observations, observation_indices = _pad_observations(
        aggregated, bucket, species_term.random_effects.species_count if species_term else None
    )
    data.likelihood_data.unit_weights[: len(aggregated.representative_units)] = aggregated.unit_weights

    group_terms, contrasts, column_offsets = [], [], np.cumsum([0, *bucket.column_counts])
    for index, (predictor, design_matrix) in enumerate(
        zip(model.predictors, data.likelihood_data.design_matrices, strict=True)
    ):
        destination, source = (
            (observation_indices, aggregated.visit_index)
            if predictor.is_visit_level
            else _map_state_rows(predictor.state_index, aggregated, bucket)
        )
        matrix = _build_matrix_with_offset(model, index)
        orthogonal, triangular = qr(matrix[source], mode="economic", overwrite_a=True, check_finite=False)
        design_matrix[: len(triangular), destination] = orthogonal.T
        rotation_block = data.rotation[column_offsets[index] :, column_offsets[index] :]
        rotation_block[: matrix.shape[1], : len(triangular)] = triangular.T
        column_means = np.pad(matrix.mean(axis=0), (0, len(design_matrix) - matrix.shape[1]))
        contrasts.append(model.family.get_ordering_sign(predictor.name) * column_means)
        group_terms.append(
            tuple(
                _pad_group_term(term, matrix, design_matrix.shape, destination, source)
                for term in predictor.group_terms
            )
        )
    column_indices = np.concatenate(
        [
            start + np.arange(len(predictor.matrix.column_names))
            for start, predictor in zip(column_offsets, model.predictors, strict=False)
        ]
    )
    data = data._replace(
        likelihood_data=data.likelihood_data._replace(observations=observations),
        ordering_contrast=np.concatenate(contrasts) if model.family.has_ordering_constraint else None,
    )
    if not model.random_effects:
        return data, column_indices

    if (
        independent_group_index is not None
        and (unit_levels := find_unit_levels(model)[independent_group_index]) is not None
    ):
        # A unit that the group term does not affect only adds a constant to level 0.
        level_index = np.maximum(unit_levels[aggregated.representative_units], 0)
        data = data._replace(unit_level_index=np.resize(level_index, bucket.unit_count))
    column_order = species_term.column_order if species_term else np.arange(len(column_indices))
    loading_matrix = np.zeros(
        (len(column_indices) if species_term else model.global_parameter_count, column_offsets[-1])
    )
    loading_matrix[np.arange(len(column_indices)), column_indices[column_order]] = 1
    species_arrays = species_term and SpeciesTermArrays._make(
        [
            species_term.mean_weights,
            _build_scale_transform(species_term.random_effects),
            species_term.is_undetected,
        ]
    )
    data = data._replace(
        group_terms=tuple(group_terms), species_term=species_arrays, loading_matrix=loading_matrix
    )
    return data, column_indices


def allocate_model_data(family: Family, bucket: ShapeBucket) -> ModelData:
    """Returns zero-filled NumPy arrays in the shapes of `bucket`, with flat priors."""

    def allocate_zeros(*shape: int, dtype: type = np.float64) -> Any:
        return np.zeros(shape, dtype)

    likelihood_data = LikelihoodData(
        design_matrices=tuple(
            allocate_zeros(column_count, bucket.count_predictor_values(predictor))
            for predictor, column_count in zip(family.predictors, bucket.column_counts, strict=True)
        ),
        observations=PaddedObservations(
            responses={
                name: allocate_zeros(bucket.row_width, bucket.row_count)
                for name in family.observation_model.response_names
            },
            trials=allocate_zeros(bucket.row_width, bucket.row_count),
            row_state_index=(
                allocate_zeros(bucket.indexed_row_count, dtype=np.int32) if bucket.indexed_row_count else None
            ),
            detected=allocate_zeros(bucket.state_count, dtype=bool),
        ),
        unit_weights=allocate_zeros(bucket.unit_count),
    )
    return ModelData(
        likelihood_data,
        allocate_zeros(sum(bucket.column_counts), sum(bucket.column_counts)),
        PriorArrays.from_distributions([None] * sum(bucket.column_counts)),
    )


def _pad_observations(
    aggregated: AggregatedObservations, bucket: ShapeBucket, species_count: int | None
) -> tuple[PaddedObservations, IntArray]:
    """Returns the padded observations, and the flat index of each aggregated observation in them.

    Augmented species, which follow the observed species, count as surveyed on every visit.
    """
    state_index = aggregated.step_index * bucket.unit_count + aggregated.unit_index
    row_offset, index_in_row = np.divmod(rank_within_groups(state_index), bucket.row_width)
    row_state_index = None
    if bucket.indexed_row_count:
        unpadded_index = np.repeat(
            np.arange(bucket.state_count),
            count_rows_by_state(np.bincount(state_index, minlength=bucket.state_count), bucket.row_width),
        )
        row_state_index = np.pad(
            unpadded_index, (0, bucket.indexed_row_count - len(unpadded_index)), mode="edge"
        ).astype(np.int32)
    first_row = state_index if row_state_index is None else np.searchsorted(row_state_index, state_index)
    flat_indices = index_in_row * bucket.row_count + row_offset + first_row

    detections = aggregated.responses[DETECTIONS]
    observed_count, total_count = len(detections), species_count or 1
    # A single-species model has no species axis.
    species_index = slice(None) if species_count else 0
    responses = {}
    for name, values in aggregated.responses.items():
        padded = np.zeros((total_count, bucket.row_width, bucket.row_count))
        padded.reshape(total_count, -1)[:observed_count, flat_indices] = values
        responses[name] = padded[species_index]
    trials = np.zeros((total_count if len(aggregated.trials) > 1 else 1, bucket.row_width, bucket.row_count))
    trials.reshape(len(trials), -1)[:observed_count, flat_indices] = aggregated.trials
    trials.reshape(len(trials), -1)[observed_count:, flat_indices] = aggregated.trials.max(axis=0)
    detected = np.zeros((total_count, bucket.state_count), dtype=bool)
    detected[:observed_count] = [
        np.bincount(state_index, counts, bucket.state_count) > 0 for counts in detections
    ]
    observations = PaddedObservations._make(
        [responses, trials[species_index], row_state_index, detected[species_index]]
    )
    return observations, flat_indices


def _map_state_rows(
    state_index: IntArray, aggregated: AggregatedObservations, bucket: ShapeBucket
) -> tuple[IntArray, IntArray]:
    """Returns the destination and source indices of a predictor's rows in the representative units."""
    unit_index, step_index = np.divmod(state_index, aggregated.step_count)
    rows = np.flatnonzero(np.isin(unit_index, aggregated.representative_units))
    padded_unit_index = np.searchsorted(aggregated.representative_units, unit_index[rows])
    return step_index[rows] * bucket.unit_count + padded_unit_index, rows


def _build_matrix_with_offset(model: PreparedModel, predictor_index: int) -> FloatArray:
    """Appends a non-zero offset as a column. Its coefficient is fixed at one, like those of the padding."""
    matrix, offset = model.transformed_matrices[predictor_index], model.offsets[predictor_index]
    if model.species_term:
        matrix = (
            model.predictors[predictor_index].matrix.values
            @ model.species_term.to_original_scale[predictor_index]
        )
    return np.column_stack([matrix, offset]) if offset.any() else matrix


def _pad_group_term(
    term: PreparedTerm,
    fixed_matrix: FloatArray,
    design_shape: tuple[int, int],
    destination: IntArray,
    source: IntArray,
) -> GroupTermArrays:
    column_count, _, level_count = term.random_effects.shape
    columns = np.zeros((column_count, design_shape[1]))
    level_index = np.zeros(design_shape[1], dtype=np.int32)
    columns[:, destination], level_index[destination] = term.columns[source].T, term.level_index[source]
    projection = np.zeros((design_shape[0], column_count, level_count))
    if term.has_independent_levels:
        pooled_projection = np.linalg.lstsq(term.columns, fixed_matrix)[0]
        projection[: fixed_matrix.shape[1]] = pooled_projection.T[..., None]
        # A level's first random effect is also confounded with covariates that are constant in the level.
        first_column = term.columns[:, 0]
        residuals = fixed_matrix - term.columns @ pooled_projection
        for coefficient_projection, residual in zip(projection, residuals.T, strict=False):
            coefficient_projection[0] += np.bincount(term.level_index, first_column * residual) / np.maximum(
                np.bincount(term.level_index, first_column**2), 1e-9
            )
    arrays = TermArrays(columns, level_index, term.term.build_parameter_basis(term.points))
    return GroupTermArrays._make([arrays, projection, _build_scale_transform(term.random_effects)])


def _build_scale_transform(effects: RandomEffects) -> ScaleTransform:
    return ScaleTransform._make(
        [
            *np.transpose([(column.scale_factor, column.scale_power) for column in effects.columns]),
            effects.spectral_density,
        ]
    )
