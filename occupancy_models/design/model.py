"""A validated model with its data and parameter layout: the engine's complete input."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.observation_set import NOT_RECORDED
from occupancy_models.design.confirmations import resolve_response_columns
from occupancy_models.design.parameter_layout import ParameterLayout, RandomEffectBlocks
from occupancy_models.design.state_index import LatentStateIndex
from occupancy_models.design.variable_selection import SelectionCandidates
from occupancy_models.design.visit_selection import DroppedRow, VisitSubset
from occupancy_models.errors import InputError
from occupancy_models.families.observation_data import DETECTIONS
from occupancy_models.families.registry import Family
from occupancy_models.limits import Limits
from occupancy_models.spec.distributions import Distribution
from occupancy_models.spec.prior_resolution import ResolvedPrior
from occupancy_models.spec.priors import DEFAULT_MEMBERSHIP_PRIOR
from occupancy_models.spec.request import FitRequest
from occupancy_models.terms.base import PreparedTerm
from occupancy_models.terms.fixed import CoefficientTransform
from occupancy_models.terms.linear_predictor import LinearPredictor
from occupancy_models.terms.random_effects import RandomEffects
from occupancy_models.terms.species import SpeciesTerm

MEMBERSHIP_BLOCK = "membership_probability"


@dataclass(frozen=True, eq=False)
class PreparedModel:
    """A single-species or community model that is ready to fit."""

    request: FitRequest  # with model.species resolved
    family: Family
    species: tuple[str, ...]
    states: LatentStateIndex
    predictors: tuple[LinearPredictor, ...]
    coefficient_transforms: tuple[CoefficientTransform, ...]
    species_term: SpeciesTerm | None
    selection_candidates: SelectionCandidates | None
    resolved_priors: list[ResolvedPrior]
    dropped_rows: list[DroppedRow]
    notes: list[str]
    limits: Limits
    # The (species, visits) values of each declared response other than the detections, by name.
    secondary_responses: dict[str, IntArray] = field(default_factory=dict)

    @property
    def visit_subset(self) -> VisitSubset:
        return self.states.visit_subset

    @cached_property
    def responses(self) -> NDArray[np.signedinteger]:
        """The (species, visits) detection counts, or NOT_RECORDED."""
        return self.visit_subset.survey.get_detections(self.species).take(self.visit_subset.visit_indices, 1)

    @property
    def detections(self) -> NDArray[np.signedinteger]:
        """The (species, visits) detection counts, with 0 for NOT_RECORDED."""
        return np.maximum(self.responses, 0)

    @property
    def trials(self) -> IntArray:
        """The (species, visits) trial counts, or (1, visits) if no response is missing."""
        is_recorded = self.responses != NOT_RECORDED
        return np.where(is_recorded[:1] if is_recorded.all() else is_recorded, self.visit_subset.trials, 0)

    @property
    def response_arrays(self) -> dict[str, IntArray]:
        """The (species, visits) values of every response that the observation model declares, by name."""
        return {DETECTIONS: self.detections, **self.secondary_responses}

    @property
    def certain_detections(self) -> IntArray:
        """The (species, visits) counts of the detections that establish presence."""
        counts: IntArray = self.family.observation_model.count_certain_detections(self.response_arrays)
        return counts

    @cached_property
    def secondary_response_columns(self) -> dict[str, dict[str, str]]:
        """The survey column of each secondary response, by response name and then by species."""
        return resolve_response_columns(self.visit_subset.survey, self.request.model)

    @property
    def max_trials_per_state(self) -> int:
        return int(max(np.bincount(self.states.visit_state_index, trials).max() for trials in self.trials))

    @property
    def coefficient_labels(self) -> list[tuple[str, str]]:
        """The (predictor name, column name) of each fixed coefficient, in parameter order."""
        return [
            (predictor.name, name)
            for predictor in self.predictors
            for name in predictor.fixed_matrix.column_names
        ]

    @property
    def coefficient_slices(self) -> list[slice]:
        """The slice of the parameter vector that holds each predictor's fixed coefficients."""
        blocks = (self.layout[f"{predictor.name}.coefficients"] for predictor in self.predictors)
        return [slice(block.start, block.stop) for block in blocks]

    @cached_property
    def transformed_matrices(self) -> list[FloatArray]:
        """Without random effects, predictor i is `transformed_matrices[i] @ parameters + offsets[i]`."""
        return [
            predictor.fixed_matrix.values @ transform.basis
            for predictor, transform in zip(self.predictors, self.coefficient_transforms, strict=True)
        ]

    @cached_property
    def offsets(self) -> list[FloatArray]:
        """Each predictor's (rows,) offset, including the shift of its coefficient transform."""
        matrices = (predictor.matrix for predictor in self.predictors)
        return [
            matrix.offset + matrix.values @ transform.shift[: len(matrix.column_names)]
            for matrix, transform in zip(matrices, self.coefficient_transforms, strict=True)
        ]

    @cached_property
    def joint_coefficient_transform(self) -> CoefficientTransform:
        transforms = self.coefficient_transforms
        return CoefficientTransform(
            basis=block_diag(*(transform.basis for transform in transforms)),
            shift=np.concatenate([transform.shift for transform in transforms]),
            priors=[prior for transform in transforms for prior in transform.priors],
        )

    @property
    def group_terms(self) -> list[tuple[LinearPredictor, PreparedTerm]]:
        return [(predictor, term) for predictor in self.predictors for term in predictor.group_terms]

    @property
    def random_effects(self) -> list[RandomEffects]:
        """The random effects of the group terms, followed by those of the species term."""
        return [term.random_effects for _, term in self.group_terms] + (
            [self.species_term.random_effects] if self.species_term else []
        )

    @property
    def is_augmented(self) -> bool:
        return self.species_term is not None and self.species_term.is_undetected is not None

    @cached_property
    def priors(self) -> list[Distribution | None]:
        """The prior of each global parameter, that is, each parameter other than a random effect."""
        hyperpriors = [prior for effects in self.random_effects for prior in effects.hyperpriors]
        membership_priors = [DEFAULT_MEMBERSHIP_PRIOR.distribution] if self.is_augmented else []
        return [*self.joint_coefficient_transform.priors, *hyperpriors, *membership_priors]

    @cached_property
    def layout(self) -> ParameterLayout:
        """The blocks of the parameter vector. The global parameters precede all random effects."""
        dimensions = [
            (f"{predictor.name}.coefficients", {"column": len(predictor.fixed_matrix.column_names)})
            for predictor in self.predictors
        ]
        for effects in self.random_effects:
            dimensions += effects.hyperparameter_dimensions.items()
        if self.is_augmented:
            dimensions.append((MEMBERSHIP_BLOCK, {}))
        dimensions += [
            (f"{effects.name}.values", dict(zip(("column", "species", "level"), effects.shape, strict=True)))
            for effects in self.random_effects
        ]
        return ParameterLayout.from_dimensions(dimensions)

    def get_blocks(self, effects: RandomEffects) -> RandomEffectBlocks:
        scale, partial_correlation, spatial_range = (
            self.layout[name] for name in effects.hyperparameter_dimensions
        )
        values = self.layout[f"{effects.name}.values"]
        return RandomEffectBlocks(
            scale, partial_correlation, spatial_range, values, effects.covariance_blocks
        )

    @property
    def parameter_count(self) -> int:
        return self.layout.size

    @property
    def global_parameter_count(self) -> int:
        return len(self.priors)

    @property
    def total_species_count(self) -> int:
        """The number of species, including augmented ones."""
        return self.species_term.random_effects.species_count if self.species_term else 1


@dataclass(frozen=True, eq=False)
class SeparateModels:
    """Independent single-species models. A species that cannot be fitted maps to its InputError."""

    request: FitRequest
    models: dict[str, PreparedModel | InputError]
