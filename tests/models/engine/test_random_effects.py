"""The joint prior of the reported coefficients, scales and random effects, against SciPy's densities."""

import numpy as np
import pytest
from scipy import stats

from occupancy_models.design.model_builder import build_model
from occupancy_models.engine.target_builder import build_target
from occupancy_models.inference.mcmc.partial_centring import PartialCentring
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.spec.request import FitRequest
from tests.support.synthetic_survey import (
    SPECIES_NAMES,
    SURVEY_YEARS,
    build_synthetic_survey,
    generate_synthetic_tables,
)

SURVEY = build_synthetic_survey(generate_synthetic_tables())
SD_PRIOR = {"on": "sd", "prior": "gamma(3, 2)"}
GAMMA_DISTRIBUTION = stats.gamma(3, scale=1 / 2)


def assert_prior_matches(model_fields, priors, compute_reference, is_redundant=lambda label: False):
    """Compares the log prior with the reference up to a constant, under random partial centrings.

    `compute_reference` receives a function that returns the reported values of a parameter kind.
    """
    coefficient_priors = [{"on": "intercept", "prior": "normal(0, 2)"}]
    if "forest +" in str(model_fields):
        coefficient_priors.append({"on": "slope", "prior": "normal(0, 2)"})
    model = build_model(
        SURVEY, FitRequest(model={"species": "owl", "priors": coefficient_priors + priors} | model_fields)
    )
    target, quantities = build_target(model, include_priors=True), ReportedQuantities.from_model(model)
    is_independent, rng = [not is_redundant(label) for label in quantities.labels], np.random.default_rng(0)
    data = target.data.likelihood_data
    differences = []
    for _ in range(4):
        effect_count = target.dimension - len(target.initial_scale)
        centring = PartialCentring(rng.exponential(3, effect_count), rng.normal(size=effect_count))
        prior_target = target.replace_data(
            likelihood_data=data._replace(unit_weights=0 * data.unit_weights), centring=centring
        )

        def compute_values(position, prior_target=prior_target):
            return quantities.compute_values(prior_target.compute_auxiliary(position).parameters)

        position = rng.normal(scale=0.7, size=target.dimension)
        jacobian = [
            (compute_values(position + step) - compute_values(position - step)) / 2e-6
            for step in 1e-6 * np.eye(target.dimension)
        ]
        values = compute_values(position)
        expected = compute_reference(lambda kind, values=values: values[quantities.get_kind_mask(kind)])
        expected += stats.norm(0, 2).logpdf(values[quantities.get_kind_mask("coefficient")]).sum()
        differences.append(
            prior_target.compute_value_and_gradient(position)[0]
            - expected
            - np.linalg.slogdet(np.array(jacobian)[:, is_independent])[1]
        )
    assert np.ptp(differences) < 1e-5


def build_covariance(sds, correlations):
    matrix = np.eye(len(sds))
    matrix[np.tril_indices(len(sds), -1)] = correlations
    return np.outer(sds, sds) * (matrix + np.tril(matrix, -1).T)


@pytest.mark.parametrize(
    ("prior_kind", "effect_prior", "transform_sd", "build_distribution"),
    [
        ("sd", "normal", lambda sd: (sd, 1), lambda sd: stats.norm(0, sd)),
        ("variance", "student_t(4)", lambda sd: (sd**2, sd), lambda sd: stats.t(4, 0, sd)),
        ("precision", "normal", lambda sd: (sd**-2, sd**-3), lambda sd: stats.norm(0, sd)),
        ("rate", "laplace", lambda sd: (2**0.5 / sd, sd**-2), lambda sd: stats.laplace(0, sd / 2**0.5)),
    ],
)
def test_prior_matches_scipy_for_each_scale_parameterisation_and_distribution(
    prior_kind, effect_prior, transform_sd, build_distribution
):
    def compute_reference(get_values):
        scale_parameter, derivative = transform_sd(get_values("sd"))
        log_hyperprior = GAMMA_DISTRIBUTION.logpdf(scale_parameter) + np.log(derivative)
        effects = get_values("effect").reshape(-1, 2)
        return log_hyperprior.sum() + build_distribution(get_values("sd")).logpdf(effects).sum()

    priors = [{"on": prior_kind, "prior": "gamma(3, 2)"}, {"on": "effects", "prior": effect_prior}]
    model_fields = {"formulas": {"occupancy": "~ forest + (forest || region)"}}
    assert_prior_matches(model_fields, priors, compute_reference)


@pytest.mark.parametrize(
    ("effect_prior", "build_distribution"),
    [
        ("normal", lambda matrix: stats.multivariate_normal(cov=matrix)),
        ("student_t(5)", lambda matrix: stats.multivariate_t(shape=matrix, df=5)),
    ],
)
def test_correlated_slopes_have_lkj_prior(effect_prior, build_distribution):
    def compute_reference(get_values):
        sds, correlations = get_values("sd"), get_values("correlation")
        log_lkj = (2.5 - 1) * np.linalg.slogdet(build_covariance(np.ones(3), correlations))[1]
        distribution = build_distribution(build_covariance(sds, correlations))
        effect_log_densities = distribution.logpdf(get_values("effect").reshape(-1, 3))
        return log_lkj + GAMMA_DISTRIBUTION.logpdf(sds).sum() + effect_log_densities.sum()

    priors = [SD_PRIOR, {"on": "correlation", "prior": "lkj(2.5)"}, {"on": "effects", "prior": effect_prior}]
    model_fields = {"formulas": {"occupancy": "~ forest + (forest + warmth | region)"}}
    assert_prior_matches(model_fields, priors, compute_reference)


def test_random_walk_includes_unsurveyed_year_and_sums_to_zero():
    def compute_reference(get_values):
        sd, effects = get_values("sd"), get_values("effect")
        assert (len(effects), effects.sum()) == (len(SURVEY_YEARS), pytest.approx(0))
        return GAMMA_DISTRIBUTION.logpdf(sd).sum() + stats.norm(0, sd).logpdf(np.diff(effects)).sum()

    model_fields = {"formulas": {"occupancy": "~ rw(year)"}}
    assert_prior_matches(
        model_fields, [SD_PRIOR], compute_reference, is_redundant=lambda label: label.level == "2022"
    )


def test_species_coefficients_have_trait_dependent_means():
    def compute_reference(get_values):
        intercept, forest, mass, interaction, detection = get_values("coefficient")
        sds, correlations = get_values("sd"), get_values("correlation")
        means = [
            [intercept + mass * trait, forest + interaction * trait, detection] for trait in (9, 4, 1, 2)
        ]
        distribution = stats.multivariate_normal(cov=build_covariance(sds, [0, *correlations, 0]))
        log_densities = distribution.logpdf(get_values("species").reshape(-1, 3) - means)
        return log_densities.sum() + GAMMA_DISTRIBUTION.logpdf(sds).sum() + np.log(1 - correlations[0] ** 2)

    model_fields = {
        "species": SPECIES_NAMES,
        "formulas": {"occupancy": "~ forest + mass + forest:mass"},
        "community": {"correlated_intercepts": True},
    }
    assert_prior_matches(model_fields, [SD_PRIOR], compute_reference)


@pytest.mark.parametrize("species", ["owl", SPECIES_NAMES])
def test_default_random_effect_priors_are_invariant_to_covariate_scale_and_location(species):
    def compute_log_density(covariate):
        terms = f"{covariate} + I({covariate}^2)"
        model_spec = {"species": species, "formulas": {"occupancy": f"~ {terms} + ({terms} || region)"}}
        target = build_target(build_model(SURVEY, FitRequest(model=model_spec)), include_priors=True)
        return target.compute_value_and_gradient(np.random.default_rng(0).normal(size=target.dimension))[0]

    expected = compute_log_density("scale(forest)")
    assert compute_log_density("I(1000 * forest + 20000)") == pytest.approx(expected, rel=1e-6)
