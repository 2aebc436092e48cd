"""Finds the candidate terms of spike-and-slab variable selection."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import BoolArray
from occupancy_models.data.column import format_exact_number
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.matrices.model_matrix import ModelMatrix
from occupancy_models.spec.distributions import Distribution
from occupancy_models.spec.formula import INTERCEPT, is_smooth_term
from occupancy_models.spec.prior_resolution import PriorResolver, PriorTarget, normalise_term_name
from occupancy_models.spec.priors import DEFAULT_SLAB_PRIOR, DefaultPrior
from occupancy_models.spec.request import SelectionSpec


@dataclass(frozen=True, eq=False)
class SelectionCandidates:
    """The terms under selection.

    A term's slopes share one inclusion indicator, so a factor is selected as a whole whatever its reference
    level.
    """

    terms: list[PriorTarget]
    coefficient_mask: BoolArray  # (terms, coefficients of all predictors)
    inclusion_probability: float
    slab_precision: float | Distribution


def find_selection_candidates(
    selection: SelectionSpec, matrices: Mapping[str, ModelMatrix], prior_resolver: PriorResolver
) -> SelectionCandidates:
    """Resolve `selection` against each predictor's matrix, and record the slab and inclusion priors."""
    predictor_names = (
        [selection.predictor] if isinstance(selection.predictor, str) else selection.predictor or matrices
    )
    raise_if_errors(
        _build_error("predictor", name, "The family has no such formula.", suggest_name(name, list(matrices)))
        for name in predictor_names
        if name not in matrices
    )
    column_targets = [
        PriorTarget(name, term, term) for name, matrix in matrices.items() for term in matrix.column_terms
    ]
    targets = [
        target
        for target in dict.fromkeys(column_targets)
        if target.predictor in predictor_names
        and target.term != INTERCEPT
        and not is_smooth_term(target.term)
    ]
    if selection.terms:
        term_names = {normalise_term_name(target.term): target.term or "" for target in targets}
        raise_if_errors(
            _build_error(
                "terms", term, "The formula has no such term.", suggest_name(term, list(term_names.values()))
            )
            for term in selection.terms
            if normalise_term_name(term) not in term_names
        )
        targets = [
            target
            for target in targets
            if normalise_term_name(target.term) in map(normalise_term_name, selection.terms)
        ]
    if not targets:
        raise InputError(
            _build_error("predictor", None, "The formulas have no slope to select.", "Add covariates.")
        )

    slab_prior, user_precision = DEFAULT_SLAB_PRIOR, selection.slab_precision
    if user_precision is not None:
        text = user_precision if isinstance(user_precision, str) else format_exact_number(user_precision)
        slab_prior = DefaultPrior(
            slab_prior.on, text, "the common precision of the included slopes, on the original scale"
        )
    prior_resolver.add_resolved_prior(slab_prior, PriorTarget(), is_user_specified=user_precision is not None)
    inclusion_prior = DefaultPrior(
        "inclusion", f"bernoulli({selection.inclusion})", "the indicator that the term's slopes are non-zero"
    )
    for target in targets:
        prior_resolver.add_resolved_prior(
            inclusion_prior, target, is_user_specified=selection.inclusion != SelectionSpec().inclusion
        )
    coefficient_mask = np.array([[column == target for column in column_targets] for target in targets])
    slab_precision = user_precision if isinstance(user_precision, float) else slab_prior.distribution
    return SelectionCandidates(targets, coefficient_mask, selection.inclusion, slab_precision)


def _build_error(field: str, value: str | None, message: str, advice: str) -> ErrorDetail:
    return ErrorDetail(field=f"model.selection.{field}", value=value, message=message, advice=advice)
