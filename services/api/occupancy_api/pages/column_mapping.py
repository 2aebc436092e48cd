"""The upload form's mapping of the main table's columns to roles in the layout."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import pyarrow.compute as pc

from occupancy_api.pages.forms import Form
from occupancy_core.datasets.uploads import Upload
from occupancy_models.data.raw_table import RawTable, mask_digits, sort_numbered_columns
from occupancy_models.errors import ErrorDetail, InputError, format_list
from occupancy_models.limits import Limits
from occupancy_models.validation import parse_json

COLUMNS_FIELD = "columns"
MAX_COLUMN_COUNT = 2000
SAMPLE_VALUE_COUNT = 4
UNASSIGNED_ROLE = "undecided"
ID_ROLE_LABELS = {"site": "the site id", "season": "the season or year", "visit": "the visit number"}
_IGNORE_ROLE_LABELS = {"ignore": "ignored"}
# For each role of the main table: the available column roles and their labels.
COLUMN_ROLE_LABELS = {
    "visits": {"": "a covariate", "responses": "detections of a species"}
    | ID_ROLE_LABELS
    | {"trials": "the number of visits (binomial trials)"}
    | _IGNORE_ROLE_LABELS,
    "histories": {
        "": "a site covariate",
        "responses": "detections",
        "visit_covariates": "a visit covariate",
        "site": ID_ROLE_LABELS["site"],
    }
    | _IGNORE_ROLE_LABELS,
    "detections": {"": "a covariate", "species": "the species", "responses": "the count"}
    | ID_ROLE_LABELS
    | _IGNORE_ROLE_LABELS,
}
BINARY_CELL_VALUES = ["0", "1", "", "NA", "-"]


@dataclass(frozen=True)
class ColumnOption:
    """One row of the mapping form: a column, or a group of numbered columns in a `histories` table."""

    columns: list[str]
    sample_values: list[str]
    is_binary: bool
    role_labels: dict[str, str]  # the first role is the default

    @property
    def key(self) -> str:
        return json.dumps(self.columns)

    @property
    def title(self) -> str:
        first_column, *other_columns = self.columns
        return (
            f"{first_column} … {other_columns[-1]} ({len(self.columns)})" if other_columns else first_column
        )


def build_column_options(upload: Upload, table_role: str, limits: Limits) -> list[ColumnOption]:
    """Return the options for the main table, or none if the file format defines the column roles itself."""
    raw_tables = upload.parse_tables(limits)
    if (
        raw_tables.layout.responses is not None
        or len(raw_tables.tables[table_role].column_names) > MAX_COLUMN_COUNT
    ):
        return []
    table = raw_tables.tables[table_role]
    column_groups = defaultdict(list)
    for name in filter(None, table.column_names):
        column_groups[mask_digits(name) if table_role == "histories" else name].append(name)
    options = [
        _build_column_option(table, sort_numbered_columns(names), COLUMN_ROLE_LABELS[table_role])
        for names in column_groups.values()
    ]
    # Only groups are inferred to be responses: a single binary column could equally be a covariate.
    response_candidates = [option for option in options if option.is_binary and len(option.columns) > 1]
    if len(response_candidates) == 1 and "detections" not in raw_tables.tables:
        options[options.index(response_candidates[0])] = replace(
            response_candidates[0], role_labels=_set_default_role("responses", COLUMN_ROLE_LABELS[table_role])
        )
    return options


def is_wide_format(options: list[ColumnOption]) -> bool:
    """Return whether binary columns differ only by a number, as the visits in a wide table do."""
    masked_names = [
        mask_digits(option.columns[0]) for option in options if option.is_binary and len(option.columns) == 1
    ]
    return len(set(masked_names)) < len(masked_names)


def _build_column_option(table: RawTable, columns: list[str], role_labels: dict[str, str]) -> ColumnOption:
    unique_values = [table.cells[column].unique() for column in columns]
    name = columns[0].casefold()
    if len(columns) > 1:
        role_labels = {UNASSIGNED_ROLE: "select…"} | role_labels
    elif name in ("site", "visit", "species") and name in role_labels:
        # The importer uses a column with this name as the id regardless of the selected role.
        role_labels = {name: role_labels[name]}
    elif name in ("season", "trials") and name in role_labels:
        role_labels = _set_default_role(name, role_labels)
    is_binary = all(
        pc.all(pc.is_in(cells, pc.cast(BINARY_CELL_VALUES, cells.type))).as_py() for cells in unique_values
    )
    return ColumnOption(
        columns,
        [value[:30] for value in unique_values[0][:SAMPLE_VALUE_COUNT].to_pylist()],
        is_binary,
        role_labels,
    )


def _set_default_role(column_role: str, role_labels: dict[str, str]) -> dict[str, str]:
    return {column_role: role_labels[column_role]} | role_labels


def get_selected_roles(form: Form) -> dict[str, str]:
    """Return the selected column roles, keyed by `ColumnOption.key`."""
    return {key: form.get_value(f"use-{index}") for index, key in enumerate(form.get_values("offered"))}


def build_column_layout(form: Form, table_role: str) -> dict[str, Any]:
    """Convert the selected column roles to layout fields. `table_role` is the role of the main table."""
    groups_by_role: dict[str, list[list[str]]] = defaultdict(list)
    for key, column_role in get_selected_roles(form).items():
        if (
            column_role in (UNASSIGNED_ROLE, *COLUMN_ROLE_LABELS.get(table_role, ()))
            and isinstance(names := parse_json(key, COLUMNS_FIELD), list)
            and names
        ):
            groups_by_role[column_role].append(list(map(str, names)))
    columns_by_role = {
        column_role: [name for group in groups for name in group]
        for column_role, groups in groups_by_role.items()
    }
    if UNASSIGNED_ROLE in columns_by_role:
        unassigned = format_list(group[0] + " …" for group in groups_by_role[UNASSIGNED_ROLE])
        raise _build_columns_error(f"Select a role for these columns: {unassigned}.")
    layout_fields: dict[str, Any] = {
        column_role: names for column_role, names in columns_by_role.items() if column_role
    }
    for column_role in set(columns_by_role) & {*ID_ROLE_LABELS, "species", "trials"}:
        # An explicitly selected column takes precedence over one whose name only matches the role.
        candidates = [
            name for name in columns_by_role[column_role] if name.casefold() != column_role
        ] or columns_by_role[column_role]
        if len(candidates) > 1:
            raise _build_columns_error(
                f"Only one column can be {COLUMN_ROLE_LABELS[table_role][column_role]}."
            )
        layout_fields[column_role] = candidates[0]
    if table_role == "histories" and columns_by_role:
        return layout_fields | _build_histories_layout(
            form, groups_by_role["responses"], groups_by_role["visit_covariates"]
        )
    # The importer would otherwise use a column named "season" as the season regardless of its role.
    if "season" in (
        name.casefold() for column_role in ("", "ignore") for name in columns_by_role.get(column_role, [])
    ):
        layout_fields.setdefault("season", None)
    return layout_fields


def _build_histories_layout(
    form: Form, response_groups: list[list[str]], covariate_groups: list[list[str]]
) -> dict[str, Any]:
    response_columns = [column for group in response_groups for column in group]
    species_name = form.get_value("species_name")
    columns_by_covariate: dict[str, list[str]] = defaultdict(list)
    for group in covariate_groups:
        columns_by_covariate[_extract_variable_name(group, response_columns)] += group
    if not response_groups:
        return {"visit_covariates": columns_by_covariate}
    is_multispecies = not species_name and sum(len(group) > 1 for group in response_groups) > 1
    columns_by_species = (
        {_extract_variable_name(group, []): group for group in response_groups}
        if is_multispecies
        else {species_name or "species": response_columns}
    )
    if not form.get_value("seasons") and any(map(_may_span_seasons, columns_by_species.values())):
        message = (
            f"The columns from {response_columns[0]} to {response_columns[-1]} may span several seasons."
        )
        raise InputError(
            ErrorDetail(
                field="layout.seasons",
                message=message,
                advice="List the seasons, or enter 1 for a single season.",
            )
        )
    return {"visit_covariates": columns_by_covariate, "responses": columns_by_species}


def _may_span_seasons(columns: list[str]) -> bool:
    """Return whether the columns are numbered non-consecutively: y2019_1, y2020_1 or det991, det001."""
    numbers = [
        int("".join(digit_groups)[-15:]) for column in columns if (digit_groups := re.findall(r"\d+", column))
    ]
    return bool(numbers) and numbers != list(range(numbers[0], numbers[0] + len(numbers)))


def _extract_variable_name(group: list[str], occasions: list[str]) -> str:
    """Strip the occasion from a group's name: `wind` for wind.1, or for wind_May if May is an occasion."""
    occasion = next((name for name in occasions if len(group) == 1 and name in group[0]), "")
    return re.sub(r"\d+", "", group[0].replace(occasion, "")).strip(" ._-") or group[0]


def _build_columns_error(message: str) -> InputError:
    return InputError(ErrorDetail(field=COLUMNS_FIELD, message=message))
