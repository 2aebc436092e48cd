"""Device selection, and the GPU execution plans run on a CPU."""

import numpy as np
import pytest

from examples.simulate import encode_csv, simulate_community
from occupancy_models.design.model_builder import build_model
from occupancy_models.engine import devices
from occupancy_models.inference.mcmc.executors import (
    BatchedChainExecutor,
    ThreadedChainExecutor,
    VectorisedChainExecutor,
)
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.pipeline.planning import FitPlan
from occupancy_models.pipeline.tasks import create_tasks
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import read_test_survey

SPECIES = ["crake", "rail", "snipe"]


def build_marsh_model(site_count=150, **model_fields):
    tables = simulate_community(SPECIES, site_count, 4, ["reeds"], ["dusk"], seed=5)
    survey = read_test_survey(
        {"responses": SPECIES}, **{role: encode_csv(table) for role, table in tables.items()}
    )
    formulas = {"occupancy": "~ reeds", "detection": "~ dusk"}
    return build_model(
        survey, FitRequest(model={"formulas": formulas, **model_fields}, method={"draws": 400})
    )


def assert_posteriors_agree(fit, expected_fit):
    assert fit.result.verdict.usable
    for row, expected in zip(fit.result.parameters, expected_fit.result.parameters, strict=True):
        assert abs(row.estimate - expected.estimate) < 5 * np.hypot(row.mcse, expected.mcse)
        assert row.sd == pytest.approx(expected.sd, rel=0.2)


@pytest.mark.slow
def test_vectorised_executor_runs_32_chains_and_matches_threaded_executor():
    model = build_marsh_model(species="rail")
    fit = fit_model(model, use_gpu_plan=True)
    assert (fit.result.diagnostics.chains, fit.result.provenance.device) == (32, "cpu")
    assert_posteriors_agree(fit, fit_model(model))


@pytest.mark.slow
def test_batched_executor_preserves_species_posteriors_and_is_deterministic():
    model = build_marsh_model(pooling="none")
    fit = fit_model(model, use_gpu_plan=True)
    assert_posteriors_agree(fit, fit_model(model))
    np.testing.assert_equal(fit.arrays, fit_model(model, use_gpu_plan=True).arrays)


def test_concurrent_species_fits_match_single_species_draws():
    species_fits = fit_model(build_marsh_model(pooling="none")).species_fits
    for species in SPECIES:
        np.testing.assert_array_equal(
            species_fits[species].draws, fit_model(build_marsh_model(species=species)).draws
        )


def test_select_device_uses_gpu_only_for_large_workloads(monkeypatch):
    monkeypatch.setattr(devices, "has_gpu", lambda: True)
    separate_models = build_marsh_model(9000, pooling="none")
    for model, executor_type in (
        (build_marsh_model(), ThreadedChainExecutor),
        (separate_models.models[SPECIES[0]], ThreadedChainExecutor),
        (build_marsh_model(9000), VectorisedChainExecutor),
        (separate_models, BatchedChainExecutor),
    ):
        assert type(create_tasks(FitPlan(model))[0].device_plan.create_executor()) is executor_type
