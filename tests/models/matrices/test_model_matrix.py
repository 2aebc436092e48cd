"""Model matrices. Expected polynomials and splines are from R 4's poly() and splines::bs()."""

import numpy as np
import pytest

from occupancy_models.data.column import TypedColumn
from occupancy_models.design.encoder import DesignEncoder
from occupancy_models.limits import Limits
from occupancy_models.matrices.expression_evaluator import ExpressionEvaluator
from occupancy_models.matrices.model_matrix import PredictorDesign, build_model_matrix
from occupancy_models.spec.formula import parse_formula
from occupancy_models.spec.formula_parser import FormulaError

X = np.array([1.0, 2, 4, 7, 8, 12])
COLUMNS = {
    "x": TypedColumn(X),
    "k": TypedColumn(np.array([10.0, 9, 10, 9, 9, 10])),
    "f": TypedColumn(np.array([0.0, 1, 2, 0, 1, 2]), ("bog", "heath", "wood")),
    "g": TypedColumn(np.array([0.0, 0, 0, 1, 1, 1]), ("dry", "wet")),
}


def build_matrix_and_design(formula):
    evaluator = ExpressionEvaluator(COLUMNS, 6, select_training_rows=lambda _: np.arange(6))
    matrix = build_model_matrix(parse_formula(formula), evaluator, Limits())
    return matrix, PredictorDesign(
        formula=formula, frozen=evaluator.transform_state, coefficients=matrix.column_names
    )


@pytest.mark.parametrize(
    ("formula", "expected_names"),
    [
        ("~ f", "(Intercept) f[heath] f[wood]"),
        ("~ 0 + f + g", "f[bog] f[heath] f[wood] g[wet]"),
        ("~ f * g", "(Intercept) f[heath] f[wood] g[wet] f[heath]:g[wet] f[wood]:g[wet]"),
        ("~ x:g", "(Intercept) x:g[dry] x:g[wet]"),
        ("~ x + x:g", "(Intercept) x x:g[wet]"),
        ("~ factor(k)", "(Intercept) factor(k)[10]"),
        ("~ factor(g,levels=c('wet','dry'))", "(Intercept) factor(g,levels=c('wet','dry'))[dry]"),
        ("~ I(x>3) + poly(x,2)", "(Intercept) I(x>3)[TRUE] poly(x,2)[1] poly(x,2)[2]"),
    ],
)
def test_factor_coding_matches_r(formula, expected_names):
    assert " ".join(build_matrix_and_design(formula)[0].column_names) == expected_names


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("scale(x)", (X - X.mean()) / X.std(ddof=1)),
        ("scale(x, scale = FALSE)", X - X.mean()),
        ("scale(x, 2, 10)", (X - 2) / 10),
        ("I(scale(log(x))^2)", ((np.log(X) - np.log(X).mean()) / np.log(X).std(ddof=1)) ** 2),
        ("I(-x^2 + 6 / x * 2 - 2^-1)", -(X**2) + 12 / X - 0.5),
        ("log(x, 2)", np.log2(X)),
        ("sqrt(exp(x))", np.exp(X / 2)),
        ("I(x * (f == 'bog' | !x < 12))", [1, 0, 0, 7, 0, 12]),
        ("x:g", X * [0, 0, 0, 1, 1, 1]),
        ("poly(x, 3, raw = TRUE)", X**3),
        ("poly(x, 3)", [-0.4629587, 0.259509, 0.6525826, -0.1610733, -0.4794598, 0.1914001]),
    ],
)
def test_last_column_of_term_has_expected_values(term, expected):
    np.testing.assert_allclose(build_matrix_and_design(f"~ {term}")[0].values[:, -1], expected, atol=1e-7)


def test_spline_knots_default_to_quantiles():
    np.testing.assert_allclose(
        build_matrix_and_design("~ bs(x, df = 5)")[0].values[:, 3],
        [0, 0.00615174, 0.1614479, 0.5552663, 0.5212809, 0],
        atol=1e-7,
    )


def test_offsets_are_summed():
    np.testing.assert_allclose(
        build_matrix_and_design("~ offset(log(x)) + offset(k)")[0].offset, np.log(X) + COLUMNS["k"].values
    )


def test_stored_design_reproduces_fitted_row():
    matrix, design = build_matrix_and_design(
        "~ f * I(scale(log(x))^2) + poly(scale(x), 2) + bs(x, df = 4) + factor(k) + I(x > 3)"
    )
    stored_design = PredictorDesign.model_validate_json(design.model_dump_json())
    row = {
        "x": TypedColumn(np.array([4.0])),
        "k": TypedColumn(np.array([10.0])),
        "f": TypedColumn(np.zeros(1), ("wood",)),
    }
    np.testing.assert_allclose(
        DesignEncoder(stored_design).encode_table(row, 1, {}, Limits()).values, matrix.values[2:3], atol=1e-12
    )
    with pytest.raises(FormulaError, match="dune"):
        DesignEncoder(stored_design).encode_table(
            row | {"f": TypedColumn(np.zeros(1), ("dune",))}, 1, {}, Limits()
        )
