"""Builds a model from a request and a survey, with all validation that does not require fitting."""

import json
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from occupancy_models.arrays import BoolArray
from occupancy_models.data.observation_set import NOT_RECORDED
from occupancy_models.data.survey import Survey
from occupancy_models.design.confirmations import read_responses, resolve_response_columns
from occupancy_models.design.hessian_structure import find_hessian_blocks
from occupancy_models.design.identifiability import check_identifiability
from occupancy_models.design.model import PreparedModel, SeparateModels
from occupancy_models.design.predictor_builder import LinearPredictorBuilder
from occupancy_models.design.state_index import (
    LatentStateIndex,
    build_state_index,
    find_visits_after_missing_covariate,
)
from occupancy_models.design.variable_selection import find_selection_candidates
from occupancy_models.design.visit_selection import DroppedRow, select_visits
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.families.registry import FAMILIES, Family, SeasonScope
from occupancy_models.limits import Limits
from occupancy_models.matrices.expression_evaluator import TransformState
from occupancy_models.matrices.model_matrix import POOLED_KEY, FitTransformState
from occupancy_models.spec.compatibility import ModelFeature, find_conflicts
from occupancy_models.spec.formula import Formula, format_interaction, parse_formula
from occupancy_models.spec.prior_resolution import PriorResolver, PriorTarget, normalise_term_name
from occupancy_models.spec.priors import DEFAULT_MEMBERSHIP_PRIOR
from occupancy_models.spec.request import MIN_CHAIN_COUNT, FitRequest, NutsOptions
from occupancy_models.terms.fixed import build_coefficient_transform
from occupancy_models.terms.species import SPECIES_GROUP, build_species_term


def build_model(
    survey: Survey,
    request: FitRequest,
    limits: Limits | None = None,
    transform_state: FitTransformState | None = None,
) -> PreparedModel | SeparateModels:
    """Build the model, or raise InputError if `request` cannot be fitted to `survey`.

    Transforms that `transform_state` contains are reused instead of being fitted again.
    """
    limits, transform_state = limits or Limits(), transform_state or {}
    species_by_casefold = {name.casefold(): name for name in survey.species}
    requested_species = (
        name if name in survey.species else species_by_casefold.get(name.casefold(), name)
        for name in request.model.species or ()
    )
    species = tuple(dict.fromkeys(requested_species)) or survey.species
    request = _replace_species(request, species)
    formulas = {name: parse_formula(text) for name, text in request.model.formulas.items()}
    _check_names_exist(survey, request, formulas)
    raise_if_errors(
        find_conflicts(FAMILIES[request.model.family], _detect_features(survey, request, formulas))
    )
    response_columns = resolve_response_columns(survey, request.model)
    limits.check_limit(
        "max_species", max(len(species), request.model.community.max_species or 0), "The model"
    )

    if request.model.pooling == "partial":
        model = _build_single_model(
            survey, request, formulas, species, limits, transform_state.get(POOLED_KEY, {})
        )
        _check_draw_limit(request, model.parameter_count, limits)
        return _attach_secondary_responses(model, response_columns)
    outcomes: dict[str, PreparedModel | InputError] = {}
    design_cache: dict[bytes, PreparedModel | InputError] = {}
    for name in species:
        species_request = _replace_species(request, (name,))
        species_state = transform_state.get(name, {})
        # Species with the same recorded visits and transform state have the same design.
        cache_key = (
            np.packbits(_flag_recorded_visits(survey, (name,))).tobytes()
            + json.dumps(species_state, sort_keys=True).encode()
        )
        if cache_key not in design_cache:
            try:
                design_cache[cache_key] = _build_single_model(
                    survey, species_request, formulas, (name,), limits, species_state
                )
            except InputError as error:
                design_cache[cache_key] = error
        outcome = design_cache[cache_key]
        if isinstance(outcome, PreparedModel):
            outcome = _attach_secondary_responses(
                replace(outcome, request=species_request, species=(name,)), response_columns
            )
        outcomes[name] = outcome
    if all(isinstance(outcome, InputError) for outcome in design_cache.values()):
        raise next(outcome for outcome in design_cache.values() if isinstance(outcome, InputError))
    _check_draw_limit(
        request,
        sum(outcome.parameter_count for outcome in outcomes.values() if isinstance(outcome, PreparedModel)),
        limits,
    )
    return SeparateModels(request, outcomes)


def _attach_secondary_responses(
    model: PreparedModel, columns: Mapping[str, Mapping[str, str]]
) -> PreparedModel:
    if not columns:
        return model
    responses, notes = read_responses(
        model.visit_subset, columns, dict(zip(model.species, model.responses, strict=True))
    )
    return replace(model, secondary_responses=responses, notes=[*model.notes, *notes])


def _replace_species(request: FitRequest, species: tuple[str, ...]) -> FitRequest:
    return request.model_copy(update={"model": request.model.model_copy(update={"species": list(species)})})


def _flag_recorded_visits(survey: Survey, species: tuple[str, ...]) -> BoolArray:
    responses = survey.get_detections(species)
    return np.any(responses != NOT_RECORDED, axis=0)


def _check_names_exist(survey: Survey, request: FitRequest, formulas: Mapping[str, Formula]) -> None:
    variable_names = [*survey.variable_names, *survey.traits]
    group_names = [
        format_interaction(group.grouping) for formula in formulas.values() for group in formula.groups
    ]
    group_names += [
        call.source_text
        for formula in formulas.values()
        for call in (*formula.random_walks, *formula.basis_terms)
    ]
    errors = [
        ErrorDetail(
            field="model.species",
            value=name,
            message="The dataset has no such species.",
            advice=suggest_name(name, survey.species),
        )
        for name in request.model.species or ()
        if name not in survey.species
    ]
    errors += [
        ErrorDetail(
            field=f"model.formulas.{predictor_name}",
            column=name,
            message="The dataset has no such covariate.",
            advice="Remove the term: in a community model every coefficient already varies by species."
            if name == SPECIES_GROUP
            else suggest_name(name, variable_names),
        )
        for predictor_name, formula in formulas.items()
        for name in formula.variable_names
        if survey.resolve_name(name) not in variable_names
    ]
    errors += [
        ErrorDetail(
            field="model.community.shared_groups",
            value=name,
            message="No formula has a random-effect term with this name.",
            advice=suggest_name(name, group_names),
        )
        for name in request.model.community.shared_groups
        if normalise_term_name(name) not in map(normalise_term_name, group_names)
    ]
    raise_if_errors(errors)


def _detect_features(
    survey: Survey, request: FitRequest, formulas: Mapping[str, Formula]
) -> set[ModelFeature]:
    model_spec, community = request.model, request.model.community
    basis_functions = {call.function for formula in formulas.values() for call in formula.basis_terms}
    feature_flags = {
        ModelFeature(request.method.name): True,
        ModelFeature.TRIALS: survey.trials is not None,
        ModelFeature.GROUP_EFFECTS: any(formula.groups for formula in formulas.values()),
        ModelFeature.RANDOM_WALK: any(formula.random_walks for formula in formulas.values()),
        ModelFeature.SMOOTH: "s" in basis_functions,
        ModelFeature.FIELD: "gp" in basis_functions,
        ModelFeature.COMMUNITY: model_spec.pooling == "partial" and len(model_spec.species or ()) > 1,
        ModelFeature.CORRELATED_INTERCEPTS: community.correlated_intercepts,
        ModelFeature.TRAITS: any(
            survey.select_traits(formula.variable_names) for formula in formulas.values()
        ),
        ModelFeature.AUGMENTATION: community.max_species is not None,
        ModelFeature.SHARED_GROUPS: bool(community.shared_groups),
        ModelFeature.NO_POOLING: model_spec.pooling == "none",
        ModelFeature.SELECTION: model_spec.selection is not None,
        ModelFeature.CONFIRMATIONS: model_spec.confirmed is not None,
    }
    return {feature for feature, is_used in feature_flags.items() if is_used}


def _build_single_model(
    survey: Survey,
    request: FitRequest,
    formulas: Mapping[str, Formula],
    species: tuple[str, ...],
    limits: Limits,
    transform_states: Mapping[str, TransformState],
) -> PreparedModel:
    model_spec, family = request.model, request.model.resolved_family
    prior_resolver = PriorResolver(model_spec.priors)
    states, dropped_rows, notes = _select_visits_and_states(
        survey, request, family, formulas, _flag_recorded_visits(survey, species), limits
    )
    total_species_count = model_spec.community.max_species or len(species)
    cell_count = total_species_count * max(len(states.visit_subset), states.unit_count * states.season_count)
    limits.check_limit("max_model_cells", cell_count * family.state_process.relative_cost, "The model")

    is_mle = request.method.name == "mle"
    builder = LinearPredictorBuilder(
        model_spec, states, species, total_species_count, prior_resolver, limits, transform_states, is_mle
    )
    predictors = tuple(map(builder.build_predictor, family.predictors))
    fixed_matrices = {predictor.name: predictor.fixed_matrix for predictor in predictors}
    selection = model_spec.selection
    candidates = find_selection_candidates(selection, fixed_matrices, prior_resolver) if selection else None
    column_stops = np.cumsum([len(matrix.column_names) for matrix in fixed_matrices.values()])
    is_candidate = (
        candidates.coefficient_mask.any(axis=0) if candidates else np.zeros(column_stops[-1], dtype=bool)
    )
    has_user_slab = selection is not None and selection.slab_precision is not None
    transforms = tuple(
        build_coefficient_transform(name, matrix, prior_resolver, candidate_mask, has_user_slab)
        for (name, matrix), candidate_mask in zip(
            fixed_matrices.items(), np.split(is_candidate, column_stops[:-1]), strict=True
        )
    )
    model = PreparedModel(
        request=request,
        family=family,
        species=species,
        states=states,
        predictors=predictors,
        coefficient_transforms=transforms,
        species_term=None,
        selection_candidates=candidates,
        resolved_priors=prior_resolver.resolved_priors,
        dropped_rows=dropped_rows,
        notes=notes + states.notes,
        limits=limits,
    )
    if len(species) > 1:
        correlated_predictors = (
            family.correlated_intercept_predictors if model_spec.community.correlated_intercepts else ()
        )
        fixed_bases = [transform.basis for transform in transforms]
        is_undetected = _augment_species(model, prior_resolver)
        species_term = build_species_term(
            predictors, fixed_bases, correlated_predictors, total_species_count, is_undetected, prior_resolver
        )
        model = replace(model, species_term=species_term)
    prior_resolver.check_all_priors_matched()
    check_identifiability(model)
    if model.random_effects and not isinstance(request.method, NutsOptions):
        subject = "For maximum likelihood (nuts has no such limit), the model"
        limits.check_limit("max_mle_coupling", find_hessian_blocks(model).coupled_effect_count, subject)
    return model


def _select_visits_and_states(
    survey: Survey,
    request: FitRequest,
    family: Family,
    formulas: Mapping[str, Formula],
    is_recorded: BoolArray,
    limits: Limits,
) -> tuple[LatentStateIndex, list[DroppedRow], list[str]]:
    names_by_scope: dict[SeasonScope, list[str]] = {scope: [] for scope in SeasonScope}
    for predictor in family.predictors:
        for name in formulas[predictor.name].variable_names:
            if not survey.select_traits([name]):
                scope = SeasonScope.VISITED if survey.is_site_covariate(name) else predictor.season_scope
                names_by_scope[scope].append(name)
    visits, dropped_rows, notes = select_visits(
        survey, request, is_recorded, names_by_scope[SeasonScope.VISITED]
    )
    while True:
        states = build_state_index(family, visits, limits)
        is_dropped, newly_dropped_rows = find_visits_after_missing_covariate(
            states, names_by_scope, reject_missing=request.missing == "refuse"
        )
        if not is_dropped.any():
            return states, dropped_rows, notes
        # Dropping visits may change the calendar's first season, whose covariates must then be checked.
        visits, dropped_rows = visits.drop_rows(is_dropped), dropped_rows + newly_dropped_rows


def _augment_species(model: PreparedModel, prior_resolver: PriorResolver) -> BoolArray | None:
    """Record the membership prior and return the (max_species,) mask of undetected species.

    Return None if the request has no data augmentation.
    """
    max_species, observed_count = model.request.model.community.max_species, len(model.species)
    if max_species is None:
        return None
    is_undetected = ~model.detections.any(axis=1)
    if max_species < (observed_count if is_undetected.any() else observed_count + 1):
        raise InputError(
            ErrorDetail(
                field="model.community.max_species",
                message=f"max_species={max_species} is too small to allow for undetected species: "
                f"the fit already has {observed_count} species.",
                advice="max_species is the upper bound on total species richness. "
                "Start with twice the number of detected species.",
            )
        )
    prior_resolver.add_resolved_prior(DEFAULT_MEMBERSHIP_PRIOR, PriorTarget(), is_user_specified=False)
    return np.append(is_undetected, np.ones(max_species - observed_count, dtype=bool))


def _check_draw_limit(request: FitRequest, parameter_count: int, limits: Limits) -> None:
    if isinstance(method := request.method, NutsOptions):
        limits.check_limit(
            "max_draw_values",
            (method.chains or MIN_CHAIN_COUNT) * method.draws * parameter_count,
            "The number of draws",
        )
