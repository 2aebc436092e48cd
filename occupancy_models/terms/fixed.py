"""Assigns priors to fixed coefficients, and reparameterises them so that the priors are independent."""

from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import BoolArray, FloatArray, compute_root_mean_square
from occupancy_models.matrices.model_matrix import ModelMatrix
from occupancy_models.spec.distributions import Distribution
from occupancy_models.spec.formula import INTERCEPT
from occupancy_models.spec.prior_resolution import PriorResolver, PriorTarget
from occupancy_models.spec.priors import DEFAULT_INTERCEPT_PRIOR, DEFAULT_SLOPE_PRIOR


@dataclass(frozen=True, eq=False)
class CoefficientTransform:
    """The original-scale coefficients are `shift + basis @ parameters`. Parameter i has `priors[i]`."""

    basis: FloatArray  # (coefficients, parameters)
    shift: FloatArray  # (coefficients,)
    priors: list[Distribution | None]  # None for a slope under variable selection

    def compute_coefficients(self, parameters: FloatArray) -> FloatArray:
        coefficients: FloatArray = self.shift + parameters @ self.basis.T
        return coefficients


def build_coefficient_transform(
    predictor_name: str,
    matrix: ModelMatrix,
    prior_resolver: PriorResolver,
    is_candidate: BoolArray,
    has_user_slab: bool,
) -> CoefficientTransform:
    """Resolve each coefficient's prior. `is_candidate` flags the columns under variable selection.

    A user-specified prior applies to the original-scale coefficient. Default priors are invariant to the
    units and origins of covariates: they apply to the slopes of the orthonormalised columns (Zellner's
    g-prior). Scaling each column separately would shrink the curvature of `elev + I(elev^2)` towards zero,
    because those columns are nearly collinear.
    """
    column_count = len(matrix.column_names)
    priors: list[Distribution | None] = [None] * column_count
    has_default_prior = np.zeros(column_count, dtype=bool)
    for index in np.flatnonzero(~is_candidate):
        name = matrix.column_names[index]
        default_prior = DEFAULT_INTERCEPT_PRIOR if name == INTERCEPT else DEFAULT_SLOPE_PRIOR
        user_prior = prior_resolver.resolve_prior(
            default_prior, PriorTarget(predictor_name, matrix.column_terms[index], name)
        )
        priors[index] = (user_prior or default_prior).distribution
        has_default_prior[index] = user_prior is None

    basis, shift = np.eye(column_count), np.zeros(column_count)
    means = matrix.values.mean(axis=0) * matrix.has_intercept
    first_slope = 1 if matrix.has_intercept else 0
    if default_slopes := [index for index in range(first_slope, column_count) if has_default_prior[index]]:
        basis[np.ix_(default_slopes, default_slopes)] = compute_orthonormalising_matrix(
            matrix.values[:, default_slopes] - means[default_slopes]
        )
    if not has_user_slab:
        # Scaled but not orthogonalised: a slope that mixed several parameters could not be zeroed separately.
        basis[is_candidate, is_candidate] = 1 / compute_root_mean_square(
            matrix.values[:, is_candidate] - means[is_candidate]
        )
    if matrix.has_intercept and has_default_prior[0]:
        basis[0, 1:] = -means[1:] @ basis[1:, 1:]
        shift[0] = -matrix.offset.mean()
    return CoefficientTransform(basis, shift, priors)


def compute_orthonormalising_matrix(columns: FloatArray) -> FloatArray:
    """Return an upper triangular B such that `columns @ B` has orthogonal columns of unit mean square."""
    r_factor = np.linalg.qr(columns, mode="r")
    r_factor *= np.sign(np.diag(r_factor))[:, None] / np.sqrt(len(columns))
    inverse: FloatArray = np.linalg.inv(r_factor)
    return inverse
