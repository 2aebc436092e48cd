"""Merges the results of a plan's tasks into one fit, without loading JAX."""

from collections.abc import Mapping

from occupancy_models.design.model import PreparedModel
from occupancy_models.pipeline.planning import FitPlan
from occupancy_models.results.fit_builder import merge_species_fits
from occupancy_models.results.stored_fit import StoredFit


def merge_results(plan: FitPlan, results: Mapping[str | None, StoredFit | Exception]) -> StoredFit:
    """Merges `results`, keyed by `FitTask.species` in any order. If all are errors, raises the first."""
    outcomes = [results[species] for species in plan.task_models]
    first_fit = next((outcome for outcome in outcomes if isinstance(outcome, StoredFit)), None)
    if first_fit is None:
        raise next(outcome for outcome in outcomes if isinstance(outcome, Exception))
    if isinstance(plan.model, PreparedModel):
        return first_fit
    return merge_species_fits(
        plan.model,
        {
            species: results[species] if isinstance(model, PreparedModel) else model
            for species, model in plan.model.models.items()
        },
    )
