"""Helpers that build small surveys and models for tests."""

from pathlib import Path

import pytest

from examples.simulate import encode_csv, simulate_survey
from occupancy_models.data.layout import Layout
from occupancy_models.data.loader import read_survey
from occupancy_models.design.model_builder import build_model
from occupancy_models.errors import InputError
from occupancy_models.examples import EXAMPLE_DATASETS
from occupancy_models.spec.request import FitRequest

REPOSITORY_ROOT = Path(__file__).parents[2]
EXAMPLE_TABLES = EXAMPLE_DATASETS["wren"].tables
EXAMPLE_MODEL = {"formulas": {"occupancy": "~ scale(elev)", "detection": "~ wind"}}


def read_test_survey(layout=None, limits=None, **tables):
    """Read a survey from `tables`, keyed by role. A string is treated as CSV content."""
    tables = {role: table.encode() if isinstance(table, str) else table for role, table in tables.items()}
    return read_survey(tables, Layout(**(layout or {})), limits)


def simulate_test_tables(site_count=120, visit_count=3, seed=0):
    return simulate_survey(
        site_count, visit_count, {"intercept": 0.3, "elev": 1.0}, {"intercept": 0.2, "wind": -0.7}, seed
    )


def build_test_survey(tables, **layout):
    return read_test_survey(
        {"responses": "seen"} | layout, **{role: encode_csv(columns) for role, columns in tables.items()}
    )


def build_test_model(survey, occupancy="~ 1", detection="~ 1", priors=(), **request):
    model = {"formulas": {"occupancy": occupancy, "detection": detection}, "priors": list(priors)}
    return build_model(survey, FitRequest(model=model, **request))


def capture_input_error(action, *arguments, **options):
    """Call `action`, expect InputError, and return its first error detail."""
    with pytest.raises(InputError) as exception_info:
        action(*arguments, **options)
    return exception_info.value.faults[0]
