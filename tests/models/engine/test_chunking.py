"""Chunked evaluation of the likelihood, with the thresholds lowered so that small surveys use it."""

import numpy as np
import pytest

from examples.simulate import encode_csv, simulate_community
from occupancy_models.design.model_builder import build_model
from occupancy_models.engine import chunking
from occupancy_models.engine.shape_buckets import ShapeBucket
from occupancy_models.engine.target_builder import build_target
from occupancy_models.families.registry import DYNAMIC_FAMILY, FAMILIES, OCCUPANCY_FAMILY
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.spec.compatibility import ModelFeature
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import build_test_model, build_test_survey, read_test_survey, simulate_test_tables
from tests.support.synthetic_survey import (
    build_feature_request,
    build_synthetic_models,
    generate_synthetic_tables,
)


def enable_small_chunks(monkeypatch, **overrides):
    constants = {"MIN_CHUNKING_WORKLOAD": 0, "CHUNK_WORKLOAD": 1, "SIMD_WIDTH": 2, "MIN_UNITS_PER_CHUNK": 3}
    for name, value in (constants | overrides).items():
        monkeypatch.setattr(chunking, name, value)


def build_community_model(family, **request_fields):
    species = ["crake", "rail", "snipe"]
    tables = simulate_community(species, 50, 4, ["reeds"], ["dusk"], seed=5, years=range(2020, 2023))
    survey = read_test_survey(
        {"responses": species, "season": "year"},
        **{role: encode_csv(table) for role, table in tables.items()},
    )
    model_spec = {"family": family.name, "formulas": {"occupancy": "~ reeds", "detection": "~ dusk"}}
    return build_model(survey, FitRequest(model=model_spec, **request_fields))


def assert_chunking_preserves_density(monkeypatch, model, bucket=None):
    unchunked = build_target(model, include_priors=True, bucket=bucket)
    enable_small_chunks(monkeypatch, MAX_PADDING_RATIO=np.inf)
    chunked = build_target(model, include_priors=True, bucket=bucket)
    assert not unchunked.data.likelihood_data.is_chunked
    assert chunked.data.likelihood_data.is_chunked
    rng = np.random.default_rng(1)
    position = unchunked.initial_position + rng.normal(scale=0.5, size=unchunked.dimension)
    np.testing.assert_allclose(
        np.append(*chunked.compute_value_and_gradient(position)),
        np.append(*unchunked.compute_value_and_gradient(position)),
    )


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_chunking_preserves_density_and_gradient_for_all_families(monkeypatch, family):
    request = build_feature_request(family, {ModelFeature.NUTS, ModelFeature.TRIALS})
    (model,) = build_synthetic_models(generate_synthetic_tables(has_trials=True), request)
    assert_chunking_preserves_density(monkeypatch, model)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("family", "bucket"),
    [
        (OCCUPANCY_FAMILY, ShapeBucket(150, None, 4, (2, 2))),
        (DYNAMIC_FAMILY, ShapeBucket(52, 320, 3, (2, 1, 1, 2), 3)),
    ],
)
def test_chunking_preserves_community_density_in_both_row_layouts(monkeypatch, family, bucket):
    assert_chunking_preserves_density(monkeypatch, build_community_model(family), bucket)


def test_chunking_is_skipped_when_one_site_needs_excessive_padding(monkeypatch):
    enable_small_chunks(monkeypatch)
    rows = [{"site": min(visit, 99), "seen": visit % 2, "wind": visit / 7} for visit in range(40_000)]
    model = build_test_model(read_test_survey({"responses": "seen"}, visits=rows), detection="~ wind")
    assert not build_target(model, include_priors=True).data.likelihood_data.is_chunked
    enable_small_chunks(monkeypatch, MAX_PADDING_RATIO=np.inf)
    assert build_target(model, include_priors=True).data.likelihood_data.is_chunked


@pytest.mark.slow
def test_chunking_preserves_posterior(monkeypatch):
    model = build_test_model(build_test_survey(simulate_test_tables()), "~ elev", "~ wind")
    expected_rows = fit_model(model).result.parameters
    enable_small_chunks(monkeypatch, MAX_PADDING_RATIO=np.inf)
    for row, expected in zip(fit_model(model).result.parameters, expected_rows, strict=True):
        assert 0 < abs(row.estimate - expected.estimate) < 5 * np.hypot(row.mcse, expected.mcse)


@pytest.mark.slow
def test_chunking_preserves_laplace_marginal_likelihood(monkeypatch):
    model = build_community_model(OCCUPANCY_FAMILY, method={"name": "mle"})
    expected = fit_model(model).result.criteria.log_likelihood
    enable_small_chunks(monkeypatch, MAX_PADDING_RATIO=np.inf)
    assert build_target(model, include_priors=False).data.likelihood_data.is_chunked
    assert fit_model(model).result.criteria.log_likelihood == pytest.approx(expected, abs=1e-4)
