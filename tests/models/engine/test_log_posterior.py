"""The likelihood, against an independent enumeration of the latent states."""

import itertools

import numpy as np
import pytest
from scipy.special import expit, log_expit, logsumexp

from occupancy_models.engine.aggregation import aggregate_observations
from occupancy_models.engine.jax_backend import logaddexp
from occupancy_models.engine.shape_buckets import ShapeBucket, list_common_buckets, select_bucket
from occupancy_models.engine.target_builder import build_target
from tests.support.surveys import build_test_model, read_test_survey

NA = np.nan
HISTORIES = np.array(
    [
        [1, 0, NA, 1, 0],
        [0, 0, 0, 0, 0],
        [NA, NA, 1, NA, NA],
        [NA, 0, NA, 0, NA],
        [1, 1, 1, 1, 1],
        [NA] * 5,
        [0, NA, NA, NA, NA],
    ]
)
ELEVATION = np.array([0.3, -1.2, 0.8, 2.0, -0.4, 1.0, 0.1])
WIND = np.random.default_rng(0).normal(size=HISTORIES.shape)
COEFFICIENTS = np.array([0.4, -0.9, -0.3, 0.7])


def build_history_model(histories=HISTORIES, elevation=ELEVATION, wind=WIND, detection="~ wind"):
    tables = {
        "histories": histories.tolist(),
        "sites": {"elev": elevation.tolist()},
        "visit_covariate.wind": wind.tolist(),
    }
    return build_test_model(read_test_survey(**tables), "~ elev", detection)


def evaluate_likelihood(model, coefficients, bucket=None):
    """Returns the log-likelihood and its gradient, for `coefficients` on the original scale."""
    basis, shift = model.joint_coefficient_transform.basis, model.joint_coefficient_transform.shift
    value, gradient = build_target(model, include_priors=False, bucket=bucket).compute_value_and_gradient(
        np.linalg.solve(basis, coefficients - shift)
    )
    return value, np.linalg.solve(basis.T, gradient)


def enumerate_likelihood(coefficients, histories=HISTORIES, elevation=ELEVATION, wind=WIND, offset=0):
    """Returns the log-likelihood, summed over all joint configurations of the latent states."""
    occupancy = expit(coefficients[0] + coefficients[1] * elevation)
    detection = expit(coefficients[2] + coefficients[3] * wind + offset)
    likelihood = 0.0
    for states in map(np.array, itertools.product([0, 1], repeat=len(elevation))):
        probabilities = states[:, None] * detection
        visit_likelihoods = np.where(histories == 1, probabilities, 1 - probabilities)[~np.isnan(histories)]
        likelihood += np.where(states, occupancy, 1 - occupancy).prod() * visit_likelihoods.prod()
    return np.log(likelihood)


BUCKETS = [
    None,
    ShapeBucket(6, None, 5, (2, 2)),
    ShapeBucket(64, 64, 1, (4, 2)),
    ShapeBucket(8, 16, 2, (2, 6)),
]


@pytest.mark.parametrize("bucket", BUCKETS, ids=str)
def test_value_and_gradient_match_enumeration_for_all_buckets(bucket):
    value, gradient = evaluate_likelihood(build_history_model(), COEFFICIENTS, bucket)
    assert value == pytest.approx(enumerate_likelihood(COEFFICIENTS), abs=1e-11)
    expected_gradient = [
        (enumerate_likelihood(COEFFICIENTS + step) - enumerate_likelihood(COEFFICIENTS - step)) / 2e-6
        for step in 1e-6 * np.eye(4)
    ]
    np.testing.assert_allclose(gradient, expected_gradient, atol=1e-7)


def test_gradient_matches_enumeration_at_zero_logits():
    expected = [
        (enumerate_likelihood(step) - enumerate_likelihood(-step)) / 2e-6 for step in 1e-6 * np.eye(4)
    ]
    _, gradient = evaluate_likelihood(build_history_model(), np.zeros(4))
    np.testing.assert_allclose(gradient, expected, atol=1e-7)


def test_offset_has_unit_coefficient():
    model = build_history_model(detection="~ wind + offset(wind^2 + elev)")
    expected = enumerate_likelihood(COEFFICIENTS, offset=WIND**2 + ELEVATION[:, None])
    assert evaluate_likelihood(model, COEFFICIENTS)[0] == pytest.approx(expected, abs=1e-11)


def test_aggregation_preserves_likelihood():
    histories = np.array(
        [[1, 0, 0, 1], [0, 1, 1, 0], [1, 0, 0, 1], [0, 0, 0, 0], [0, 0, 0, NA], [0, 0, 0, 0], [1, 0, 0, 1]]
    )
    data = {
        "histories": histories,
        "elevation": np.array([1.0, 1, 1, 1, 1, 1, 2]),
        "wind": np.tile([0.0, 0, 3, 3], (7, 1)),
    }
    assert sorted(aggregate_observations(build_history_model(**data)).unit_weights) == [1, 1, 2, 3]
    assert evaluate_likelihood(build_history_model(**data), COEFFICIENTS)[0] == pytest.approx(
        enumerate_likelihood(COEFFICIENTS, **data), abs=1e-11
    )


def test_history_probabilities_sum_to_one():
    log_likelihoods = []
    for outcome in itertools.product([0.0, 1.0], repeat=5):
        histories = np.array([[outcome[0], NA, outcome[1]], outcome[2:]])
        model = build_history_model(histories, ELEVATION[:2], WIND[:2, :3])
        log_likelihoods.append(evaluate_likelihood(model, COEFFICIENTS)[0])
    assert logsumexp(log_likelihoods) == pytest.approx(0, abs=1e-12)


def test_likelihood_is_invariant_to_site_and_visit_order():
    reversed_model = build_history_model(HISTORIES[::-1, ::-1], ELEVATION[::-1], WIND[::-1, ::-1])
    assert evaluate_likelihood(reversed_model, COEFFICIENTS)[0] == pytest.approx(
        evaluate_likelihood(build_history_model(), COEFFICIENTS)[0], abs=1e-11
    )


def test_site_seasons_have_independent_latent_states():
    layout = {"responses": "y", "season": "year"}
    survey = read_test_survey(layout, visits="site,year,y\nA,1,1\nA,1,0\nA,2,0\nA,2,0\n")
    expected = np.log(0.5 * 0.25) + np.log(0.5 * 0.25 + 0.5)
    assert evaluate_likelihood(build_test_model(survey), np.zeros(2))[0] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("coefficients", [COEFFICIENTS, np.array([800.0, -900, -2000, 1500])])
def test_likelihood_is_finite_and_exact_for_long_histories_and_extreme_logits(coefficients):
    rng = np.random.default_rng(1)
    wind = rng.normal(size=(3, 5000))
    histories = np.array([rng.random(5000) < 0.4, np.zeros(5000), np.ones(5000)], dtype=float)
    occupancy = coefficients[0] + coefficients[1] * ELEVATION[:3]
    detection = coefficients[2] + coefficients[3] * wind
    log_occupied = log_expit(occupancy) + log_expit(np.where(histories, detection, -detection)).sum(axis=1)
    log_unoccupied = np.where(histories.any(axis=1), -np.inf, log_expit(-occupancy))
    expected = np.logaddexp(log_occupied, log_unoccupied).sum()
    value, gradient = evaluate_likelihood(build_history_model(histories, ELEVATION[:3], wind), coefficients)
    assert value == pytest.approx(expected, rel=1e-12)
    assert np.isfinite(gradient).all()


def test_logaddexp_matches_numpy_to_rounding_error():
    differences = np.linspace(0, 45, 100_001)
    assert np.abs(np.asarray(logaddexp(-differences, 0.0)) - np.logaddexp(-differences, 0)).max() < 5e-16


@pytest.mark.parametrize(
    "observation_counts", [[1], [3] * 373, [5] * 900, [4] * 50_000, [2] * 9000 + [5000], [17] * 7000]
)
@pytest.mark.parametrize("column_counts", [(1, 1), (9, 3), (2, 31)])
def test_select_bucket_fits_data_with_bounded_padding(observation_counts, column_counts):
    observation_counts = np.array(observation_counts)
    bucket = select_bucket([observation_counts[None]], column_counts)
    assert bucket.unit_count >= len(observation_counts)
    assert bucket.row_count >= np.ceil(observation_counts / bucket.row_width).sum()
    assert all(np.greater_equal(bucket.column_counts, column_counts))
    assert (
        bucket in list_common_buckets(2)
        or bucket.row_count * bucket.row_width < 1.35 * observation_counts.sum() + 512
    )
