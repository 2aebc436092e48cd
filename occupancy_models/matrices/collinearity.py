"""Rejects a model matrix with constant or linearly dependent columns."""

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.errors import format_list
from occupancy_models.matrices.model_matrix import ModelMatrix
from occupancy_models.spec.formula_parser import FormulaError

# A column is linearly dependent if less than this fraction of its norm lies outside the others' span.
RANK_TOLERANCE = 1e-9
# A relative difference below this is rounding error.
ROUNDING_TOLERANCE = 1e-13
MAX_ABSOLUTE_VALUE = 1e100


def check_full_column_rank(matrix: ModelMatrix) -> None:
    """Raise FormulaError if `matrix` is rank deficient or has values too large to compute with."""
    # Column-major order, because every step below reads whole columns.
    values, names = np.asfortranarray(matrix.values), matrix.column_names
    magnitudes = np.abs(values).max(axis=0)
    if not (np.append(magnitudes, np.abs(matrix.offset).max()) < MAX_ABSOLUTE_VALUE).all():
        raise FormulaError(
            f"The formula produces values above {MAX_ABSOLUTE_VALUE:g}. Rescale the covariates."
        )
    if matrix.has_intercept:
        values, names, magnitudes = values[:, 1:] - values[:, 1:].mean(axis=0), names[1:], magnitudes[1:]
    if len(matrix.column_names) > len(values):
        raise FormulaError(
            f"The formula has {len(matrix.column_names)} coefficients, but only {len(values)} rows to fit."
        )
    for name, max_deviation, magnitude in zip(names, np.abs(values).max(axis=0), magnitudes, strict=True):
        if max_deviation <= max(ROUNDING_TOLERANCE * magnitude, 1 / MAX_ABSOLUTE_VALUE):
            raise FormulaError(f"The column {name} is constant over the rows of the fit. Remove the term.")
    if dependent_indices := find_first_linear_dependency(values):
        *preceding_names, dependent_name = (names[index] for index in dependent_indices)
        raise FormulaError(
            f"The column {dependent_name} is collinear with {format_list(preceding_names)}, so their "
            "coefficients are not identifiable. Remove one of the terms."
        )


def find_first_linear_dependency(columns: FloatArray) -> list[int]:
    """Find the first column that is a linear combination of preceding columns.

    Return the indices of those preceding columns followed by its own, or [] at full column rank.
    """
    column_count = columns.shape[1]
    r_factor = np.zeros((column_count, column_count))
    r_factor[: len(columns)] = np.linalg.qr(columns / np.linalg.norm(columns, axis=0), mode="r")
    for index in np.flatnonzero(np.abs(np.diag(r_factor)) < RANK_TOLERANCE)[:1]:
        weights = np.linalg.solve(r_factor[:index, :index], r_factor[:index, index])
        return [*np.flatnonzero(np.abs(weights) > 1e-6).tolist(), int(index)]
    return []
