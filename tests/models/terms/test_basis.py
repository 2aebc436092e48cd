"""The bases of smooth terms and spatial fields, and their validation, without fitting."""

import re

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import cdist, pdist

from occupancy_models.errors import InputError
from occupancy_models.matrices.hsgp_basis import HsgpBasis
from occupancy_models.matrices.map_projection import MapProjection
from occupancy_models.matrices.pspline_basis import PSplineBasis
from tests.support.surveys import build_test_model, read_test_survey

RNG = np.random.default_rng(0)
UNIT_SQUARE_POINTS = RNG.uniform(size=(60, 2))


def build_site_survey(**sites):
    histories = (np.random.default_rng(1).random((60, 3)) < 0.4).astype(int).tolist()
    return read_test_survey(
        histories=histories, sites={name: np.asarray(values).tolist() for name, values in sites.items()}
    )


def build_field_basis(formula, **sites):
    return build_test_model(build_site_survey(**sites), formula).group_terms[0][1].design.basis


@pytest.mark.parametrize("range_ratio", [1, 2, 3])
def test_hsgp_basis_approximates_matern_covariance(range_ratio):
    points = UNIT_SQUARE_POINTS * [5000, 2000] + [280_000, 4_860_000]
    basis = HsgpBasis.from_points(MapProjection.from_points("xy", points, None), points, 0.15, 5000)
    spatial_range = range_ratio * basis.resolution
    covariance_factor = basis.evaluate_basis(points) * basis.compute_spectral_density(
        points
    ).compute_weight_scales(spatial_range)
    scaled_distances = 4.744 * cdist(points, points) / spatial_range
    assert (
        np.abs(
            covariance_factor @ covariance_factor.T - (1 + scaled_distances) * np.exp(-scaled_distances)
        ).max()
        < 0.11
    )
    weights = RNG.normal(size=(2, basis.basis_size))
    np.testing.assert_allclose(
        basis.build_operator(points).evaluate(weights), weights @ basis.evaluate_basis(points).T, atol=1e-10
    )


@pytest.mark.parametrize("corner", [(10, 68), (178.5, -45), (-100, 0)])
def test_projection_converts_degrees_to_km_in_either_order_and_across_antimeridian(corner):
    longitude, latitude = (UNIT_SQUARE_POINTS * 3 + corner).T
    longitude = (longitude + 180) % 360 - 180
    longitude_radians, latitude_radians = np.radians([longitude, latitude])
    chords = pdist(
        np.column_stack(
            [
                np.cos(latitude_radians) * np.cos(longitude_radians),
                np.cos(latitude_radians) * np.sin(longitude_radians),
                np.sin(latitude_radians),
            ]
        )
    )
    for formula, sites in [
        ("~ gp(Longitude, Latitude)", {"Longitude": longitude, "Latitude": latitude}),
        ("~ gp(lat_dd, lon_dd)", {"lat_dd": latitude, "lon_dd": longitude}),
        ("~ gp(x, y, degrees = TRUE)", {"x": longitude, "y": latitude}),
    ]:
        projected = build_field_basis(formula, **sites).plane.project_points(
            np.column_stack(list(sites.values()))
        )
        np.testing.assert_allclose(pdist(projected), 2 * 6371 * np.arcsin(chords / 2), rtol=1e-3)


def test_planar_coordinates_ignore_geographic_names_and_units_only_scale_resolution():
    metre_basis = build_field_basis(
        "~ gp(lon, lat)", lon=UNIT_SQUARE_POINTS[:, 0] * 1e4 + 5e5, lat=UNIT_SQUARE_POINTS[:, 1] * 1e4 + 5e6
    )
    unit_basis = build_field_basis("~ gp(x, y)", x=UNIT_SQUARE_POINTS[:, 0], y=UNIT_SQUARE_POINTS[:, 1])
    assert (metre_basis.counts, metre_basis.resolution) == (
        unit_basis.counts,
        pytest.approx(1e4 * unit_basis.resolution),
    )


def test_spline_basis_is_orthogonal_to_linear_component_and_extrapolates_linearly():
    values = RNG.exponential(size=(500, 1))
    basis = PSplineBasis.from_values("s", values[:, 0], 12)
    basis_matrix = basis.evaluate_basis(values)
    np.testing.assert_allclose(np.vander(values[:, 0], 2).T @ basis_matrix, 0, atol=1e-7)
    assert np.mean(np.sum(basis_matrix**2, axis=1)) == pytest.approx(1)
    np.testing.assert_allclose(
        basis.evaluate_basis(values.max(keepdims=True) + 5), basis_matrix[[values.argmax()]]
    )


@pytest.mark.parametrize(
    ("formula", "expected_message"),
    [
        ("~ gp(a, b)", "degrees = TRUE"),
        ("~ gp(lon, lat)", "missing minus sign"),
        ("~ gp(b, wide, degrees = TRUE)", "latitude between -90 and 90"),
        ("~ gp(utm, y)", "A site at 0, "),
        ("~ gp(lon_km, a)", "degrees = TRUE"),
        ("~ gp(x)", "two coordinates"),
        ("~ gp(scale(x), scale(y))", "change distances"),
        ("~ gp(discrete, binary)", "at least 10 distinct locations"),
        ("~ gp(x, kind)", "contains text"),
        ("~ x:gp(x, y)", "only be added"),
        ("~ I(2 * s(x))", "must be a separate term"),
        ("~ (s(x) | kind)", "cannot contain"),
        ("~ s(x, y)", "gp(x, y)"),
        ("~ s(discrete)", "at least 4"),
        ("~ x + s(x)", "collinear"),
    ],
)
def test_invalid_basis_terms_are_rejected(formula, expected_message):
    x, y = UNIT_SQUARE_POINTS.T
    discrete = np.arange(60) % 3
    longitude_with_sign_error = np.append(-100 - x[1:], 100)
    sites = {
        "x": x,
        "y": y,
        "a": 8 + x,
        "b": 46 + y,
        "lon": longitude_with_sign_error,
        "lat": 40 + y,
        "wide": 200 * x,
    }
    sites |= {"utm": np.append(0, 5e5 + 5e3 * x[1:]), "lon_km": 20 + 60 * x}
    sites |= {
        "discrete": discrete,
        "binary": discrete // 2,
        "kind": np.array(["bog", "fen", "wood"])[discrete],
    }
    with pytest.raises((InputError, ValidationError), match=re.escape(expected_message)):
        build_test_model(build_site_survey(**sites), formula)
