"""Parses the constant arguments of a formula's functions, such as `df = 4` or `knots = c(10, 20)`."""

import math

from occupancy_models.data.column import format_exact_number
from occupancy_models.spec.formula import bind_arguments
from occupancy_models.spec.formula_parser import Call, Constant, Node, Operation

MAX_BASIS_COLUMN_COUNT = 50


class ArgumentError(Exception):
    """An invalid argument. The message is a lower-case clause, which the caller appends to the call."""


def parse_number_argument(node: Node) -> bool | float:
    match node:
        case Constant(value=bool(value) | float(value)) if math.isfinite(value):
            return value
        case Operation(operator="-", operands=(operand,)):
            return -float(parse_number_argument(operand))
    raise ArgumentError("its optional arguments must be finite numeric literals, TRUE or FALSE")


def parse_count_argument(node: Node) -> int:
    if (value := parse_number_argument(node)) not in range(1, MAX_BASIS_COLUMN_COUNT + 1):
        raise ArgumentError(
            f"degree, df and k must be integers from 1 to {MAX_BASIS_COLUMN_COUNT}, not {value:g}"
        )
    return int(value)


def parse_vector_argument(node: Node) -> list[Node]:
    """Return the elements of a c() call, or `node` itself as a single element."""
    elements = (
        list(bind_arguments(node).values()) if isinstance(node, Call) and node.function == "c" else [node]
    )
    if not elements:
        raise ArgumentError("c() must have at least one element")
    return elements


def parse_labels_argument(node: Node) -> list[str]:
    return [
        element.value
        if isinstance(element, Constant) and isinstance(element.value, str)
        else format_exact_number(parse_number_argument(element))
        for element in parse_vector_argument(node)
    ]
