"""Simulation of a new dataset from a model with specified parameter values."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, FiniteFloat, model_validator

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext, SeededRequest
from occupancy_models.analyses.model_evaluation import ModelEvaluator, SiteBatcher
from occupancy_models.analyses.output import AnalysisOutput, AnalysisResult, build_table
from occupancy_models.analyses.refitting import replace_responses
from occupancy_models.arrays import FloatArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.layout import Layout
from occupancy_models.data.loader import read_survey
from occupancy_models.data.observation_set import NOT_RECORDED
from occupancy_models.data.survey import CovariateLevel, Survey
from occupancy_models.design.basis_refinement import refine_basis
from occupancy_models.design.confirmations import list_response_columns
from occupancy_models.design.encoder import DesignEncoder
from occupancy_models.design.model import PreparedModel
from occupancy_models.design.model_builder import build_model
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.limits import Limits
from occupancy_models.matrices.hsgp_basis import HsgpBasis
from occupancy_models.results.checks.verdict import MIN_RANGE_RESOLUTION_RATIO
from occupancy_models.results.derived_quantities import ParameterLabel, ReportedQuantities
from occupancy_models.results.fitted_model import build_species_models
from occupancy_models.results.parameter_draws import ParameterDraws
from occupancy_models.results.schema import ParameterKind
from occupancy_models.spec.distributions import Distribution
from occupancy_models.spec.prior_resolution import normalise_term_name
from occupancy_models.spec.request import BoundedString, FitRequest, ModelSpec, NameList, StrictModel
from occupancy_models.terms.base import PreparedTerm
from occupancy_models.terms.species import SPECIES_GROUP

RANDOM_EFFECT_KINDS = (ParameterKind.SPECIES, ParameterKind.EFFECT)


class SimulatedCovariate(StrictModel):
    level: CovariateLevel = CovariateLevel.SITE
    values: (
        BoundedString | Annotated[list[BoundedString | FiniteFloat], Field(min_length=1, max_length=10_000)]
    ) = Field("normal(0, 1)", description="A distribution, or a list of values to sample uniformly.")

    @model_validator(mode="after")
    def _validate_distribution(self) -> Self:
        if isinstance(self.values, str):
            Distribution.from_text(self.values)
        return self

    def sample_values(self, value_count: int, rng: np.random.Generator) -> Any:
        """Return a (value_count,) array of floats from the distribution, or of objects from the list."""
        if isinstance(self.values, str):
            return Distribution.from_text(self.values).scipy_distribution.rvs(value_count, random_state=rng)
        return np.array(self.values, dtype=object)[rng.integers(len(self.values), size=value_count)]


class SimulationDesign(StrictModel):
    sites: int = Field(ge=2, le=10**7)
    visits: int = Field(ge=1, le=10**6, description="The number of visits to each site in each season.")
    seasons: list[Annotated[int, Field(ge=-(10**6), le=10**6)]] = Field([1], min_length=1)
    species: NameList | None = Field(None, description="Defaults to the model's species, or to one species.")
    covariates: dict[BoundedString, SimulatedCovariate] = Field({}, max_length=200)


class SimulationResult(AnalysisResult):
    dataset: str | None = Field(None, description="The id of the new dataset.")


class SimulationRequest(SeededRequest):
    """Simulates a new dataset from a model, its parameter values and a survey design."""

    kind: ClassVar[str] = "simulations"
    result_model: ClassVar[type[AnalysisResult]] = SimulationResult

    model: ModelSpec = Field(default_factory=ModelSpec)
    parameters: dict[BoundedString, Annotated[float, Field(ge=-1e6, le=1e6)]] = Field(
        description="Values by parameter name, as a fit reports them. "
        "Random effects and species-level coefficients are sampled unless specified."
    )
    design: SimulationDesign | None = None
    dataset: BoundedString | None = Field(
        None, description="Instead of `design`: a dataset whose visits and covariates are reused."
    )
    missing: Literal["refuse", "drop"] = Field(
        "refuse",
        description="Whether to reject or drop visits of `dataset` in which a required covariate is missing.",
    )

    @model_validator(mode="after")
    def _validate_options(self) -> Self:
        if (self.design is None) == (self.dataset is None):
            raise ValueError("Give either a design or a dataset.")
        model = self.model
        if model.priors or model.selection or model.community.max_species or model.pooling == "none":
            raise ValueError(
                "A simulation takes no priors, selection, max_species or pooling=none, "
                "because its parameter values are specified."
            )
        return self

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        # With one stream, responses would be correlated with the covariates of a dataset from the same seed.
        design_rng, effects_rng, response_rng = np.random.default_rng(self.seed).spawn(3)
        survey = inputs.survey or _build_template_survey(self.design, self.model, inputs.limits, design_rng)
        for name in list_response_columns(self.model):
            survey = survey.replace_visit_covariate(
                survey.resolve_name(name), TypedColumn(np.zeros(len(survey.visit_site_index)))
            )
        request = FitRequest.model_validate(
            {"model": self.model, "missing": self.missing, "method": {"chains": 1, "draws": 10}}
        )
        model = build_model(survey, request, inputs.limits)
        assert isinstance(model, PreparedModel)
        labels = ReportedQuantities.from_model(model).labels
        while refined_model := refine_basis(model, self._build_range_vector(model, labels)):
            model, labels = refined_model, ReportedQuantities.from_model(refined_model).labels
        raise_if_errors(
            ErrorDetail(
                field="parameters",
                value=term.design.name,
                message=f"For these sites, the shortest range that can be simulated is {min_range:.3g}.",
            )
            for _, term in model.group_terms
            if isinstance(basis := term.design.basis, HsgpBasis)
            and self._build_range_vector(model, labels)[model.get_blocks(term.random_effects).range.start]
            < (min_range := MIN_RANGE_RESOLUTION_RATIO * basis.resolution)
        )
        values = _sample_random_effects(model, labels, self._resolve_parameters(labels), effects_rng)
        return partial(self._execute_plan, model, labels, values, response_rng)

    def _build_range_vector(self, model: PreparedModel, labels: Sequence[ParameterLabel]) -> FloatArray:
        """Return a parameter vector of `model` that is zero except for the spatial ranges."""
        values = np.zeros(model.global_parameter_count)
        range_indices = [
            index for effects in model.random_effects for index in model.get_blocks(effects).range.indices
        ]
        is_range = [label.kind is ParameterKind.RANGE for label in labels]
        values[range_indices] = self._resolve_parameters(labels)[is_range]
        return values

    def _resolve_parameters(self, labels: Sequence[ParameterLabel]) -> FloatArray:
        """Return the value of each label. Correlations default to zero, and random effects to NaN."""
        indices_by_name = {normalise_term_name(label.name): index for index, label in enumerate(labels)}
        names, values = [label.name for label in labels], np.full(len(labels), np.nan)
        raise_if_errors(
            ErrorDetail(
                field="parameters",
                value=name,
                message="The model has no such parameter.",
                advice=suggest_name(name, names),
            )
            for name in self.parameters
            if normalise_term_name(name) not in indices_by_name
        )
        specified_indices = [indices_by_name[normalise_term_name(name)] for name in self.parameters]
        values[specified_indices] = list(self.parameters.values())
        values[[label.kind is ParameterKind.CORRELATION for label in labels] & np.isnan(values)] = 0
        raise_if_errors(
            ErrorDetail(
                field="parameters",
                value=label.name,
                message="The parameter requires a value."
                if np.isnan(value)
                else f"The {label.kind} cannot be negative, but is {value:g}.",
            )
            for label, value in zip(labels, values, strict=True)
            if (np.isnan(value) and label.kind not in RANDOM_EFFECT_KINDS)
            or (label.kind in (ParameterKind.SD, ParameterKind.RANGE) and value < 0)
        )
        return values

    def _execute_plan(
        self,
        model: PreparedModel,
        labels: Sequence[ParameterLabel],
        values: FloatArray,
        rng: np.random.Generator,
        _context: ExecutionContext,
    ) -> AnalysisOutput:
        encoders = {predictor.name: DesignEncoder(predictor.design) for predictor in model.predictors}
        batcher = SiteBatcher(
            [species for species in build_species_models(model, labels, encoders) if species.is_observed]
        )
        evaluators = (
            ModelEvaluator(species, grid, ParameterDraws(values[None]))
            for species, grid in zip(batcher.species_models, batcher.grids, strict=True)
        )
        template = model.visit_subset.survey
        # Cleared first, so that no observed response can appear in the simulated dataset.
        empty_survey = template.replace_detections(np.full_like(template.get_detections(), NOT_RECORDED))
        responses = (
            (evaluator, evaluator.simulate_observations(evaluator.infer_states(rng, conditional=False), rng))
            for evaluator in evaluators
        )
        simulated_survey = replace_responses(empty_survey, responses)
        note = f"Simulated from the {model.family.name} family with seed {self.seed}."
        survey = replace(
            simulated_survey.select_subset(model.species, model.visit_subset.visit_indices), notes=(note,)
        )
        return AnalysisOutput(
            {"rows": build_table({"name": [label.name for label in labels], "value": values})}, survey=survey
        )


def _sample_random_effects(
    model: PreparedModel, labels: Sequence[ParameterLabel], specified: FloatArray, rng: np.random.Generator
) -> FloatArray:
    """Replace the NaNs of `specified` by normal draws with its standard deviations and correlations."""
    indices_by_group: dict[tuple[str | None, str | None], dict[ParameterKind, list[int]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for index, label in enumerate(labels):
        is_species_level = label.kind is ParameterKind.SPECIES or label.group == SPECIES_GROUP
        key = (None, SPECIES_GROUP) if is_species_level else (label.predictor, label.group)
        indices_by_group[key][label.kind].append(index)
    values = specified.copy()
    terms: dict[object, PreparedTerm] = {
        (predictor.name, term.design.name): term for predictor, term in model.group_terms
    }
    for key, indices_by_kind in indices_by_group.items():
        if not (sd_indices := indices_by_kind[ParameterKind.SD]):
            continue
        correlation, sd_labels = np.eye(len(sd_indices)), [labels[index] for index in sd_indices]
        for index in indices_by_kind[ParameterKind.CORRELATION]:
            row, column = _find_correlation_indices(model, labels[index], sd_labels)
            correlation[row, column] = correlation[column, row] = specified[index]
        if np.linalg.eigvalsh(correlation).min() <= 0:
            message = f"The correlations of {key[1]} do not form a positive definite matrix."
            raise InputError(ErrorDetail(field="parameters", message=message))
        effect_indices = indices_by_kind[ParameterKind.SPECIES] + indices_by_kind[ParameterKind.EFFECT]
        effects = (
            rng.normal(size=(len(effect_indices) // len(sd_indices), len(sd_indices)))
            @ np.linalg.cholesky(correlation).T
            * specified[sd_indices]
        )
        if key in terms:
            ranges = specified[indices_by_kind[ParameterKind.RANGE]]
            effects = terms[key].term.simulate_effects(effects, terms[key].random_effects, ranges)
        elif key[1] == SPECIES_GROUP:
            for predictor, coefficient_slice in zip(model.predictors, model.coefficient_slices, strict=True):
                effects[:, [label.predictor == predictor.name for label in sd_labels]] += (
                    predictor.trait_design.weights @ specified[coefficient_slice]
                )
        values[effect_indices] = effects.ravel()
    return np.where(np.isnan(specified), values, specified)


def _find_correlation_indices(
    model: PreparedModel, label: ParameterLabel, sd_labels: Sequence[ParameterLabel]
) -> list[int]:
    """Return the indices in `sd_labels` of the two random effects whose correlation is `label`."""
    if label.group == SPECIES_GROUP:
        predictor_names = [predictor.name for predictor in model.family.correlated_intercept_predictors]
        return [
            index
            for index, sd_label in enumerate(sd_labels)
            if sd_label.predictor in predictor_names and sd_label.term == label.term
        ]
    indices_by_term = {
        f"{row_label.term}, {column_label.term}": [row, column]
        for row, row_label in enumerate(sd_labels)
        for column, column_label in enumerate(sd_labels)
    }
    return indices_by_term[label.term or ""]


def _build_template_survey(
    design: SimulationDesign | None, model: ModelSpec, limits: Limits, rng: np.random.Generator
) -> Survey:
    """Build a survey with the visits of `design`, sampled covariates and no detections."""
    assert design is not None
    seasons, species_names = sorted(set(design.seasons)), design.species or model.species or ["species"]
    season_range = np.arange(seasons[0], seasons[-1] + 1)
    limits.check_limit("max_seasons", len(season_range), "The design")
    row_count = design.sites * max(len(seasons) * design.visits, len(season_range))
    limits.check_table_size("visits", row_count, 3 + len(species_names) + len(design.covariates))
    site_index, season_index, visit_index = np.indices((design.sites, len(seasons), design.visits)).reshape(
        3, -1
    )
    id_columns = {"site": site_index + 1, "season": np.take(seasons, season_index), "visit": visit_index + 1}
    name_counts = Counter([*id_columns, *design.covariates, *species_names])
    raise_if_errors(
        ErrorDetail(field="design", value=name, message="Another column already has this name.")
        for name in name_counts
        if name_counts[name] > 1
    )

    # A season with no visits also needs covariates, because its state transition uses them.
    site_ids = np.arange(1, design.sites + 1)
    tables_by_level: dict[CovariateLevel, tuple[str, dict[str, Any]]] = {
        CovariateLevel.VISIT: ("visits", id_columns | dict.fromkeys(species_names, 0 * site_index)),
        CovariateLevel.SEASON: (
            "site_seasons",
            {"site": site_ids.repeat(len(season_range)), "season": np.tile(season_range, design.sites)},
        ),
        CovariateLevel.SITE: ("sites", {"site": site_ids}),
    }
    tables = dict([tables_by_level[CovariateLevel.VISIT]])
    for name, covariate in design.covariates.items():
        table = tables.setdefault(*tables_by_level[covariate.level])
        table[name] = covariate.sample_values(len(table["site"]), rng)
    json_tables = {
        role: {name: column.tolist() for name, column in table.items()} for role, table in tables.items()
    }
    return read_survey(
        json_tables, Layout(responses={name: name for name in species_names}, missing=[]), limits
    )
