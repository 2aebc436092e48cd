"""Evaluates the expressions of a formula on columns of data."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.parsing.values import (
    NUMBER_PATTERN,
    NUMERIC_LIKE_PATTERN,
    find_near_duplicate_labels,
    find_numeric_sentinel,
)
from occupancy_models.errors import format_list, suggest_name
from occupancy_models.matrices.function_arguments import (
    ArgumentError,
    parse_count_argument,
    parse_labels_argument,
    parse_number_argument,
    parse_vector_argument,
)
from occupancy_models.matrices.stateful_transforms import (
    TransformParameters,
    apply_polynomial_basis,
    apply_scaling,
    apply_spline_basis,
    fit_polynomial_basis,
    fit_scaling,
    fit_spline_basis,
)
from occupancy_models.spec.formula import Variable, bind_arguments
from occupancy_models.spec.formula_parser import (
    Call,
    Constant,
    FormulaError,
    Name,
    Node,
    Operation,
    list_variable_names,
)

ARITHMETIC_OPERATORS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
}
LOGICAL_OPERATORS: dict[str, np.ufunc] = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "&": np.logical_and,
    "|": np.logical_or,
}
ELEMENTWISE_FUNCTIONS: dict[str, np.ufunc] = {"log": np.log, "sqrt": np.sqrt, "exp": np.exp}
LOGICAL_LEVELS = ("FALSE", "TRUE")

# Maps an expression's canonical text to its fitted parameters, such as centre, knots or factor levels.
TransformState = dict[str, dict[str, Any]]
# A numeric array of shape (rows,) or (rows, basis functions), or a categorical column.
ExpressionValue = FloatArray | TypedColumn


class NotFiniteError(FormulaError):
    """The expression `variable` is NaN or infinite at `row_indices`."""

    def __init__(self, variable: Node, row_indices: IntArray) -> None:
        super().__init__("The value is not a finite number.")
        self.variable, self.row_indices = variable, row_indices


@dataclass
class ExpressionEvaluator:
    """Evaluates expression trees on `columns`, with the transforms stored in `transform_state`.

    If `select_training_rows` is set, a missing transform is fitted on the rows that it returns, and stored.
    """

    columns: Mapping[str, TypedColumn]
    row_count: int
    transform_state: TransformState = field(default_factory=dict)
    select_training_rows: Callable[[Node], IntArray] | None = None

    def evaluate_variable(self, node: Variable) -> ExpressionValue:
        """Evaluate a variable of a term to finite numbers, or to a factor with its stored levels."""
        with np.errstate(all="ignore"):
            value = self._evaluate_node(node)
        if not isinstance(value, TypedColumn) and "levels" in self.transform_state.get(str(node), {}):
            # A factor stays categorical even if the new data contain only its numeric labels.
            value = _convert_to_column(value)
        if not isinstance(value, TypedColumn):
            return self._check_finite(node, value)
        if isinstance(node, Call) and node.function == "factor":
            return value
        if self.select_training_rows is not None:
            _check_categorical_labels(node, value)
        return self._encode_factor(node, value, None)

    def evaluate_labels(self, node: Variable) -> TypedColumn:
        """Evaluate a grouping variable. Numbers are treated as labels, and the levels are not stored."""
        with np.errstate(all="ignore"):
            column = _convert_to_column(self._evaluate_node(node))
        self._check_finite(node, column.values)
        if self.select_training_rows is not None and isinstance(node, Name):
            _check_consistent_spelling(node, column.to_categorical().labels or ())
        return column.to_categorical()

    def evaluate_numeric(self, node: Node) -> FloatArray:
        with np.errstate(all="ignore"):
            return self._check_finite(node, self._evaluate_as_numbers(node))

    def _check_finite(self, node: Node, values: FloatArray) -> FloatArray:
        row_indices = np.flatnonzero(~np.isfinite(values).reshape(self.row_count, -1).all(axis=1))
        if len(row_indices):
            raise NotFiniteError(node, row_indices)
        return values

    def _evaluate_node(self, node: Node) -> ExpressionValue:
        match node:
            case Constant(value=str(text)):
                return TypedColumn(np.zeros(self.row_count), (text,))
            case Constant():
                return np.full(self.row_count, float(node.value))
            case Name():
                column = self.columns[node.name]
                return column.values if column.labels is None else column
            case Operation():
                return self._evaluate_operation(node)
            case Call():
                try:
                    return self._evaluate_call(node, bind_arguments(node))
                except ArgumentError as error:
                    raise FormulaError(f"Cannot evaluate {node.source_text}: {error}.") from None

    def _evaluate_as_numbers(self, node: Node, value: ExpressionValue | None = None) -> FloatArray:
        value = self._evaluate_node(node) if value is None else value
        if isinstance(value, TypedColumn):
            if value.labels == LOGICAL_LEVELS:
                return value.values
            raise FormulaError(
                f"Numeric values are required, but {format_list(list_variable_names(node)) or node} "
                f"contains text such as '{find_non_numeric_label(value)}'. "
                "Correct the value, or list it in layout.missing if it is a missing-value code."
            )
        if value.ndim > 1:
            raise FormulaError("The columns of poly() and bs() cannot be used in further arithmetic.")
        return value

    def _evaluate_operation(self, node: Operation) -> ExpressionValue:
        values = [self._evaluate_node(operand) for operand in node.operands]
        if node.operator in ("==", "!=") and any(
            isinstance(value, TypedColumn) and value.labels != LOGICAL_LEVELS for value in values
        ):
            return self._compare_text(node, values)
        operands = list(map(self._evaluate_as_numbers, node.operands, values, strict=True))
        if len(operands) == 1:
            operands.insert(0, np.zeros(self.row_count))
        if node.operator in ARITHMETIC_OPERATORS:
            numbers: FloatArray = ARITHMETIC_OPERATORS[node.operator](*operands)
            return numbers
        operator = "==" if node.operator == "!" else node.operator
        if operator not in LOGICAL_OPERATORS:
            raise FormulaError(f"The operator {operator} is not supported inside a function call.")
        left, right = (self._check_finite(node, operand) for operand in operands)
        return TypedColumn(LOGICAL_OPERATORS[operator](left, right).astype(np.float64), LOGICAL_LEVELS)

    def _compare_text(self, node: Operation, values: list[ExpressionValue]) -> TypedColumn:
        left, right = (_convert_to_column(value).to_categorical() for value in values)
        for operand, other_column in zip(node.operands, (right, left), strict=True):
            labels = other_column.labels or ()
            text = operand.value if isinstance(operand, Constant) else None
            if self.select_training_rows is not None and isinstance(text, str) and text not in labels:
                raise FormulaError(f"No row of the fit has the value '{text}'. {suggest_name(text, labels)}")
        is_equal = left.find_label_indices(right.labels or ()) == right.values
        return TypedColumn((is_equal == (node.operator == "==")).astype(np.float64), LOGICAL_LEVELS)

    def _evaluate_call(self, node: Call, arguments: dict[str, Node]) -> ExpressionValue:
        match node.function:
            case "I":
                return self._evaluate_node(arguments["x"])
            case "factor":
                levels = parse_labels_argument(arguments["levels"]) if "levels" in arguments else None
                return self._encode_factor(
                    node, _convert_to_column(self._evaluate_node(arguments["x"])), levels
                )
            case "c":
                raise ArgumentError("c() is only valid as the knots or levels argument")
            case "rw":
                raise ArgumentError("a random walk must be a separate term, added with +")
        values = self._evaluate_as_numbers(arguments["x"])
        if node.function in ELEMENTWISE_FUNCTIONS:
            result: FloatArray = ELEMENTWISE_FUNCTIONS[node.function](values)
            return (
                result / np.log(self._evaluate_as_numbers(arguments["base"]))
                if "base" in arguments
                else result
            )
        if node.function == "offset":
            return values
        return self._apply_stateful_transform(node, arguments, self._check_finite(arguments["x"], values))

    def _apply_stateful_transform(
        self, node: Call, arguments: dict[str, Node], values: FloatArray
    ) -> FloatArray:
        def get_parameters(
            fit_transform: Callable[..., TransformParameters], *options: object
        ) -> TransformParameters:
            return self._get_or_fit_parameters(node, lambda rows: fit_transform(values[rows], *options))

        if node.function in ("scale", "s"):
            options = (
                parse_number_argument(arguments.get(name, Constant(True))) for name in ("center", "scale")
            )
            return apply_scaling(values, get_parameters(fit_scaling, *options))
        degree = parse_count_argument(
            arguments.get("degree", Constant(1.0 if node.function == "poly" else 3.0))
        )
        if node.function == "bs":
            df = parse_count_argument(arguments["df"]) if "df" in arguments else None
            knots = (
                [parse_number_argument(knot) for knot in parse_vector_argument(arguments["knots"])]
                if "knots" in arguments
                else None
            )
            return apply_spline_basis(values, get_parameters(fit_spline_basis, df, knots, degree), degree)
        if parse_number_argument(arguments.get("raw", Constant(False))):
            return np.power.outer(values, np.arange(1.0, degree + 1))
        return apply_polynomial_basis(values, get_parameters(fit_polynomial_basis, degree))

    def _encode_factor(
        self, node: Node, column: TypedColumn, specified_levels: list[str] | None
    ) -> TypedColumn:
        observed_levels = column.to_categorical().labels or ()

        def fit_levels(_rows: IntArray) -> dict[str, Any]:
            return {
                "levels": [
                    level
                    for level in dict.fromkeys(specified_levels or observed_levels)
                    if level in observed_levels
                ]
            }

        levels = tuple(self._get_or_fit_parameters(node, fit_levels)["levels"])
        if new_levels := [label for label in observed_levels if label not in levels]:
            raise FormulaError(
                f"The levels of {format_list(list_variable_names(node))} are {format_list(levels)}, "
                f"but the data have {format_list(new_levels)}. A fixed-effect factor cannot gain levels, "
                "whereas a random effect such as (1 | x) accepts new ones."
            )
        if self.select_training_rows is not None and (
            absent_levels := [level for level in levels if level not in observed_levels]
        ):
            raise FormulaError(
                f"The levels of {format_list(list_variable_names(node))} were stored by a previous fit, "
                f"but no row now has {format_list(absent_levels)}."
            )
        codes = column.find_label_indices(levels)
        return TypedColumn(self._check_finite(node, np.where(codes < 0, np.nan, codes)), levels)

    def _get_or_fit_parameters(
        self, node: Node, fit_transform: Callable[[IntArray], dict[str, Any]]
    ) -> dict[str, Any]:
        if self.select_training_rows is not None and str(node) not in self.transform_state:
            self.transform_state[str(node)] = fit_transform(self.select_training_rows(node))
        return self.transform_state[str(node)]


def _check_categorical_labels(node: Variable, column: TypedColumn) -> None:
    """Reject a text column that is probably categorical only because of a data-entry error."""
    labels = column.to_categorical().labels or ()
    if 2 * sum(bool(NUMERIC_LIKE_PATTERN.fullmatch(label)) for label in labels) > len(labels):
        raise FormulaError(
            f"The column {node.source_text} appears to contain numbers or dates, but has values such as "
            f"'{find_non_numeric_label(column)}'. The dataset's notes explain why it was parsed as text. "
            "Correct the values, or list missing-value codes in layout.missing. "
            f"{_format_factor_advice(node)}"
        )
    _check_consistent_spelling(node, labels)


def _check_consistent_spelling(node: Variable, labels: tuple[str, ...]) -> None:
    if pair := find_near_duplicate_labels(labels):
        raise FormulaError(
            f"The column {node.source_text} has the near-duplicate labels '{pair[0]}' and '{pair[1]}'. "
            f"{_format_factor_advice(node)}"
        )


def _format_factor_advice(node: Variable) -> str:
    return f"If these values are distinct categories, write factor({node.source_text})."


def find_non_numeric_label(column: TypedColumn) -> str:
    """Return the label that most probably prevented `column` from being parsed as numbers."""
    labels = column.labels or ("",)
    # If every label starts like a number, the cause is a thousands separator or a sentinel such as -999.
    text_labels = [label for label in labels if not re.match(NUMBER_PATTERN, label.lower())]
    return text_labels[0] if text_labels else find_numeric_sentinel(labels) or max(labels, key=len)


def _convert_to_column(value: ExpressionValue) -> TypedColumn:
    if isinstance(value, TypedColumn):
        return value
    if value.ndim > 1:
        raise FormulaError("The columns of poly() and bs() cannot be used as labels.")
    return TypedColumn(value)
