"""Parses a restricted subset of R's expression syntax into a tree. The text is never executed as code."""

from dataclasses import dataclass, field

from lark import (
    Lark,
    Token,
    Transformer,
    Tree,
    UnexpectedCharacters,
    UnexpectedInput,
    UnexpectedToken,
    v_args,
)

MAX_FORMULA_LENGTH = 4000
MAX_NESTING_DEPTH = 150

# The rules are in increasing order of R's operator precedence.
GRAMMAR = r"""
?disjunction: conjunction | disjunction OR conjunction -> binary
?conjunction: negation | conjunction AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: sum | sum COMPARE sum -> binary
?sum: product | sum SIGN product -> binary
?product: interaction | product TIMES interaction -> binary
?interaction: signed | interaction COLON signed -> binary
?signed: power | SIGN signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NUMBER -> number
     | TEXT -> text
     | NAME -> name
     | QUOTED_NAME -> name
     | NAME "(" (argument ("," argument)*)? CLOSE -> call
     | "(" disjunction CLOSE -> group
argument: [NAME "="] disjunction

OR: "||" | "|"
AND: "&"
NOT: "!"
COMPARE: "<=" | ">=" | "==" | "!=" | "<" | ">"
SIGN: "+" | "-"
TIMES: "*" | "/"
COLON: ":"
POWER: "^"
CLOSE: ")"
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
NAME: /([^\W\d]|\.(?![0-9]))[\w.]*/
QUOTED_NAME: /`[^`]+`/
TEXT: /"[^"]*"|'[^']*'/
%ignore /\s+/
"""


class FormulaError(ValueError):
    """A formula that cannot be parsed, or cannot be evaluated on the data."""


@dataclass(frozen=True)
class Constant:
    value: float | str | bool

    def __str__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Name:
    name: str
    source_text: str = field(compare=False)

    def __str__(self) -> str:
        return f"`{self.name}`"


@dataclass(frozen=True)
class Operation:
    operator: str
    operands: tuple[Node, ...]

    def __str__(self) -> str:
        *left, right = self.operands
        return f"({''.join(map(str, left))}{self.operator}{right})"


@dataclass(frozen=True)
class Call:
    function: str
    arguments: tuple[tuple[str | None, Node], ...]  # (keyword or None, value) pairs
    source_text: str = field(compare=False)

    def __str__(self) -> str:
        """Return the canonical text, which is the key of the call's stored transform state."""
        arguments = (f"{keyword}={node}" if keyword else str(node) for keyword, node in self.arguments)
        return f"{self.function}({','.join(arguments)})"


Node = Constant | Name | Operation | Call


def get_child_nodes(node: Node) -> tuple[Node, ...]:
    if isinstance(node, Call):
        return tuple(argument for _, argument in node.arguments)
    return node.operands if isinstance(node, Operation) else ()


def walk_tree(node: Node) -> list[Node]:
    """Return `node` and its descendants in pre-order."""
    return [node, *(descendant for child in get_child_nodes(node) for descendant in walk_tree(child))]


def list_variable_names(node: Node) -> list[str]:
    return list(
        dict.fromkeys(descendant.name for descendant in walk_tree(node) if isinstance(descendant, Name))
    )


def parse_expression(text: str) -> Node:
    if len(text) > MAX_FORMULA_LENGTH:
        raise FormulaError(
            f"The formula's length of {len(text)} exceeds the maximum of {MAX_FORMULA_LENGTH} characters."
        )
    try:
        tree = _PARSER.parse(text)
    except UnexpectedInput as error:
        raise FormulaError(_format_syntax_error(error, text)) from None
    subtrees = [tree]
    for _ in range(MAX_NESTING_DEPTH):
        subtrees = [child for node in subtrees for child in node.children if isinstance(child, Tree)]
        if not subtrees:
            return _NodeBuilder(text).transform(tree)
    raise FormulaError(f"The formula is nested deeper than the maximum of {MAX_NESTING_DEPTH} operations.")


def _format_syntax_error(error: UnexpectedInput, text: str) -> str:
    if isinstance(error, UnexpectedToken) and error.token.type == "$END":
        return "The formula ends unexpectedly: a term or a closing parenthesis is missing."
    excerpt = text[error.pos_in_stream :][:30]
    hint = " Enclose a name that contains spaces or symbols in backticks, as in `tree cover`."
    is_probable_name = isinstance(error, UnexpectedCharacters) or excerpt[:1].isalnum()
    return f"The formula has a syntax error at '{excerpt}'.{hint if is_probable_name else ''}"


@v_args(inline=True)
class _NodeBuilder(Transformer[Token, Node]):
    """Converts Lark's parse tree to nodes. Lark calls each method by the name of its grammar rule."""

    def __init__(self, source: str) -> None:
        super().__init__()
        self.source = source

    def number(self, token: Token) -> Node:
        return Constant(float(token))

    def text(self, token: Token) -> Node:
        return Constant(token[1:-1])

    def name(self, token: Token) -> Node:
        if token in ("TRUE", "FALSE"):
            return Constant(token == "TRUE")
        return Name(token.strip("`"), source_text=str(token))

    def unary(self, operator: Token, operand: Node) -> Node:
        return Operation(str(operator), (operand,))

    def binary(self, left: Node, operator: Token, right: Node) -> Node:
        return Operation(str(operator), (left, right))

    def group(self, expression: Node, _closing_token: Token) -> Node:
        return expression

    def argument(self, keyword: Token | None, node: Node) -> tuple[str | None, Node]:
        return (None if keyword is None else str(keyword)), node

    def call(self, function: Token, *children: Token | tuple[str | None, Node]) -> Node:
        *arguments, closing_token = children
        assert isinstance(closing_token, Token)
        return Call(
            str(function),
            tuple(argument for argument in arguments if isinstance(argument, tuple)),
            source_text=self.source[function.start_pos : closing_token.end_pos],
        )


_PARSER = Lark(GRAMMAR, start="disjunction", parser="lalr")
