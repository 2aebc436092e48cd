from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from examples.simulate import simulate_community
from occupancy_models.analyses.latent_states import LatentStateRequest
from tests.support.analyses import (
    MLE_METHOD,
    fit_test_model,
    get_column,
    get_draws_by_name,
    run_test_analysis,
)
from tests.support.reference_likelihood import STATE_PROBABILITY_FUNCTIONS
from tests.support.surveys import build_test_survey, capture_input_error, read_test_survey
from tests.support.synthetic_survey import SURVEY_YEARS, build_synthetic_survey, generate_synthetic_tables

SURVEY_TABLES = generate_synthetic_tables(site_count=40)


def enumerate_state_posteriors(fitted_model, family):
    """Yield all state sequences and their conditional probabilities at the MLE, for each site."""
    estimates = {(row.predictor, row.term): row.estimate for row in fitted_model.fit.result.parameters}

    def compute_probability(predictor, row):
        return expit(
            estimates[predictor, "(Intercept)"] + estimates.get((predictor, "warmth"), 0) * row["warmth"]
        )

    sequences, detection = (
        np.array(list(product([0, 1], repeat=4))),
        expit(estimates["detection", "(Intercept)"]),
    )
    for site in fitted_model.survey.sites:
        season_rows = [row for row in SURVEY_TABLES["site_seasons"] if row["site"] == site]
        joint = np.array(
            [
                STATE_PROBABILITY_FUNCTIONS[family](states, season_rows, compute_probability)
                for states in sequences
            ]
        )
        for visit in (
            row for row in SURVEY_TABLES["visits"] if row["site"] == site and row["owl"] is not None
        ):
            joint *= abs(1 - visit["owl"] - detection * sequences[:, SURVEY_YEARS.index(visit["year"])])
        yield sequences, joint / joint.sum()


@pytest.fixture(scope="module", params=["occupancy", "dynamic"])
def multi_season_fit(request):
    predictor_name = "occupancy" if request.param == "occupancy" else "colonisation"
    model = {"family": request.param, "species": "owl", "formulas": {predictor_name: "~ warmth"}}
    return fit_test_model(build_synthetic_survey(SURVEY_TABLES), model=model, method=MLE_METHOD)


def test_conditional_states_match_enumeration_in_visited_and_unvisited_seasons(multi_season_fit):
    expected = np.array(
        [
            probabilities @ sequences
            for sequences, probabilities in enumerate_state_posteriors(
                multi_season_fit, multi_season_fit.family.name
            )
        ]
    )
    years = SURVEY_YEARS if multi_season_fit.family.name == "dynamic" else [2019, 2020, 2022]
    expected = expected[:, np.isin(SURVEY_YEARS, years)]
    rows = run_test_analysis(LatentStateRequest, multi_season_fit, quantity="sites").rows
    assert [(row["site"], row["season"]) for row in rows] == list(
        product(multi_season_fit.survey.sites, years)
    )
    np.testing.assert_allclose(get_column(rows, "estimate"), expected.ravel(), atol=1e-9)
    totals = run_test_analysis(LatentStateRequest, multi_season_fit, quantity="occupied_sites").rows
    np.testing.assert_allclose(get_column(totals, "estimate"), expected.sum(axis=0))
    assert get_column(totals, "sum_of_modes") == (expected > 0.5).sum(axis=0).tolist()
    assert all(row["observed"] <= row["lower"] <= row["estimate"] <= row["upper"] <= 40 for row in totals)
    visited_rows = run_test_analysis(
        LatentStateRequest, multi_season_fit, quantity="sites", unvisited=False
    ).rows
    assert get_column(visited_rows, "estimate") == pytest.approx(
        [row["estimate"] for row in rows if row["visits"]]
    )


def test_changes_and_turnover_use_joint_state_draws(multi_season_fit):
    # With zero parameter variance, only the latent states contribute uncertainty.
    zero_variance_fit = replace(
        multi_season_fit,
        fit=replace(
            multi_season_fit.fit,
            arrays={name: 0 * array for name, array in multi_season_fit.fit.arrays.items()},
        ),
    )
    rng = np.random.default_rng(0)
    states = np.stack(
        [
            sequences[rng.choice(16, 20_000, p=probabilities)]
            for sequences, probabilities in enumerate_state_posteriors(
                multi_season_fit, multi_season_fit.family.name
            )
        ],
        axis=1,
    )
    result = run_test_analysis(
        LatentStateRequest, zero_variance_fit, quantity="trend", periods=[(2019, 2020)]
    )
    change, [row] = (states[..., 1] - states[..., 0]).mean(axis=1), result.changes
    assert (row["estimate"], row["sd"]) == pytest.approx((change.mean(), change.std()), abs=0.006)
    assert row["probability_of_decline"] == pytest.approx(np.mean(change < 0), abs=0.05)
    turnover = (states[..., 1] > states[..., 0]).sum(axis=1) / states[..., 1].sum(axis=1)
    assert result.turnover[0]["estimate"] == pytest.approx(turnover.mean(), abs=0.012)


def test_trend_index_is_weighted_mean_over_fixed_sites(multi_season_fit):
    by_site = {
        row["site"]: row["estimate"]
        for row in run_test_analysis(LatentStateRequest, multi_season_fit, quantity="sites").rows
        if row["season"] == 2020
    }
    probabilities, forest, region = np.array(
        [[by_site[site["site"]], site["forest"], int(site["region"][-1])] for site in SURVEY_TABLES["sites"]]
    ).T

    def compute_index(**options):
        return [
            row["estimate"]
            for row in run_test_analysis(
                LatentStateRequest, multi_season_fit, quantity="trend", **options
            ).rows
            if row["season"] == 2020
        ]

    stratum_means = [probabilities[region == level].mean() for level in range(3)]
    assert compute_index(weights="forest") == pytest.approx([np.average(probabilities, weights=forest)])
    assert compute_index(sites=["S1", "S2"]) == pytest.approx([probabilities[1:3].mean()])
    areas = {"R 0": 1, "R 1": 0, "R 2": 9}
    assert compute_index(strata="region", weights=areas) == pytest.approx(
        [np.average(stratum_means, weights=[1, 0, 9]), *stratum_means]
    )


@pytest.mark.parametrize(
    ("options", "expected_text"),
    [
        ({"quantity": "sites", "strata": "region"}, "only to a trend"),
        ({"sites": ["S1", "S99"]}, "S99"),
        ({"strata": "wind"}, "one value for each site"),
        ({"strata": "region", "weights": {"R 0": 1}}, "R 0, R 1, R 2"),
        ({"weights": "region"}, "numbers"),
        ({"periods": [(2019, 2030)]}, "no such season"),
        ({"unvisited": False}, "same sites"),
    ],
)
def test_invalid_trend_options_report_cause(multi_season_fit, options, expected_text):
    assert expected_text in str(
        capture_input_error(
            run_test_analysis, LatentStateRequest, multi_season_fit, **{"quantity": "trend"} | options
        )
    )


def test_missing_season_covariate_error_names_season():
    incomplete_rows = [
        row for row in SURVEY_TABLES["site_seasons"] if (row["site"], row["year"]) != ("S1", 2019)
    ]
    fitted_model = fit_test_model(
        build_synthetic_survey(SURVEY_TABLES | {"site_seasons": incomplete_rows}),
        "~ warmth",
        model={"species": "owl"},
        method=MLE_METHOD,
    )
    error = capture_input_error(
        run_test_analysis, LatentStateRequest, fitted_model, quantity="occupied_sites"
    )
    assert (error.site, error.column, error.message[:11]) == ("S1", "warmth", "Season 2019")
    assert (
        run_test_analysis(LatentStateRequest, fitted_model, quantity="occupied_sites", unvisited=False).rows[
            0
        ]["sites"]
        < 40
    )


def test_occupied_site_count_matches_exact_posterior_and_is_at_least_naive_count():
    # extra_seconds=0 prevents extra draws, so the analysis does not thin them.
    fitted_model = fit_test_model(
        read_test_survey(histories=[[1, 0, 0]] * 4 + [[1, 1, 0]] * 5 + [[0, 0, 0]] * 11),
        method={"extra_seconds": 0},
    )
    occupancy, detection = expit(list(get_draws_by_name(fitted_model).values()))
    conditional_occupancy = (
        occupancy * (1 - detection) ** 3 / (occupancy * (1 - detection) ** 3 + 1 - occupancy)
    )
    [row] = run_test_analysis(
        LatentStateRequest, fitted_model, quantity="occupied_sites", interval=0.9999
    ).rows
    assert (row["observed"], row["lower"], row["upper"]) == (9, 9, 20)
    assert row["estimate"] == pytest.approx(9 + 11 * conditional_occupancy.mean())
    assert row["sd"] == pytest.approx(
        np.sqrt(
            np.mean(11 * conditional_occupancy * (1 - conditional_occupancy))
            + np.var(11 * conditional_occupancy)
        ),
        rel=0.04,
    )


@pytest.mark.slow
def test_richness_includes_augmented_species():
    species_names = list("abcdefgh")
    survey_tables = simulate_community(species_names, 8, 2, [], [], seed=4)
    survey_tables["visits"] |= {
        name: survey_tables["visits"][name] * (np.arange(16) % 4 == index % 4)
        for index, name in enumerate(species_names)
    }
    fitted_model = fit_test_model(
        build_test_survey(survey_tables, responses=species_names),
        model={"community": {"max_species": 20}},
        method={"extra_seconds": 0},
    )
    augmented_rows, observed_rows = (
        run_test_analysis(
            LatentStateRequest, fitted_model, quantity="richness", interval=0.9999, species=species
        ).rows
        for species in (None, species_names)
    )
    membership, (occupancy, detection) = (
        fitted_model.fit.arrays["members"][..., 8:],
        expit(fitted_model.fit.arrays["unlisted"].reshape(4, -1, 12, 2)).transpose(3, 0, 1, 2),
    )
    conditional_occupancy = (
        occupancy * (1 - detection) ** 2 / (occupancy * (1 - detection) ** 2 + 1 - occupancy)
    )
    augmented_richness = np.sum(membership * conditional_occupancy, axis=-1).mean()
    assert augmented_richness > 0.1
    np.testing.assert_allclose(
        np.subtract(get_column(augmented_rows, "estimate"), get_column(observed_rows, "estimate")),
        augmented_richness,
    )
    naive_richness = np.sum(
        [survey_tables["visits"][name].reshape(8, 2).any(axis=1) for name in species_names], axis=0
    )
    assert get_column(augmented_rows, "observed") == naive_richness.tolist()
    assert all(row["observed"] <= row["lower"] for row in augmented_rows)


def test_unpooled_totals_cover_all_sites_regardless_of_species_filter():
    visits = [row | {"owl": None} if row["site"] == "S3" else row for row in SURVEY_TABLES["visits"]]
    model = {"species": ["kite", "owl"], "pooling": "none"}
    fitted_model = fit_test_model(
        build_synthetic_survey(SURVEY_TABLES | {"visits": visits}), model=model, method=MLE_METHOD
    )
    unfiltered_row, filtered_row = (
        run_test_analysis(LatentStateRequest, fitted_model, quantity="occupied_sites", species=species).rows[
            -1
        ]
        for species in (None, "owl")
    )
    assert (filtered_row["sites"], filtered_row["estimate"]) == (
        40,
        pytest.approx(unfiltered_row["estimate"]),
    )
