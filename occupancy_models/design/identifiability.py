"""Rejects models whose parameters are structurally unidentifiable, whatever the responses."""

from itertools import combinations

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray, group_rows
from occupancy_models.design.model import PreparedModel
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.matrices.collinearity import find_first_linear_dependency
from occupancy_models.spec.formula import INTERCEPT
from occupancy_models.terms.base import PreparedTerm
from occupancy_models.terms.linear_predictor import LinearPredictor

REPEAT_VISITS_ADVICE = "Add repeat visits. If the data have them, check that layout.site names the site ids."


def check_identifiability(model: PreparedModel) -> None:
    """Raise InputError for redundant random effects, or for too few repeat visits."""
    raise_if_errors(
        ErrorDetail(field=f"model.formulas.{predictor.name}", message=message, advice="Remove the term.")
        for predictor in model.predictors
        for message in _describe_unidentifiable_groups(model, predictor)
    )
    family = model.family
    has_constant_predictors = len(model.coefficient_labels) == len(model.predictors)
    jacobian = (
        None
        if family.build_identifiability_jacobian is None
        else family.build_identifiability_jacobian(
            [predictor.matrix.values for predictor in model.predictors],
            model.states.visit_state_index,
            model.visit_subset.trials,
        )
    )
    if jacobian is not None and (dependent_indices := find_first_linear_dependency(jacobian)):
        names = [
            f"{predictor.name} {name}"
            for predictor in model.predictors
            for name in predictor.matrix.column_names
        ]
        raise InputError(
            ErrorDetail(
                field="model.formulas",
                message="With one visit to a site only the product of occupancy and detection can be "
                "estimated, so these coefficients are not identifiable: "
                f"{format_list(names[index] for index in dependent_indices)}.",
                advice=REPEAT_VISITS_ADVICE,
            )
        )
    if has_constant_predictors and model.max_trials_per_state < family.min_visit_count:
        raise InputError(
            ErrorDetail(
                field="model.family",
                message=format_insufficient_visits_message(model),
                advice=REPEAT_VISITS_ADVICE,
            )
        )


def format_insufficient_visits_message(model: PreparedModel) -> str:
    family = model.family
    return (
        f"No site was visited {family.min_visit_count} times in a season, which the {family.name} family "
        f"requires to separate {family.predictors[0].name} from detection."
    )


def count_outcomes_by_level(model: PreparedModel, predictor: LinearPredictor, term: PreparedTerm) -> IntArray:
    """Count, for one species, the trials (or latent states) that each level of `term` applies to."""
    return np.bincount(
        term.level_index, model.visit_subset.trials if predictor.is_visit_level else None
    ).astype(np.int64)


def _describe_unidentifiable_groups(model: PreparedModel, predictor: LinearPredictor) -> list[str]:
    """Return a message for each random intercept whose standard deviation is not identifiable."""
    intercept_terms = [
        term
        for term in predictor.group_terms
        if term.has_independent_levels and INTERCEPT in term.design.coefficients
    ]
    messages = []
    for term in intercept_terms:
        max_outcome_count = count_outcomes_by_level(model, predictor, term).max()
        if max_outcome_count == 1 and term.random_effects.species_count == (
            model.species_term.random_effects.species_count if model.species_term else 1
        ):
            outcome_name = "visit" if predictor.is_visit_level else "site and season"
            messages.append(
                f"Each level of {term.design.name} has one {outcome_name}, and the variance between levels "
                "is not identifiable from a single binary outcome per level."
            )
        elif _is_spanned_by_fixed_effects(term, predictor.matrix.values):
            messages.append(
                f"The fixed effects already estimate a separate value for each level of {term.design.name}."
            )
    for first, second in combinations(intercept_terms, 2):
        if first.random_effects.shape[1:] == second.random_effects.shape[1:] and (
            len(group_rows([first.level_index, second.level_index], len(first.level_index))[1])
            == first.random_effects.level_count
        ):
            messages.append(f"{second.design.name} defines the same groups as {first.design.name}.")
    return messages


def _is_spanned_by_fixed_effects(term: PreparedTerm, fixed_matrix: FloatArray) -> bool:
    if term.random_effects.level_count > fixed_matrix.shape[1]:
        return False
    indicators = np.eye(term.random_effects.level_count)[term.level_index]
    orthonormal = np.linalg.qr(fixed_matrix)[0]
    return bool(np.abs(indicators - orthonormal @ (orthonormal.T @ indicators)).max() < 1e-6)
