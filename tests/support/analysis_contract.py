"""Runs every analysis on a fit to the synthetic survey, and checks the invariants of all models."""

import numpy as np
import pytest

from occupancy_models.analyses.base import AnalysisInputs
from occupancy_models.analyses.latent_states import ABUNDANCE_QUANTITIES
from occupancy_models.analyses.model_evaluation import ModelEvaluator, SiteBatcher
from occupancy_models.analyses.registry import SINGLE_FIT_ANALYSES, STANDALONE_ANALYSES
from occupancy_models.pipeline.analysis import run_analysis
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.reports.request import ReportRequest
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.parameter_draws import load_draws
from tests.support.reference_likelihood import compute_reference_log_likelihoods
from tests.support.surveys import capture_input_error

PREDICTION_ROW = {
    "forest": 1,
    "warmth": 0,
    "wind": 0,
    "region": "R 1",
    "observer": "someone new",
    "year": 2020,
    "hour": 7,
    "x": 400,
    "y": 100,
}


def build_analysis_requests(fitted_model, include_refits):
    """Return request bodies by analysis kind. Refits are optional, since each costs as much as the fit."""
    model, parameters = fitted_model.request.model, fitted_model.fit.result.parameters
    family = fitted_model.family
    simulation_parameters = {
        row.name: abs(row.estimate) if row.kind == "sd" else row.estimate
        for row in parameters
        if row.kind in ("coefficient", "sd")
    }
    # The survey's limits allow few basis functions, and a range below their resolution is rejected.
    simulation_parameters |= {row.name: max(row.estimate, 800) for row in parameters if row.kind == "range"}
    simulation_model = model.model_copy(
        update={"selection": None, "community": model.community.model_copy(update={"max_species": None})}
    )
    simulation = {"model": simulation_model, "parameters": simulation_parameters, "dataset": "any"}
    checks = [{"statistic": name, "replicates": 20} for name in ("freeman_tukey", "mackenzie_bailey")]
    return {
        "predictions": [
            {"predictor": name, "rows": [PREDICTION_ROW]} for name in family.predictable_quantities
        ],
        "curves": [
            {"predictor": name, "covariate": "forest", "points": 5} for name in family.predictable_quantities
        ],
        "odds_ratios": [{}],
        "states": [{"quantity": name} for name in ("sites", "occupied_sites", "richness", "trend")]
        + [{"quantity": name} for name in ABUNDANCE_QUANTITIES if family.state_process.counts_individuals],
        "checks": checks if include_refits or not fitted_model.is_maximum_likelihood else [],
        "scores": [{"folds": 2 if include_refits else None}],
        "comparisons": [{"fits": ["one", "two"]}],
        "designs": [
            {"question": "detect", "fit": "one"},
            {"question": "absence", "fit": "one"},
            {
                "question": "power",
                "fit": "one",
                "change": -0.3,
                "sites": [50],
                "visits": [3],
                "simulations": 100,
            },
        ],
        "simulations": [simulation] if model.pooling != "none" else [],
        "report": [{}] if include_refits else [],
    }


def check_analysis_contract(fitted_model, raw_tables, *, include_refits):
    """Check every analysis of `fitted_model`, and compare its likelihood with the reference."""
    requests_by_kind = build_analysis_requests(fitted_model, include_refits)
    duplicate = FittedModel("two", fitted_model.fit, fitted_model.survey, fitted_model.limits)
    for request_class in (*SINGLE_FIT_ANALYSES, *STANDALONE_ANALYSES, ReportRequest):
        kind = request_class.kind
        fits = [fitted_model, duplicate] if kind == "comparisons" else [fitted_model]
        inputs = AnalysisInputs(fits, survey=fitted_model.survey, limits=fitted_model.limits)
        for fields in requests_by_kind[kind]:
            arguments = request_class(**fields), inputs, fit_model
            if not fitted_model.family.state_process.has_latent_state and (
                kind == "states" or fields.get("question", "detect") != "detect"
            ):
                assert fitted_model.family.name in capture_input_error(run_analysis, *arguments).message
            else:
                result, output = run_analysis(*arguments)
                assert result.rows or output.files
                for row in result.rows:
                    if "estimate" in row and kind != "odds_ratios":
                        assert row.get("observed", 0) - 1e-9 <= row["estimate"]
                        assert row["lower"] is None or row.get("observed", 0) <= row["lower"] <= row["upper"]
    _check_likelihood(fitted_model, raw_tables)


def _check_likelihood(fitted_model, raw_tables):
    batcher, uncertainties = SiteBatcher(fitted_model.select_species()), load_draws(fitted_model, 1)
    for species, grid in zip(batcher.species_models, batcher.grids, strict=True):
        point_estimate = uncertainties[species.fit_key].point_estimate
        result = fitted_model.fits_by_key[species.fit_key].result
        [expected] = compute_reference_log_likelihoods(
            fitted_model.family,
            raw_tables,
            list(zip(result.parameters, point_estimate.values[0], strict=False)),
            [species.name],
            result.provenance.design,
        )
        evaluator = ModelEvaluator(species, grid, point_estimate)
        observations = evaluator.observations
        log_coefficient = fitted_model.family.observation_model.compute_log_normalising_constant(
            observations.responses, observations.trials
        ).sum()
        assert evaluator.compute_log_likelihood().sum() - log_coefficient == pytest.approx(
            expected * np.mean(point_estimate.get_membership(species)), abs=1e-6
        )
