"""Helpers that fit models and run analyses in process, without the service."""

from occupancy_models.analyses.base import AnalysisInputs
from occupancy_models.design.model_builder import build_model
from occupancy_models.limits import Limits
from occupancy_models.pipeline.analysis import run_analysis
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.spec.request import FitRequest

MLE_METHOD = {"name": "mle"}


def fit_test_model(survey, occupancy=None, detection=None, *, name="one", model=None, **request_fields):
    """Fit a model, and round-trip the fit through its stored format."""
    formulas = {
        predictor: formula
        for predictor, formula in (("occupancy", occupancy), ("detection", detection))
        if formula
    }
    request = FitRequest(model={"formulas": formulas} | (model or {}), **request_fields)
    fit = fit_model(build_model(survey, request))
    return FittedModel(name, StoredFit.from_bytes(fit.to_bytes()), survey, Limits())


def run_test_analysis(request_class, /, *fits, upload=b"", survey=None, **fields):
    """Run `request_class(**fields)` on `fits`, and return its JSON result."""
    inputs = AnalysisInputs(fits, upload, survey)
    return run_analysis(request_class(**fields), inputs, fit_model)[0]


def get_draws_by_name(fitted_model):
    """Return each parameter's draws, with the chains concatenated."""
    fit = fitted_model.fit
    return {row.name: fit.draws[..., index].ravel() for index, row in enumerate(fit.result.parameters)}


def get_column(rows, name):
    return [row[name] for row in rows]
