"""P-splines: cubic B-splines with a second-difference penalty (Eilers and Marx 1996).

In the mixed-model representation used here, the linear component is an ordinary fixed slope, and the
non-linear component has independent weights with an estimated standard deviation.
"""

from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field

from occupancy_models.arrays import FloatArray
from occupancy_models.matrices.dense_basis import DenseBasis
from occupancy_models.matrices.stateful_transforms import evaluate_bspline_basis
from occupancy_models.spec.formula_parser import FormulaError

SPLINE_DEGREE = 3
DEFAULT_SPLINE_COUNT, MIN_SPLINE_COUNT = 12, SPLINE_DEGREE + 1


class PSplineBasis(BaseModel):
    """The basis of the non-linear component of a smooth term."""

    kind: Literal["smooth"] = "smooth"
    knots: list[float]
    mixing: list[list[float]] = Field(
        description="The matrix that maps the B-splines to the basis functions."
    )

    @classmethod
    def from_values(cls, term_name: str, values: FloatArray, max_spline_count: int) -> Self:
        """Build the basis, scaled so that standard normal weights give unit mean square over `values`."""
        distinct_count = len(np.unique(values))
        if distinct_count < MIN_SPLINE_COUNT or max_spline_count < MIN_SPLINE_COUNT:
            raise FormulaError(
                f"{term_name} has k={max_spline_count} and {distinct_count} distinct values, but both must "
                f"be at least {MIN_SPLINE_COUNT}. Use a linear term or a factor."
            )
        spline_count = min(max_spline_count, distinct_count)
        unit_knots = np.arange(-SPLINE_DEGREE, spline_count + 1) / (spline_count - SPLINE_DEGREE)
        knots = (values.min() + np.ptp(values) * unit_knots).tolist()
        splines = evaluate_bspline_basis(values, knots, SPLINE_DEGREE)
        null_space = np.vander(np.arange(spline_count), 2)
        basis_matrix = np.linalg.pinv(np.diff(np.eye(spline_count), 2, axis=0))
        # Basis functions orthogonal to the intercept, the slope and each other make sampling more efficient.
        basis_matrix -= null_space @ np.linalg.lstsq(splines @ null_space, splines @ basis_matrix)[0]
        _, singular_values, right_vectors = np.linalg.svd(np.linalg.qr(splines @ basis_matrix, mode="r"))
        right_vectors *= np.sign(right_vectors.sum(axis=1, keepdims=True) + 1e-9)
        basis_matrix = basis_matrix @ right_vectors.T * np.sqrt(len(values)) / np.linalg.norm(singular_values)
        return cls(knots=knots, mixing=basis_matrix.tolist())

    @property
    def basis_size(self) -> int:
        return len(self.mixing[0])

    def evaluate_basis(self, points: FloatArray) -> FloatArray:
        """Map (rows, 1) points to (rows, basis_size). Only the linear component is extrapolated."""
        values = points[:, 0].clip(self.knots[SPLINE_DEGREE], self.knots[-SPLINE_DEGREE - 1])
        return np.asarray(evaluate_bspline_basis(values, self.knots, SPLINE_DEGREE) @ self.mixing)

    def build_operator(self, points: FloatArray) -> DenseBasis:
        return DenseBasis(self.evaluate_basis(points).T)

    def compute_new_level_scale(self, points: FloatArray) -> FloatArray:
        return np.zeros(len(points))
