import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occupancy_models.spec.formula import parse_formula
from occupancy_models.spec.formula_parser import FormulaError


@pytest.mark.parametrize(
    ("text", "expected_terms"),
    [
        ("~ 1", "1"),
        ("a + b", "1 a b"),
        ("~ a:b + a + a", "1 a a:b"),
        ("~ a * b * c", "1 a b c a:b a:c b:c a:b:c"),
        ("~ (a + b + c)^2 - a:c", "1 a b c a:b b:c"),
        ("~ (a + b):c", "1 a:c b:c"),
        ("~ a / b", "1 a a:b"),
        ("~ b + a:b + b:a", "1 b b:a"),
        ("~ 0 + a", "a"),
        ("~ -1 + a", "a"),
        ("~ a - 1", "a"),
        ("~ a + 0 + 1", "1 a"),
        ("~ a - 0", "1 a"),
        ("~ a + offset(log(b))", "1 a"),
        ("~ log( a ) + log(a)", "1 log( a )"),
        ("~ `tree cover` + date.1 + höhe", "1 `tree cover` date.1 höhe"),
    ],
)
def test_operator_expansion_matches_r(text, expected_terms):
    formula = parse_formula(text)
    terms = [":".join(variable.source_text for variable in term) for term in formula.terms]
    assert " ".join(["1", *terms] if formula.has_intercept else terms) == expected_terms


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("~ I(open('note.txt', 'w'))", "no function 'open'"),
        ("~ I(__import__('os'))", "no function '__import__'"),
        ("~ a[0]", "syntax error at '[0]'"),
        ("~ scael(a)", "Did you mean 'scale'"),
        ("~ tree cover", "backticks"),
        ("y ~ a", "left-hand side of ~"),
        ("~ a ~ b", "separate formulas"),
        ("~ log10(a)", "log(x, 10)"),
        ("~ scale(a", "ends unexpectedly"),
        ("", "ends unexpectedly"),
        ("~ 0", "no coefficient"),
        ("~ a + a^2", "I(x^2)"),
        ("~ 2 * a", "inside I()"),
        ("~ a > 2", "inside I()"),
        ("~ a + 1 | site", "in parentheses"),
        ("~ (a | 1)", "grouping column"),
        ("~ a:(1 | site)", "only be added"),
        ("~ (rw(year) | site)", "cannot contain"),
        ("~ poly(a, b, c, d)", "poly(x, degree, raw)"),
        ("~ scale(a, centre = FALSE)", "scale(x, center, scale)"),
        ("~ a:offset(b)", "only be added"),
        ("~ " + "a + " * 2000 + "a", "4000 characters"),
        ("~ " + "(" * 1900 + "a" + ")" * 1900, "nested deeper"),
        ("~ " + " * ".join(f"x{index}" for index in range(40)), "500 terms"),
    ],
    ids=lambda value: value[:24],
)
def test_invalid_formula_error_names_cause(text, expected_message):
    with pytest.raises(FormulaError) as raised:
        parse_formula(text)
    assert expected_message in str(raised.value)


TOKENS = [
    *"~+-*/:^()|,=<>!&'`. 01",
    "a",
    "b",
    "1e9",
    "||",
    "==",
    "%in%",
    "TRUE",
    "I(",
    "scale(",
    "poly(",
    "rw(",
    "c(",
]


@settings(max_examples=1000)
@given(
    st.text(max_size=20)
    | st.lists(st.sampled_from(TOKENS), max_size=12).map(lambda tokens: "~" + "".join(tokens))
)
def test_any_text_parses_or_raises_formula_error(text):
    with contextlib.suppress(FormulaError):
        formula = parse_formula(text)
        assert formula.has_intercept or formula.all_variables
