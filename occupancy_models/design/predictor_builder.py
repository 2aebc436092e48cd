"""Builds one linear predictor from its formula and the rows of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import IntArray
from occupancy_models.data.survey import CovariateLevel
from occupancy_models.design.state_index import LatentStateIndex, SiteSeasonIndex
from occupancy_models.design.visit_selection import VisitSubset
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors
from occupancy_models.families.registry import PredictorSpec
from occupancy_models.limits import Limits
from occupancy_models.matrices.collinearity import check_full_column_rank
from occupancy_models.matrices.expression_evaluator import ExpressionEvaluator, NotFiniteError, TransformState
from occupancy_models.matrices.model_matrix import PredictorDesign, build_model_matrix
from occupancy_models.spec.formula import Formula, parse_formula
from occupancy_models.spec.formula_parser import Call, FormulaError, Node, list_variable_names, walk_tree
from occupancy_models.spec.prior_resolution import PriorResolver, normalise_term_name
from occupancy_models.spec.request import ModelSpec
from occupancy_models.terms.base import TermContext
from occupancy_models.terms.linear_predictor import LinearPredictor
from occupancy_models.terms.registry import list_terms
from occupancy_models.terms.traits import build_trait_design, split_traits

STATEFUL_FUNCTIONS = ("scale", "poly", "bs", "s")


@dataclass(frozen=True, eq=False)
class LinearPredictorBuilder:
    """Holds the inputs that all predictors of one model share."""

    model_spec: ModelSpec
    states: LatentStateIndex
    species: tuple[str, ...]
    total_species_count: int  # includes augmented species
    prior_resolver: PriorResolver
    limits: Limits
    transform_states: Mapping[str, TransformState]  # by predictor name, from a previous fit
    is_mle: bool

    def build_predictor(self, spec: PredictorSpec) -> LinearPredictor:
        """Raise InputError if the predictor's formula cannot be evaluated on the fit's rows."""
        formula_text, field = self.model_spec.formulas[spec.name], f"model.formulas.{spec.name}"
        try:
            return self._build_from_formula(spec, formula_text, field)
        except FormulaError as error:
            raise InputError(ErrorDetail(field=field, value=formula_text, message=str(error))) from None

    def _build_from_formula(self, spec: PredictorSpec, formula_text: str, field: str) -> LinearPredictor:
        survey, full_formula = self.states.visit_subset.survey, parse_formula(formula_text)
        formula, trait_terms = split_traits(full_formula, survey.select_traits(full_formula.variable_names))
        self._check_covariate_levels(spec, formula, field)
        rows = self.states.select_predictor_rows(spec.season_scope)
        first_rows = rows.find_first_rows(spec.level)
        evaluator = _build_evaluator(rows, formula.variable_names)
        context = TermContext(
            predictor_name=spec.name,
            evaluator=evaluator,
            row_indices=first_rows,
            prior_resolver=self.prior_resolver,
            species_count=self.total_species_count,
            shared_groups=set(map(normalise_term_name, self.model_spec.community.shared_groups)),
            get_label_order=lambda name: (
                survey.season_order if survey.resolve_id_name(name) == "season" else None
            ),
            limits=self.limits,
            is_mle=self.is_mle,
        )
        if isinstance(rows, SiteSeasonIndex):
            evaluator.transform_state |= self._fit_site_transforms(formula, formula_text)
        previous_state = self.transform_states.get(spec.name, {})
        evaluator.transform_state |= _select_reusable_state(previous_state, full_formula)
        try:
            matrix = build_model_matrix(formula, evaluator, self.limits).take_rows(first_rows)
            check_full_column_rank(matrix)
            terms = [term_type.prepare_for_fit(syntax, context) for term_type, syntax in list_terms(formula)]
        except NotFiniteError as error:
            _raise_non_finite_errors(error, rows, evaluator, formula_text)
            raise

        species_indices = np.array([survey.species.index(name) for name in self.species])
        traits = {
            name: column.take_rows(species_indices)
            for name, column in survey.select_traits(full_formula.variable_names).items()
        }
        trait_design = build_trait_design(
            matrix, trait_terms, traits, self.species, evaluator.transform_state, self.limits
        )
        if trait_terms:
            check_full_column_rank(trait_design.matrix)
        design = PredictorDesign(
            formula=formula_text,
            frozen=evaluator.transform_state,
            coefficients=trait_design.matrix.column_names,
            traits=list(traits),
            groups=[term.design for term in terms],
        )
        state_index = (
            rows.state_index
            if isinstance(rows, SiteSeasonIndex)
            else self.states.visit_state_index[first_rows]
        )
        return LinearPredictor(spec, design, matrix, state_index, trait_design, terms)

    def _check_covariate_levels(self, spec: PredictorSpec, formula: Formula, field: str) -> None:
        visits = self.states.visit_subset
        for name in formula.variable_names:
            if visits.get_level(name).depth > spec.level.depth:
                row = np.argmax(visits.get_variable(name).flag_varying_rows(visits.site_season_index))
                message = f"The covariate varies between a site's visits, so it cannot predict {spec.name}."
                advice = "Use it in the detection formula, or give each site a single value."
                raise InputError(
                    visits.build_error_detail(row, name, message, advice).model_copy(update={"field": field})
                )

    def _fit_site_transforms(self, formula: Formula, formula_text: str) -> TransformState:
        """Fit the transforms of site covariates on all sites.

        A site visited only in the first season has no transition, but still counts in `scale(forest)`.
        """
        visits = self.states.visit_subset
        site_covariates = [name for name in formula.variable_names if visits.survey.is_site_covariate(name)]
        evaluator = _build_evaluator(visits, site_covariates)
        try:
            for node in (node for variable in formula.all_variables for node in walk_tree(variable)):
                if (
                    isinstance(node, Call)
                    and node.function in STATEFUL_FUNCTIONS
                    and set(list_variable_names(node)) <= {*site_covariates}
                ):
                    evaluator.evaluate_variable(node)
        except NotFiniteError as error:
            _raise_non_finite_errors(error, visits, evaluator, formula_text)
            raise
        return evaluator.transform_state


def _select_reusable_state(previous_state: TransformState, formula: Formula) -> TransformState:
    """Return the entries of `previous_state` that `formula` uses, keyed in the formula's letter case.

    Grouping variables are omitted because they accept new levels, even when written as factor(x).
    """
    grouping_keys = {str(variable) for group in formula.groups for variable in group.grouping}
    grouping_keys -= set(map(str, formula.fixed_variables))
    keys = {str(node) for variable in formula.all_variables for node in walk_tree(variable)} - grouping_keys
    state_by_casefold = {key.casefold(): parameters for key, parameters in previous_state.items()}
    return {
        key: previous_state.get(key) or state_by_casefold[key.casefold()]
        for key in sorted(keys)
        if key.casefold() in state_by_casefold
    }


def _build_evaluator(rows: VisitSubset | SiteSeasonIndex, variable_names: list[str]) -> ExpressionEvaluator:
    levels = {name: rows.get_level(name) for name in variable_names}

    def select_training_rows(node: Node) -> IntArray:
        """A site covariate counts each site once, regardless of its number of visits."""
        node_levels = [CovariateLevel.SITE, *(levels[name] for name in list_variable_names(node))]
        return rows.find_first_rows(max(node_levels, key=lambda level: level.depth))

    columns = {name: rows.get_variable(name) for name in variable_names}
    return ExpressionEvaluator(columns, len(rows), select_training_rows=select_training_rows)


def _raise_non_finite_errors(
    error: NotFiniteError,
    rows: VisitSubset | SiteSeasonIndex,
    evaluator: ExpressionEvaluator,
    formula_text: str,
) -> None:
    assert evaluator.select_training_rows is not None
    expression = getattr(error.variable, "source_text", formula_text)
    message = f"{expression} is not a finite number in this row."
    advice = "Check for the logarithm of zero, the square root of a negative number, or a division by zero."
    raise_if_errors(
        rows.build_error_detail(
            row, (list_variable_names(error.variable) or [expression])[0], message, advice
        )
        for row in np.intersect1d(error.row_indices, evaluator.select_training_rows(error.variable))
    )
