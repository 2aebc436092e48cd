"""Data augmentation and variable selection, against posteriors computed by quadrature."""

from itertools import product

import numpy as np
import pytest
from scipy import stats
from scipy.special import betaln, comb, expit

from occupancy_models.design.model_builder import build_model
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import read_test_survey

VISIT_COUNT, MAX_SPECIES_COUNT = 3, 12
# The number of detections of each species at six sites.
DETECTION_COUNTS = {
    "a": [2, 1, 0, 3, 0, 1],
    "b": [0, 1, 0, 0, 0, 0],
    "c": [0, 0, 2, 0, 0, 0],
    "d": [1, 0, 0, 0, 1, 0],
}


def compute_richness_posterior():
    """Returns the richness values from the detected count to MAX_SPECIES_COUNT, and their probabilities."""
    logits = np.linspace(-12, 12, 401)
    means, sds = (
        grid.ravel() for grid in np.meshgrid(np.linspace(-5, 3, 33), 0.5 + (np.arange(10) + 0.5) / 10)
    )
    weights = stats.norm.pdf(logits, means[:, None], sds[:, None]) * (logits[1] - logits[0])
    occupancy, detection = expit(logits)[:, None], expit(logits)

    def compute_marginal_likelihood(counts):
        """Rows index the mean and standard deviation of occupancy, and columns those of detection."""
        site_likelihoods = [
            occupancy * stats.binom.pmf(y, VISIT_COUNT, detection) + (1 - occupancy) * (y == 0)
            for y in counts
        ]
        return weights @ np.prod(site_likelihoods, axis=0) @ weights.T

    prior = stats.norm(-1, 1).pdf(means)
    joint = np.outer(prior, prior) * np.prod(
        [compute_marginal_likelihood(counts) for counts in DETECTION_COUNTS.values()], axis=0
    )
    undetected_likelihood, detected_count = compute_marginal_likelihood([0] * 6), len(DETECTION_COUNTS)
    totals = np.arange(detected_count, MAX_SPECIES_COUNT + 1)
    posterior = np.array(
        [np.sum(joint * undetected_likelihood ** (total - detected_count)) for total in totals]
    )
    posterior *= comb(MAX_SPECIES_COUNT - detected_count, totals - detected_count) * np.exp(
        betaln(totals + 1, MAX_SPECIES_COUNT - totals + 1)
    )
    return totals, posterior / posterior.sum()


@pytest.mark.parametrize(("undetected_columns", "use_gpu_plan"), [({}, False), ({"e": [0] * 6}, True)])
@pytest.mark.slow
def test_total_species_matches_exact_posterior(undetected_columns, use_gpu_plan):
    columns = DETECTION_COUNTS | undetected_columns
    rows = [{"site": site} | {name: counts[site] for name, counts in columns.items()} for site in range(6)]
    priors = [{"on": "intercept", "prior": "normal(-1, 1)"}, {"on": "sd", "prior": "uniform(0.5, 1.5)"}]
    model_spec = {"community": {"max_species": MAX_SPECIES_COUNT}, "priors": priors}
    request = FitRequest(model=model_spec, method={"chains": 4, "draws": 5000})
    survey = read_test_survey({"responses": list(columns), "trials": VISIT_COUNT}, visits=rows)
    fit = fit_model(build_model(survey, request), use_gpu_plan=use_gpu_plan)
    totals, expected = compute_richness_posterior()
    row, draws = fit.result.parameters[-1], fit.draws[..., -1]
    assert (row.kind, fit.result.verdict.usable) == ("total_species", True)
    assert abs(row.estimate - totals @ expected) < 4 * row.mcse
    np.testing.assert_allclose([np.mean(draws == total) for total in totals], expected, atol=0.015)
    assert "near_max_species" in [finding.code for finding in fit.result.verdict.findings]


RNG = np.random.default_rng(3)
FOREST = RNG.normal(size=30).round(2)
# The covariates are correlated, so either can substitute for the other.
SHADE = (0.8 * FOREST + 0.6 * RNG.normal(size=30) + 1).round(2)
DETECTIONS = RNG.binomial(VISIT_COUNT, 0.6 * (RNG.random(30) < expit(0.2 + 1.2 * FOREST)))


def compute_selection_posterior(slab_density, prior_inclusion):
    """Returns the marginal inclusion probabilities, the joint one, and the model-averaged slopes."""
    grid = np.linspace(-6.075, 6.075, 46)
    step, normal_density = grid[1] - grid[0], stats.norm.pdf(grid)
    masses, slope_moments = [], []
    for indicators in product([0, 1], repeat=2):
        intercept, forest, shade, detection = np.meshgrid(
            grid,
            *(grid if is_included else [0.0] for is_included in indicators),
            grid[12:-12],
            sparse=True,
            indexing="ij",
        )
        joint = normal_density[:, None, None, None] * normal_density[12:-12]
        joint = joint * slab_density(forest**2 + shade**2, sum(indicators)) * step ** sum(indicators)
        for x, z, y in zip(FOREST, SHADE, DETECTIONS, strict=True):
            occupancy = expit(intercept + forest * x + shade * z)
            joint = joint * (
                occupancy * stats.binom.pmf(y, VISIT_COUNT, expit(detection)) + (1 - occupancy) * (y == 0)
            )
        joint *= stats.bernoulli(prior_inclusion).pmf(indicators).prod()
        masses.append(joint.sum())
        slope_moments.append([np.sum(joint * forest), np.sum(joint * shade)])
    _, only_shade, only_forest, joint_inclusion = np.array(masses) / sum(masses)
    return (
        [only_forest + joint_inclusion, only_shade + joint_inclusion],
        joint_inclusion,
        np.sum(slope_moments, axis=0) / sum(masses),
    )


def build_normal_slab_density(precision):
    return lambda sum_of_squares, slope_count: (
        (precision / (2 * np.pi)) ** (slope_count / 2) * np.exp(-precision * sum_of_squares / 2)
    )


def compute_gamma_slab_density(sum_of_squares, slope_count):
    quantiles = stats.gamma(3, scale=1 / 2).ppf((np.arange(2000) + 0.5) / 2000)
    return np.mean(
        [build_normal_slab_density(precision)(sum_of_squares, slope_count) for precision in quantiles], axis=0
    )


@pytest.mark.parametrize(
    ("slab_precision", "slab_density"),
    [(0.8, build_normal_slab_density(0.8)), ("gamma(3, 2)", compute_gamma_slab_density)],
)
@pytest.mark.slow
def test_inclusion_and_averaged_slopes_match_exact_posterior(slab_precision, slab_density):
    columns = {
        "site": range(30),
        "forest": FOREST.tolist(),
        "shade": SHADE.tolist(),
        "y": DETECTIONS.tolist(),
    }
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    model_spec = {
        "formulas": {"occupancy": "~ forest + shade"},
        "selection": {"predictor": "occupancy", "inclusion": 0.3, "slab_precision": slab_precision},
        "priors": [{"on": "intercept", "prior": "normal(0, 1)"}],
    }
    survey = read_test_survey({"responses": "y", "trials": VISIT_COUNT}, visits=rows)
    fit = fit_model(build_model(survey, FitRequest(model=model_spec, method={"draws": 10_000})))
    inclusions, joint_inclusion, slopes = compute_selection_posterior(slab_density, 0.3)
    assert fit.result.verdict.usable
    assert 0.1 < min(inclusions) < max(inclusions) < 0.95
    rows_by_name = {row.name: row for row in fit.result.parameters}
    for term, inclusion, slope in zip(["forest", "shade"], inclusions, slopes, strict=True):
        for row, expected in (
            (rows_by_name[f"occupancy_inclusion[{term}]"], inclusion),
            (rows_by_name[f"occupancy[{term}]"], slope),
        ):
            assert abs(row.estimate - expected) < 4 * row.mcse < 0.04
    assert np.mean((fit.draws[..., 1:3] != 0).all(axis=-1)) == pytest.approx(joint_inclusion, abs=0.012)
