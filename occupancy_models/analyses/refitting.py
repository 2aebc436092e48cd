"""Refitting of a model to a subset of its sites or to simulated responses."""

from collections.abc import Iterable

import numpy as np

from occupancy_models.analyses.base import ExecutionContext
from occupancy_models.analyses.model_evaluation import DenseObservations, ModelEvaluator
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.observation_set import NOT_RECORDED, select_integer_dtype
from occupancy_models.data.survey import Survey
from occupancy_models.design.model_builder import build_model
from occupancy_models.families.observation_data import DETECTIONS
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.spec.request import FitRequest


def refit_model(
    fitted_model: FittedModel, survey: Survey, request: FitRequest, context: ExecutionContext
) -> FittedModel:
    """Fit `request` to `survey`, keeping the id and the limits of `fitted_model`."""
    fit = context.fit_model(build_model(survey, request, fitted_model.limits))
    return FittedModel(fitted_model.id, fit, survey, fitted_model.limits)


def replace_responses(
    survey: Survey, responses: Iterable[tuple[ModelEvaluator, DenseObservations]]
) -> Survey:
    """Return `survey` with each evaluator's responses replaced by the first draw of its observations."""
    detections = survey.get_detections().astype(
        select_integer_dtype(1 if survey.trials is None else int(survey.trials.max()))
    )
    for evaluator, observations in responses:
        model, species_name = evaluator.grid.prepared_model, evaluator.species.name or ""
        for name, columns in model.secondary_response_columns.items():
            values = np.full(len(survey.visit_site_index), np.nan)
            values[model.visit_subset.visit_indices] = observations.responses[name][0]
            survey = survey.replace_visit_covariate(columns[species_name], TypedColumn(values))
        successes = np.where(observations.trials[0] > 0, observations.responses[DETECTIONS][0], NOT_RECORDED)
        detections[survey.species.index(species_name), model.visit_subset.visit_indices] = successes
    return survey.replace_detections(detections)
