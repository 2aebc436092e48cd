"""Reads confirmed detections from the column that `model.confirmed` names for each species."""

from collections.abc import Mapping

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.observation_set import NOT_RECORDED
from occupancy_models.data.survey import Survey
from occupancy_models.design.visit_selection import VisitSubset
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors, suggest_name
from occupancy_models.families.observations.false_positive import CONFIRMED
from occupancy_models.spec.formula import parse_formula
from occupancy_models.spec.request import ModelSpec

CONFIRMED_FIELD = "model.confirmed"
BOOLEAN_LABELS = {"yes": 1, "y": 1, "true": 1, "t": 1, "1": 1, "no": 0, "n": 0, "false": 0, "f": 0, "0": 0}


def list_response_columns(model_spec: ModelSpec) -> list[str]:
    """Return the columns that `model_spec` names as secondary responses, spelt as in the request."""
    confirmed = model_spec.confirmed or {}
    return [confirmed] if isinstance(confirmed, str) else list(confirmed.values())


def resolve_response_columns(survey: Survey, model_spec: ModelSpec) -> dict[str, dict[str, str]]:
    """Return each secondary response's column by response name, then by species, spelt as in `survey`.

    `model_spec.species` must already be resolved.
    """
    species = model_spec.species or []
    confirmed = model_spec.confirmed
    if confirmed is None:
        return {}
    if isinstance(confirmed, str) and len(species) > 1:
        message = f"The single column '{confirmed}' cannot confirm the detections of several species."
        advice = 'Specify a column for each species, as in {"wren": "wren_checked"}, or fit one species.'
        raise InputError(ErrorDetail(field=CONFIRMED_FIELD, message=message, advice=advice))
    requested_columns = {species[0]: confirmed} if isinstance(confirmed, str) else confirmed
    columns_by_casefold = {
        name.casefold(): survey.resolve_name(column) for name, column in requested_columns.items()
    }
    if missing_species := [name for name in species if name.casefold() not in columns_by_casefold]:
        message = f"No confirmation column is specified for {format_list(missing_species)}."
        raise InputError(ErrorDetail(field=CONFIRMED_FIELD, message=message))
    columns = {name: columns_by_casefold[name.casefold()] for name in species}
    covariate_names = [covariate.name for covariate in survey.covariates]
    formula_variables = {
        survey.resolve_name(name)
        for formula_text in model_spec.formulas.values()
        for name in parse_formula(formula_text).variable_names
    }
    for column in columns.values():
        if column not in covariate_names:
            response_advice = "Upload the column as a covariate, not as a response."
            advice = response_advice if column in survey.species else suggest_name(column, covariate_names)
            message = "The dataset has no such covariate."
            raise InputError(
                ErrorDetail(field=CONFIRMED_FIELD, column=column, message=message, advice=advice)
            )
        if column in formula_variables:
            message = "The confirmation column is a response, so it cannot appear in a formula."
            raise InputError(ErrorDetail(field=CONFIRMED_FIELD, column=column, message=message))
    for name, column in columns.items():
        _check_confirmed_visits_have_responses(survey, name, column)
    return {CONFIRMED: columns}


def _check_confirmed_visits_have_responses(survey: Survey, species: str, column: str) -> None:
    """A visit without a response is excluded from the fit, which would discard its certain detection."""
    is_unrecorded = survey.get_detections([species])[0] == NOT_RECORDED
    visit_indices = np.flatnonzero(is_unrecorded & (_parse_counts(survey.get_variable(column)) > 0))
    if len(visit_indices):
        message = f"A detection is confirmed, but the response of {species} is empty."
        advice = "Set the response to 1 as well."
        raise_if_errors(
            VisitSubset(survey, visit_indices).build_error_detail(row, column, message, advice)
            for row in range(len(visit_indices))
        )


def read_responses(
    visits: VisitSubset, columns: Mapping[str, Mapping[str, str]], detections: Mapping[str, IntArray]
) -> tuple[dict[str, IntArray], list[str]]:
    """Return the (species, visits) responses in `columns` by name, and notes. `detections` is by species."""
    counts, notes = [], []
    for species, species_detections in detections.items():
        species_counts, species_notes = _read_confirmed_counts(
            visits, columns[CONFIRMED][species], species_detections
        )
        counts.append(species_counts)
        notes += species_notes
    return {CONFIRMED: np.array(counts)}, notes


def _read_confirmed_counts(
    visits: VisitSubset, column_name: str, detections: IntArray
) -> tuple[IntArray, list[str]]:
    """Return the (visits,) counts of confirmed detections, and notes. `detections` may be NOT_RECORDED."""
    column = visits.get_variable(column_name)
    counts = np.where(column.is_missing | (detections < 0), 0, _parse_counts(column))
    checks = [
        (
            ~(counts >= 0) | (counts != np.floor(counts)),
            "The cell contains no count of confirmed detections: expected a non-negative integer.",
            "Use 1 or 0.",
        ),
        (
            counts > np.maximum(detections, 0),
            "More is confirmed than was detected: the confirmed count exceeds the response.",
            "Use 1 only where the response is a detection and that detection is certain.",
        ),
    ]
    for is_invalid, message, advice in checks:
        raise_if_errors(
            visits.build_error_detail(row, column_name, message, advice) for row in np.flatnonzero(is_invalid)
        )
    missing_count = np.sum(column.is_missing & (detections > 0))
    note = f"{missing_count:,} detections have no value of {column_name} and are treated as unconfirmed."
    return counts.astype(np.int64), [note] if missing_count else []


def _parse_counts(column: TypedColumn) -> FloatArray:
    """Convert boolean labels to 0 or 1, and any other label to NaN."""
    if column.labels is None:
        return column.values
    label_values = [BOOLEAN_LABELS.get(label.casefold(), np.nan) for label in column.labels]
    return np.array([*label_values, np.nan])[column.codes]
