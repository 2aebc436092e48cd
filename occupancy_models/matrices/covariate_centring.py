"""Centres a model matrix at the means of its covariates."""

from itertools import combinations_with_replacement

import numpy as np

from occupancy_models.arrays import FloatArray, compute_root_mean_square
from occupancy_models.matrices.model_matrix import ModelMatrix

# More lower-order columns than this are the indicators of a factor, whose products are redundant.
MAX_PRODUCT_COLUMN_COUNT = 10


def compute_centring_matrix(matrix: ModelMatrix) -> FloatArray:
    """Return a unit upper triangular U such that `matrix.values @ U` is the matrix of centred covariates.

    U subtracts the mean from a linear column, the tangent at the mean year from `I(year^2)`, and the tangent
    plane from `a:b`. A regression on the products of the lower-order columns finds the tangent exactly.
    Independent random effects on the centred columns are the same model for `year` as for `year - 2014`, and
    are the conventional model for `scale(x)` and its square.
    """
    values, centring = matrix.values, np.eye(len(matrix.column_names))
    for index in range(1, len(centring) if matrix.has_intercept else 0):
        lower_order_indices = [
            other_index
            for other_index in range(index)
            if matrix.column_terms[other_index] != matrix.column_terms[index]
            and matrix.column_covariates[other_index] <= matrix.column_covariates[index]
        ]
        tangent = values @ centring[:, lower_order_indices]
        scales = compute_root_mean_square(tangent)
        regressors = np.column_stack([tangent / scales, *_compute_independent_products(tangent / scales)])
        weights = np.linalg.lstsq(regressors, values[:, index], rcond=1e-9)[0][: len(lower_order_indices)]
        centring[:, index] -= centring[:, lower_order_indices] @ (weights / scales)
    return centring


def _compute_independent_products(columns: FloatArray) -> list[FloatArray]:
    """Return the pairwise products of `columns` that lie outside the span of `columns`."""
    if not 1 < columns.shape[1] <= MAX_PRODUCT_COLUMN_COUNT:
        return []
    products = np.column_stack(
        [left * right for left, right in combinations_with_replacement(columns.T[1:], 2)]
    )
    residuals = products - columns @ np.linalg.lstsq(columns, products, rcond=1e-9)[0]
    return list(products.T[compute_root_mean_square(residuals) > 1e-6])
