"""A stored fit joined with its survey: each species' parameter indices and the visits it was fitted to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.survey import Survey
from occupancy_models.design.encoder import DesignEncoder
from occupancy_models.design.model import PreparedModel
from occupancy_models.design.model_builder import build_model
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.families.registry import Family, PredictorSpec
from occupancy_models.limits import Limits
from occupancy_models.matrices.model_matrix import GroupDesign
from occupancy_models.results.derived_quantities import ParameterLabel
from occupancy_models.results.draw_layout import AUGMENTED_PREFIX, build_draw_layout, get_block_name
from occupancy_models.results.schema import ParameterKind, ParameterSummary
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.spec.request import FitRequest


@dataclass(frozen=True, eq=False)
class PredictorParameters:
    """One species' parameters for one predictor, as indices into the fit's parameter table."""

    encoder: DesignEncoder
    coefficient_indices: IntArray
    effect_indices: list[IntArray | None]  # (levels, columns) for each group; None if its effects are zero
    first_group_index: int  # among the groups of all predictors
    # (model matrix columns, coefficients): maps trait coefficients to the community mean.
    trait_weights: FloatArray | None = None


@dataclass(frozen=True, eq=False)
class SpeciesModel:
    """The model of one observed species, one augmented species, or the community mean."""

    name: str | None  # None for the community mean and for augmented species
    prepared_model: PreparedModel
    fit_key: str | None  # without pooling, the key of this species' fit
    index: int | None  # among the observed and then the augmented species; None for the community mean
    predictor_parameters: dict[str, PredictorParameters]

    @property
    def design_key(self) -> int:
        """Equal for species with the same visits, which can therefore share their design matrices."""
        return id(self.prepared_model.states)

    @property
    def is_observed(self) -> bool:
        return self.name is not None


def build_species_models(
    model: PreparedModel,
    parameters: Sequence[ParameterLabel | ParameterSummary],
    encoders: Mapping[str, DesignEncoder],
    fit_key: str | None = None,
) -> list[SpeciesModel]:
    """Return the observed species, then the augmented species, and last the community mean if any."""
    observed_count, species_count = len(model.species), model.total_species_count
    layout = build_draw_layout(parameters, species_count - observed_count)
    column_bounds = np.cumsum([len(predictor.matrix.column_names) for predictor in model.predictors])

    def get_indices(block_name: str, species_index: int = 0) -> IntArray:
        if species_index >= observed_count:
            return layout[AUGMENTED_PREFIX + block_name].get_row_indices(species_index - observed_count)
        return layout[block_name].get_row_indices(species_index)

    def get_effect_indices(
        predictor_name: str, group: GroupDesign, species_index: int | None
    ) -> IntArray | None:
        row = species_index if group.by_species else 0
        if row is None:
            return None
        return get_indices(get_block_name(ParameterKind.EFFECT, predictor_name, group.name), row).reshape(
            len(group.levels), -1
        )

    def build_predictor_parameters(species_index: int | None) -> dict[str, PredictorParameters]:
        by_predictor, first_group_index = {}, 0
        for predictor_index, predictor in enumerate(model.predictors):
            name, trait_weights = predictor.name, None
            effect_indices = [
                get_effect_indices(name, group, species_index) for group in encoders[name].design.groups
            ]
            if model.species_term and species_index is not None:
                all_indices = get_indices(get_block_name(ParameterKind.SPECIES), species_index)
                coefficient_indices = np.split(all_indices, column_bounds)[predictor_index]
            else:
                coefficient_indices = get_indices(get_block_name(ParameterKind.COEFFICIENT, name))
                trait_weights = predictor.trait_design.weights.mean(axis=0) if model.species_term else None
            by_predictor[name] = PredictorParameters(
                encoders[name], coefficient_indices, effect_indices, first_group_index, trait_weights
            )
            first_group_index += len(effect_indices)
        return by_predictor

    species_names = [*model.species, *[None] * (species_count - observed_count)]
    species_models = [
        SpeciesModel(name, model, fit_key, index, build_predictor_parameters(index))
        for index, name in enumerate(species_names)
    ]
    if model.species_term:
        species_models.append(SpeciesModel(None, model, fit_key, None, build_predictor_parameters(None)))
    return species_models


@dataclass(frozen=True, eq=False)
class FittedModel:
    """A stored fit and its survey. No member reads the fit's arrays, so validation need not load them."""

    id: str
    fit: StoredFit
    survey: Survey
    limits: Limits

    @cached_property
    def request(self) -> FitRequest:
        provenance = self.fit.result.provenance
        return FitRequest.model_validate(provenance.model_dump(include=set(FitRequest.model_fields)))

    @property
    def family(self) -> Family:
        return self.request.model.resolved_family

    @property
    def is_maximum_likelihood(self) -> bool:
        return self.request.method.name == "mle"

    @cached_property
    def fits_by_key(self) -> Mapping[str | None, StoredFit]:
        """Each species' fit by name without pooling; otherwise the whole fit, under the key None."""
        return {**self.fit.species_fits} or {None: self.fit}  # type: ignore[dict-item]

    @cached_property
    def species_models(self) -> list[SpeciesModel]:
        prepared = build_model(self.survey, self.request, self.limits, self.fit.result.transform_state)
        species_models = []
        for fit_key, fit in self.fits_by_key.items():
            model = prepared if isinstance(prepared, PreparedModel) else prepared.models[fit_key or ""]
            assert isinstance(model, PreparedModel)
            encoders = {name: DesignEncoder(design) for name, design in fit.result.provenance.design.items()}
            species_models += build_species_models(model, fit.result.parameters, encoders, fit_key)
        return species_models

    @property
    def community_mean(self) -> SpeciesModel | None:
        return next((species for species in self.species_models if species.index is None), None)

    def select_species(self, names: Sequence[str] | None = None) -> list[SpeciesModel]:
        """Return the named species, or all observed species. Raises InputError if one was not fitted."""
        species_by_name = {
            species.name: species for species in self.species_models if species.name is not None
        }
        raise_if_errors(
            ErrorDetail(field="species", value=finding.species, message=finding.message)
            for finding in self.fit.result.verdict.findings
            if finding.code == "not_fitted" and finding.species in (names or ())
        )
        raise_if_errors(
            ErrorDetail(
                field="species",
                value=name,
                message="The fit has no such species.",
                advice=suggest_name(name, list(species_by_name)),
            )
            for name in names or ()
            if name not in species_by_name
        )
        return [species_by_name[name] for name in dict.fromkeys(names or species_by_name)]

    def get_predictor(self, name: str | None) -> PredictorSpec:
        """Return predictor `name`, or the family's first.

        For a derived quantity, the result has the name of the formula from which it is computed.
        """
        predictors = self.family.predictable_quantities
        if name is not None and name not in predictors:
            raise InputError(
                ErrorDetail(
                    field="predictor",
                    value=name,
                    message=f"The {self.family.name} family has no such predictor.",
                    advice=suggest_name(name, list(predictors)),
                )
            )
        return predictors[name or next(iter(predictors))]
