"""Expands a formula's operators into terms, equivalently to R's `terms`."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import product
from typing import TypeGuard

from occupancy_models.errors import suggest_name
from occupancy_models.spec.formula_parser import (
    Call,
    Constant,
    FormulaError,
    Name,
    Node,
    Operation,
    get_child_nodes,
    list_variable_names,
    parse_expression,
    walk_tree,
)

INTERCEPT = "(Intercept)"
MAX_TERM_COUNT = 500
GROUPING_OPERATORS = ("|", "||")

# The complete set of supported functions, each with its parameters in R's order.
FUNCTION_SIGNATURES = {
    "I": ("x",),
    "log": ("x", "base"),
    "sqrt": ("x",),
    "exp": ("x",),
    "scale": ("x", "center", "scale"),
    "poly": ("x", "degree", "raw"),
    "bs": ("x", "df", "knots", "degree"),
    "factor": ("x", "levels"),
    "offset": ("x",),
    "rw": ("x",),
    "s": ("x", "k"),
    "gp": ("x", "y", "degrees"),
    "c": (),
}

# For these names, suggesting the closest supported name would change the meaning.
UNSUPPORTED_FUNCTION_ADVICE = {
    "log10": "Write log(x, 10).",
    "log2": "Write log(x, 2).",
    "log1p": "Write log(1 + x).",
}

Variable = Name | Call
Interaction = tuple[Variable, ...]
_TermList = list[frozenset[Variable]]


@dataclass(frozen=True)
class Formula:
    """The expanded right-hand side of a formula."""

    has_intercept: bool
    terms: tuple[Interaction, ...]  # main effects first, then interactions by order
    offsets: tuple[Call, ...] = ()
    groups: tuple[GroupTermSpec, ...] = ()
    random_walks: tuple[Call, ...] = ()
    # The s() and gp() calls. An s() call is also in `terms`, for its linear component.
    basis_terms: tuple[Call, ...] = ()

    @property
    def fixed_variables(self) -> list[Variable]:
        """The variables of the fixed terms and offsets."""
        return list(dict.fromkeys([*(variable for term in self.terms for variable in term), *self.offsets]))

    @property
    def all_variables(self) -> list[Variable]:
        group_variables = (
            variable
            for group in self.groups
            for variable in (*group.effect_formula.fixed_variables, *group.grouping)
        )
        return list(
            dict.fromkeys([*self.fixed_variables, *group_variables, *self.random_walks, *self.basis_terms])
        )

    @property
    def variable_names(self) -> list[str]:
        """The names of the data columns that the formula reads."""
        return list(
            dict.fromkeys(name for variable in self.all_variables for name in list_variable_names(variable))
        )


@dataclass(frozen=True)
class GroupTermSpec:
    """A random-effect term `(effect_formula | grouping)`, or with `||` if the effects are uncorrelated."""

    effect_formula: Formula
    grouping: Interaction
    is_correlated: bool


def format_interaction(term: Interaction) -> str:
    return ":".join(variable.source_text for variable in term) or INTERCEPT


def parse_formula(text: str) -> Formula:
    """Parse a one-sided formula, in which the ~ is optional, or raise FormulaError."""
    left, tilde, right = unicodedata.normalize("NFC", text).partition("~")
    if tilde and left.strip():
        raise FormulaError("The left-hand side of ~ must be empty: the responses come from the dataset.")
    if "~" in right:
        raise FormulaError(
            "The formula contains more than one ~. Specify separate formulas for occupancy and detection "
            "under model.formulas."
        )
    right = (right if tilde else left).strip()
    tree = parse_expression(right)
    for node in walk_tree(tree):
        if isinstance(node, Call):
            bind_arguments(node)
            if nested_calls := [
                descendant
                for child in get_child_nodes(node)
                for descendant in walk_tree(child)
                if _is_basis_call(descendant)
            ]:
                raise FormulaError(f"{nested_calls[0].source_text} must be a separate term, added with +.")
    if isinstance(tree, Operation) and tree.operator in GROUPING_OPERATORS and right[0] + right[-1] != "()":
        raise FormulaError("Enclose a random effect in parentheses, as in ~ elev + (1 | region).")
    return _expand_formula(tree)


def _is_basis_call(node: Node) -> TypeGuard[Call]:
    return isinstance(node, Call) and node.function in ("s", "gp")


def _expand_formula(tree: Node) -> Formula:
    expander = _TermExpander()
    terms = sorted(expander.expand_node(tree), key=len)
    if not terms and not expander.has_intercept:
        raise FormulaError("The formula has no coefficient to estimate. Write ~ 1 for an intercept only.")
    return Formula(
        has_intercept=expander.has_intercept,
        terms=tuple(tuple(variable for variable in expander.variables if variable in term) for term in terms),
        offsets=tuple(call for call in expander.special_calls if call.function == "offset"),
        groups=tuple(expander.groups),
        random_walks=tuple(call for call in expander.special_calls if call.function == "rw"),
        basis_terms=tuple(call for call in expander.special_calls if call.function in ("s", "gp")),
    )


def _expand_group_term(node: Operation) -> list[GroupTermSpec]:
    """As in lme4, `(1 | region/site)` is `(1 | region) + (1 | region:site)`."""
    if not any(isinstance(descendant, Name) for descendant in walk_tree(node.operands[1])):
        raise FormulaError("The right-hand side of | must name a grouping column, as in (1 | region).")
    effect_formula, grouping_formula = map(_expand_formula, node.operands)
    if any(
        side.offsets or side.groups or side.random_walks or side.basis_terms
        for side in (effect_formula, grouping_formula)
    ):
        raise FormulaError(
            "A random effect cannot contain offset(), rw(), s(), gp() or another random effect."
        )
    return [
        GroupTermSpec(effect_formula, term, is_correlated=node.operator == "|")
        for term in grouping_formula.terms
    ]


def bind_arguments(call: Call) -> dict[str, Node]:
    """Map parameter names to the arguments of `call`, matching keywords first and then positions."""
    if call.function not in FUNCTION_SIGNATURES:
        advice = UNSUPPORTED_FUNCTION_ADVICE.get(call.function) or suggest_name(
            call.function, list(FUNCTION_SIGNATURES)
        )
        raise FormulaError(f"Formulas have no function '{call.function}'. {advice}")
    if call.function == "c":
        return {str(index): node for index, (_, node) in enumerate(call.arguments)}
    parameters = FUNCTION_SIGNATURES[call.function]
    bound_arguments = {keyword: node for keyword, node in call.arguments if keyword}
    unbound_parameters = [name for name in parameters if name not in bound_arguments]
    bound_arguments |= dict(
        zip(unbound_parameters, (node for keyword, node in call.arguments if not keyword), strict=False)
    )
    if (
        len(bound_arguments) != len(call.arguments)
        or "x" not in bound_arguments
        or not set(bound_arguments) <= set(parameters)
    ):
        raise FormulaError(
            f"{call.source_text} does not match the signature {call.function}({', '.join(parameters)})."
        )
    return bound_arguments


def get_basis_inputs(call: Call) -> list[Node]:
    """Return the covariate of an s() call, or the two coordinates of a gp() call."""
    arguments = bind_arguments(call)
    if call.function == "s":
        if list_variable_names(arguments.get("k", Constant(1))):
            raise FormulaError(
                f"{call.source_text} takes one covariate. For a spatial surface, write gp(x, y)."
            )
        return [arguments["x"]]
    inputs = [node for name in ("x", "y") if isinstance(node := arguments.get(name), Name)]
    if len(set(inputs)) < 2:
        raise FormulaError(
            f"{call.source_text} takes the names of two coordinates, as in gp(x, y). "
            "Scaling them would change distances. For one covariate, write s(x)."
        )
    return list(inputs)


def is_smooth_term(term: str | None) -> bool:
    """Return whether `term` is an s() call, whose fixed coefficient is only the linear component."""
    return bool(re.match(r"s\s*\(", term or ""))


class _TermExpander:
    """Expands an expression tree into fixed terms, collecting the intercept and the special terms."""

    def __init__(self) -> None:
        self.has_intercept = True
        self.variables: dict[Variable, None] = {}
        self.special_calls: dict[Call, None] = {}
        self.groups: dict[GroupTermSpec, None] = {}

    def expand_node(self, node: Node, *, is_removed: bool = False, is_additive: bool = True) -> _TermList:
        """`is_removed` is true on the right of a minus. `is_additive` is false inside an interaction."""
        match node:
            case Constant(value=float(value)) if value in (0, 1) and is_additive:
                self.has_intercept = bool(value) != is_removed
                return []
            case Constant():
                raise FormulaError(
                    "A numeric or string literal cannot be a term. Put arithmetic inside I(), as in I(2 * x)."
                )
            case Call(function="offset" | "rw" | "s" | "gp"):
                if is_removed or not is_additive:
                    raise FormulaError(f"{node.source_text} can only be added with +.")
                self.special_calls[node] = None
                if node.function in ("s", "gp"):
                    get_basis_inputs(node)
                return self._expand_variable(node) if node.function == "s" else []
            case Operation(operator="|" | "||"):
                if is_removed or not is_additive:
                    raise FormulaError("A random effect can only be added with +.")
                self.groups |= dict.fromkeys(_expand_group_term(node))
                return []
            case Name() | Call():
                return self._expand_variable(node)
            case Operation(operator="+" | "-", operands=(*left, right)):
                left_terms = (
                    self.expand_node(left[0], is_removed=is_removed, is_additive=is_additive) if left else []
                )
                if node.operator == "+":
                    return _deduplicate_terms(
                        left_terms + self.expand_node(right, is_removed=is_removed, is_additive=is_additive)
                    )
                removed_terms = self.expand_node(right, is_removed=not is_removed, is_additive=is_additive)
                return [term for term in left_terms if term not in removed_terms]
            case _:
                return self._expand_interaction(node)

    def _expand_variable(self, node: Variable) -> _TermList:
        self.variables.setdefault(node)
        return [frozenset([node])]

    def _expand_interaction(self, node: Operation) -> _TermList:
        if node.operator not in (":", "*", "/", "^"):
            raise FormulaError(f"Put a comparison with {node.operator} inside I().")
        left = self.expand_node(node.operands[0], is_additive=False)
        if node.operator == "^":
            return _expand_power(left, node.operands[1])
        right = self.expand_node(node.operands[1], is_additive=False)
        if node.operator == "/":
            return _deduplicate_terms(left + _cross_terms([frozenset().union(*left)], right))
        return _deduplicate_terms((left + right if node.operator == "*" else []) + _cross_terms(left, right))


def _expand_power(terms: _TermList, exponent: Node) -> _TermList:
    order = exponent.value if isinstance(exponent, Constant) else None
    if not isinstance(order, float) or not order.is_integer() or order < 1:
        raise FormulaError("Outside I(), ^ requires a positive integer: the highest order of interaction.")
    if len(terms) == 1:
        # R would silently reduce x^2 to x and fit a linear term.
        raise FormulaError("Outside I(), ^ forms interactions, not powers. Write a quadratic term as I(x^2).")
    crossed_terms = terms
    for _ in range(min(int(order), len(terms)) - 1):
        crossed_terms = _cross_terms(terms, crossed_terms)
    return crossed_terms


def _cross_terms(left: _TermList, right: _TermList) -> _TermList:
    return _deduplicate_terms([left_term | right_term for left_term, right_term in product(left, right)])


def _deduplicate_terms(terms: _TermList) -> _TermList:
    terms = list(dict.fromkeys(terms))
    if len(terms) > MAX_TERM_COUNT:
        raise FormulaError(f"The formula expands to more than the maximum of {MAX_TERM_COUNT} terms.")
    return terms
