"""The sampler computes per-visit terms in single precision, which must not affect any result."""

import numpy as np
import pytest

from occupancy_models.design.model_builder import build_model
from occupancy_models.engine.target_builder import build_target
from occupancy_models.inference.optimisation.mode_search import compute_whitening_matrix, find_local_mode
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import build_test_model, build_test_survey, read_test_survey, simulate_test_tables

DIFFUSE_PRIORS = [{"on": kind, "prior": "cauchy(0, 1e9)"} for kind in ("intercept", "slope")]


def get_sampling_dtype(target):
    return target.sampling_target.data.likelihood_data.design_matrices[0].dtype


def compute_rounding_errors(target, positions):
    """Returns the sampler's log density minus the double-precision log density at each position."""
    return np.array(
        [
            target.sampling_target.compute_value_and_gradient(position)[0]
            - target.compute_value_and_gradient(position)[0]
            for position in positions
        ]
    )


def sample_rounding_errors(target, centre, sd):
    assert get_sampling_dtype(target) == np.float32
    positions = centre + sd * np.random.default_rng(0).normal(size=(10, target.dimension))
    return compute_rounding_errors(target, positions)


@pytest.mark.parametrize("formula", ["~ elev", "~ I(elev + 2014) + I((elev + 2014)^2)"])
def test_float32_error_is_small_across_posterior(formula):
    survey = build_test_survey(simulate_test_tables(site_count=2000, visit_count=4))
    model = build_test_model(survey, formula, "~ I(wind + 5e4)", priors=DIFFUSE_PRIORS)
    target = build_target(model, include_priors=True)
    assert get_sampling_dtype(target) == np.float32
    mode = find_local_mode(target, target.initial_position, target.initial_scale, 1e-12).position
    whitened = 3 * np.random.default_rng(0).normal(size=(50, target.dimension))
    positions = mode + whitened @ compute_whitening_matrix(target, mode).T
    assert 0 < np.ptp(compute_rounding_errors(target, positions)) < 0.002


def test_float32_retains_visit_terms_at_extreme_occupancy_logit():
    model = build_test_model(build_test_survey(simulate_test_tables()), priors=DIFFUSE_PRIORS[:1])
    target = build_target(model, include_priors=True)
    position = np.array([1e10, 0.0])
    assert target.sampling_target.compute_value_and_gradient(position)[0] == pytest.approx(
        target.compute_value_and_gradient(position)[0], abs=0.01
    )


def test_float32_retains_detection_at_outlying_covariate_value():
    """One data-entry error gives a logit of minus several thousand, which a large survey can outweigh."""
    tables = simulate_test_tables(site_count=2000, visit_count=4)
    tables["visits"]["wind"][np.argmax(tables["visits"]["seen"])] = 4000
    model = build_test_model(build_test_survey(tables), "~ 1", "~ wind", priors=DIFFUSE_PRIORS)
    target = build_target(model, include_priors=True)
    for slope in (-50, 50):
        assert np.abs(sample_rounding_errors(target, np.array([0, 0, slope]), 1)).max() < 0.05


@pytest.mark.parametrize("transition_logit", [-1e9, 1e9])
def test_float32_retains_visit_terms_at_extreme_transition_logit(transition_logit):
    rows = [
        {"site": site, "season": season, "seen": int(site % 2 and visit == 0)}
        for site in range(30)
        for season in range(4)
        for visit in range(3)
    ]
    model_spec = {"family": "dynamic", "priors": DIFFUSE_PRIORS[:1]}
    survey = read_test_survey({"responses": "seen", "season": "season"}, visits=rows)
    target = build_target(build_model(survey, FitRequest(model=model_spec)), include_priors=True)
    assert np.abs(sample_rounding_errors(target, np.array([0, transition_logit, -1e9, 0]), 0.5)).max() < 0.001


@pytest.mark.slow
@pytest.mark.parametrize("log_mean", [-3, 1, 6, 13])
def test_float32_error_is_small_at_any_abundance(log_mean):
    model_spec = {"family": "royle_nichols", "formulas": {"abundance": "~ elev"}, "priors": DIFFUSE_PRIORS}
    model = build_model(build_test_survey(simulate_test_tables(500)), FitRequest(model=model_spec))
    target = build_target(model, include_priors=True)
    assert np.ptp(sample_rounding_errors(target, np.array([log_mean, 0, -log_mean]), 0.2)) < 0.005


def test_large_trial_counts_use_float64():
    rows = [{"site": site, "seen": 400_000 + site} for site in range(5)]
    survey = read_test_survey({"responses": "seen", "trials": 1_000_000}, visits=rows)
    target = build_target(build_test_model(survey), include_priors=True)
    assert get_sampling_dtype(target) == np.float64


def test_covariate_outlier_does_not_reduce_precision_of_other_values():
    survey = build_test_survey(simulate_test_tables(site_count=2000, visit_count=4))
    model = build_test_model(survey, "~ I(elev + 1e9 * (elev > 3))", priors=DIFFUSE_PRIORS)
    target = build_target(model, include_priors=True)
    positions = np.array([0.3, 0.8, 0]) + 0.1 * np.random.default_rng(0).normal(size=(20, 3))
    assert np.ptp(compute_rounding_errors(target, positions)) < 0.002
