"""Validates a fit request and estimates its cost, without loading JAX."""

from dataclasses import dataclass
from functools import cached_property

from occupancy_models.data.survey import Survey
from occupancy_models.design.model import PreparedModel, SeparateModels
from occupancy_models.design.model_builder import build_model
from occupancy_models.families.registry import FAMILIES
from occupancy_models.limits import Limits
from occupancy_models.matrices.model_matrix import FitTransformState
from occupancy_models.spec.request import FitRequest


@dataclass(frozen=True, eq=False)
class FitPlan:
    """A validated fit. The same arguments to `plan_fit` give the same plan in any process."""

    model: PreparedModel | SeparateModels

    @property
    def request(self) -> FitRequest:
        """The request, with `model.species` resolved."""
        return self.model.request

    @cached_property
    def task_models(self) -> dict[str | None, PreparedModel]:
        """The model of each task, keyed by `FitTask.species`."""
        if isinstance(self.model, PreparedModel):
            return {None: self.model}
        return {
            species: model for species, model in self.model.models.items() if isinstance(model, PreparedModel)
        }

    @cached_property
    def max_task_cost(self) -> int:
        return max(
            estimate_cost(model.request, len(model.visit_subset), len(model.species))
            for model in self.task_models.values()
        )


def plan_fit(
    survey: Survey, request: FitRequest, limits: Limits, transform_state: FitTransformState | None = None
) -> FitPlan:
    """Raises InputError if `request` cannot be fitted. Transforms in `transform_state` are reused."""
    return FitPlan(build_model(survey, request, limits, transform_state))


def estimate_cost(request: FitRequest, visit_count: int, species_count: int) -> int:
    """Returns visits times modelled species, weighted by the family's cost relative to a binary state.

    `species_count` is the survey's, and applies if `request` names no species.
    """
    model = request.model
    modelled_species_count = model.community.max_species or len(model.species or ()) or species_count
    state_process = FAMILIES[model.family].state_process
    return visit_count * modelled_species_count * state_process.relative_cost
