"""Prior resolution and the reparameterisation of fixed coefficients."""

import numpy as np
import pytest
from pydantic import ValidationError

from occupancy_models.spec.priors import PriorSpec
from tests.support.surveys import (
    build_test_model,
    build_test_survey,
    capture_input_error,
    simulate_test_tables,
)

TABLES = simulate_test_tables()
TABLES["sites"]["habitat"] = np.resize(["bog", "fen", "wood"], 120)
TABLES["sites"]["year"] = np.resize(np.arange(2010, 2017), 120)
SURVEY = build_test_survey(TABLES)


def test_prior_resolution_selects_most_specific_prior():
    priors = [
        {"on": "slope", "term": "habitat[wood]", "prior": "normal(0,4)"},
        {"on": "slope", "term": "habitat", "prior": "normal(0, 3)"},
        {"on": "slope", "predictor": "occupancy", "prior": "normal(0, 2)"},
        {"on": "slope", "prior": "normal(0, 1)"},
        {"on": "intercept", "predictor": "detection", "prior": "cauchy(0, 1)"},
    ]
    resolved_priors = build_test_model(SURVEY, "~ habitat + elev", "~ wind", priors).resolved_priors
    assert [(prior.term, prior.prior, prior.stated) for prior in resolved_priors] == [
        ("(Intercept)", "logistic(0, 1)", False),
        ("habitat[fen]", "normal(0, 3)", True),
        ("habitat[wood]", "normal(0, 4)", True),
        ("elev", "normal(0, 2)", True),
        ("(Intercept)", "cauchy(0, 1)", True),
        ("wind", "normal(0, 1)", True),
    ]


@pytest.mark.parametrize(
    ("priors", "expected_message"),
    [
        ([{"on": "slope", "term": "elevs", "prior": "normal(0, 1)"}], "Did you mean 'elev'"),
        ([{"on": "slope", "predictor": "detection", "prior": "normal(0, 1)"}], "matches no slope"),
        ([{"on": "slope", "predictor": "ocupancy", "prior": "normal(0, 1)"}], "Did you mean 'occupancy'"),
        ([{"on": "slope", "prior": f"normal(0, {sd})"} for sd in (1, 2)], "both apply"),
    ],
)
def test_prior_resolution_rejects_unmatched_or_conflicting_priors(priors, expected_message):
    assert expected_message in str(capture_input_error(build_test_model, SURVEY, "~ elev", priors=priors))


@pytest.mark.parametrize(
    "text", ["normal", "normal(0)", "normal(0, 0)", "normal(0, nan)", "uniform(1, 1)", "dnorm(0, 1)"]
)
def test_prior_spec_rejects_malformed_distribution(text):
    with pytest.raises(ValidationError):
        PriorSpec(on="slope", prior=text)


def compute_implied_logit_prior(formula):
    """Return the offset, intercept column and slope covariance that default priors imply for the logits."""
    model = build_test_model(SURVEY, formula)
    intercept, slopes = np.hsplit(model.transformed_matrices[0], [1])
    return np.column_stack([model.offsets[0], intercept, slopes @ slopes.T])


@pytest.mark.parametrize(
    ("formula", "equivalent_formula"),
    [
        ("~ elev", "~ I(1000 * elev)"),
        ("~ year", "~ I(year - 2014)"),
        ("~ year + I(year^2)", "~ poly(year, 2)"),
        ("~ year * habitat", "~ habitat * scale(year)"),
        ("~ habitat", "~ factor(habitat, levels = c('wood', 'fen', 'bog'))"),
        ("~ offset(log(year))", "~ offset(log(60 * year))"),
    ],
)
def test_default_priors_are_invariant_to_units_origins_and_reference_levels(formula, equivalent_formula):
    np.testing.assert_allclose(
        compute_implied_logit_prior(formula), compute_implied_logit_prior(equivalent_formula), atol=1e-6
    )


def test_user_prior_applies_to_original_scale_coefficient():
    priors = [
        {"on": "slope", "term": "year", "prior": "normal(0, 1)"},
        {"on": "intercept", "prior": "normal(0, 1)"},
    ]
    transform = build_test_model(SURVEY, "~ year + elev", priors=priors).coefficient_transforms[0]
    assert transform.compute_coefficients(np.array([0.3, -0.2, 5.0]))[:2].tolist() == [0.3, -0.2]
