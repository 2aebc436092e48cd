"""Species traits in formulas. A trait predicts the mean of the coefficient that it interacts with."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.errors import ErrorDetail, format_list, raise_if_errors
from occupancy_models.limits import Limits
from occupancy_models.matrices.expression_evaluator import ExpressionEvaluator, NotFiniteError, TransformState
from occupancy_models.matrices.model_matrix import ModelMatrix, build_model_matrix
from occupancy_models.spec.formula import INTERCEPT, Formula, Interaction, Variable, format_interaction
from occupancy_models.spec.formula_parser import FormulaError, list_variable_names


@dataclass(frozen=True, eq=False)
class TraitDesign:
    """Maps a predictor's fixed coefficients to each species' mean coefficient for each column."""

    # (species, columns, coefficients). Without traits, the species axis has length 1.
    weights: FloatArray
    # One column per coefficient, with the means and covariances of the full species-by-row matrix.
    matrix: ModelMatrix


def split_traits(
    formula: Formula, trait_names: Collection[str]
) -> tuple[Formula, dict[Interaction, list[Interaction]]]:
    """Return `formula` without its traits, and a map from its terms to the traits that they interact with."""

    def is_trait(variable: Variable) -> bool:
        trait_flags = {name in trait_names for name in list_variable_names(variable)}
        if len(trait_flags) > 1:
            raise FormulaError(
                f"{variable.source_text} combines a trait with a covariate. Write an interaction with : or *."
            )
        return True in trait_flags

    for variable in replace(formula, terms=()).all_variables:
        if is_trait(variable):
            raise FormulaError(
                f"The trait in {variable.source_text} cannot appear in a random effect, "
                "offset(), rw(), s() or gp()."
            )
    covariate_terms = {frozenset(term): term for term in formula.terms if not any(map(is_trait, term))}
    trait_terms: dict[Interaction, list[Interaction]] = {}
    for term in formula.terms:
        if traits := tuple(filter(is_trait, term)):
            covariates = tuple(variable for variable in term if variable not in traits)
            if frozenset(covariates) not in covariate_terms and (covariates or not formula.has_intercept):
                raise FormulaError(
                    f"{format_interaction(term)} models the coefficient of {format_interaction(covariates)}, "
                    "so add that term too."
                )
            trait_terms.setdefault(covariate_terms.get(frozenset(covariates), ()), []).append(traits)
    return replace(formula, terms=tuple(covariate_terms.values())), trait_terms


def build_trait_design(
    matrix: ModelMatrix,
    trait_terms: dict[Interaction, list[Interaction]],
    traits: dict[str, TypedColumn],
    species: tuple[str, ...],
    transform_state: TransformState,
    limits: Limits,
) -> TraitDesign:
    """Extend `matrix` with the coefficients of `trait_terms`. Each of `traits` has one row per species."""
    column_count = len(matrix.column_names)
    if not trait_terms:
        return TraitDesign(np.eye(column_count)[None], matrix)
    raise_if_errors(
        ErrorDetail(
            table="species",
            column=name,
            message=f"The value is missing for {format_list(np.array(species)[column.is_missing])}.",
            advice="Supply the value, or remove those species from model.species.",
        )
        for name, column in traits.items()
        if column.is_missing.any()
    )
    evaluator = ExpressionEvaluator(
        traits, len(species), transform_state, select_training_rows=lambda _: np.arange(len(species))
    )
    weight_blocks = [np.tile(np.eye(column_count), (len(species), 1, 1))]
    names, terms = [*matrix.column_names], [*matrix.column_terms]
    for term, interactions in trait_terms.items():
        try:
            trait_matrix = build_model_matrix(
                Formula(has_intercept=True, terms=tuple(interactions)), evaluator, limits
            )
        except NotFiniteError as error:
            raise FormulaError(
                f"A trait is not a finite number for {species[error.row_indices[0]]}."
            ) from None
        for index in np.flatnonzero(np.array(matrix.column_terms) == format_interaction(term)):
            weight_blocks.append(np.eye(column_count)[:, index, None] * trait_matrix.values[:, None, 1:])
            names += [
                _format_trait_name(matrix.column_names[index], name) for name in trait_matrix.column_names[1:]
            ]
            terms += [
                _format_trait_name(matrix.column_terms[index], name) for name in trait_matrix.column_terms[1:]
            ]
    limits.check_limit("max_coefficients", len(names), "The formula")

    # A few sigma points with the moments of the real rows avoid a matrix with one row per species and visit.
    means = matrix.values.mean(axis=0)
    deviations = np.linalg.qr(matrix.values - means, mode="r") * np.sqrt(column_count / len(matrix.values))
    weights = np.concatenate(weight_blocks, axis=2)
    sigma_points = (np.concatenate([means + deviations, means - deviations]) @ weights).reshape(
        -1, len(names)
    )
    offset = np.full(len(sigma_points), matrix.offset.mean())
    return TraitDesign(weights, ModelMatrix(sigma_points, offset, names, terms, [frozenset()] * len(names)))


def _format_trait_name(covariate_name: str, trait_name: str) -> str:
    return trait_name if covariate_name == INTERCEPT else f"{covariate_name}:{trait_name}"
