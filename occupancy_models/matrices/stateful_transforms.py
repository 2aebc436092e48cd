"""R's scale(), poly() and bs(). Each is fitted once, and its parameters are then applied to any values."""

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.matrices.function_arguments import ArgumentError

TransformParameters = dict[str, list[float]]


def fit_scaling(values: FloatArray, center: bool | float, scale: bool | float) -> TransformParameters:
    """`center` and `scale` are each True (estimate it), False (omit it) or a fixed number."""
    shift = float(values.mean()) * center if isinstance(center, bool) else center
    if scale is True:
        if len(values) < 2 or (np.ptp(values) == 0 and (center is True or values[0] == shift)):
            raise ArgumentError("its argument has the same value in every row of the fit")
        scale = float(np.sqrt(np.sum((values - shift) ** 2) / (len(values) - 1)))
    return {"center": [shift], "scale": [1.0 if scale is False else scale]}


def apply_scaling(values: FloatArray, parameters: TransformParameters) -> FloatArray:
    return (values - parameters["center"][0]) / parameters["scale"][0]


def fit_polynomial_basis(values: FloatArray, degree: int) -> TransformParameters:
    """Fit the three-term recurrence of polynomials orthonormal over `values` (Stieltjes procedure)."""
    if len(np.unique(values)) <= degree:
        raise ArgumentError(f"degree={degree} requires more than {degree} distinct values")
    previous, current = np.zeros_like(values), np.full_like(values, len(values) ** -0.5)
    shifts, norms = [], [len(values) ** 0.5]
    for _ in range(degree):
        shifts.append(float(values @ current**2))
        unnormalised = (values - shifts[-1]) * current - norms[-1] * previous
        norms.append(float(np.linalg.norm(unnormalised)))
        previous, current = current, unnormalised / norms[-1]
    return {"shifts": shifts, "norms": norms}


def apply_polynomial_basis(values: FloatArray, parameters: TransformParameters) -> FloatArray:
    norms = parameters["norms"]
    columns = [np.zeros_like(values), np.full_like(values, 1 / norms[0])]
    for shift, norm, next_norm in zip(parameters["shifts"], norms, norms[1:], strict=False):
        columns.append(((values - shift) * columns[-1] - norm * columns[-2]) / next_norm)
    return np.column_stack(columns[2:])


def fit_spline_basis(
    values: FloatArray, df: int | None, knots: list[float] | None, degree: int
) -> TransformParameters:
    """Put the boundary knots at the range of `values`. The interior `knots` default to quantiles."""
    if knots is None:
        if df is not None and df < degree:
            raise ArgumentError(f"df={df} must be at least degree={degree}")
        knots = list(np.quantile(values, np.linspace(0, 1, (df or degree) - degree + 2)[1:-1]))
    lower, upper = float(values.min()), float(values.max())
    if lower == upper or not all(lower < knot < upper for knot in knots):
        raise ArgumentError(f"the knots must lie strictly between {lower:g} and {upper:g}; use fewer knots")
    return {"knots": [lower] * (degree + 1) + sorted(map(float, knots)) + [upper] * (degree + 1)}


def apply_spline_basis(values: FloatArray, parameters: TransformParameters, degree: int) -> FloatArray:
    # The first basis function is dropped, because the full basis is collinear with the intercept.
    return evaluate_bspline_basis(values, parameters["knots"], degree)[:, 1:]


def evaluate_bspline_basis(values: FloatArray, knots: list[float], degree: int) -> FloatArray:
    """Return the (rows, len(knots) - degree - 1) B-spline basis at `values`."""
    # Imported lazily because it would add a third of a second to API start-up.
    from scipy.interpolate import BSpline

    basis: FloatArray = BSpline(knots, np.eye(len(knots) - degree - 1), degree)(values)
    return basis
