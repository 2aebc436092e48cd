"""Importer for `species`: a table with one row per species and one column per trait."""

from dataclasses import replace

import numpy as np

from occupancy_models.data.layout import Layout
from occupancy_models.data.parsing.type_inference import ColumnTypeInferrer
from occupancy_models.data.parsing.values import parse_ids
from occupancy_models.data.raw_table import UNNAMED_COLUMN, RawTable
from occupancy_models.data.survey import Survey
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors, suggest_name


def attach_traits(survey: Survey, table: RawTable, layout: Layout) -> Survey:
    """Return `survey` with the traits in `table`, which must have a row for each of its species."""
    survey_species = survey.species
    id_column = _select_id_column(table, layout, set(survey_species))
    row_by_species = _index_rows_by_species(table, id_column)
    raise_if_errors(
        ErrorDetail(
            table=table.role,
            column=id_column or None,
            value=name,
            message="The species has responses, but no row in this table.",
            advice=f"Add a row, or use this table's name for the species in layout.responses. "
            f"{suggest_name(name, list(row_by_species))}",
        )
        for name in survey_species
        if name not in row_by_species
    )
    # Types are inferred after row selection, so that an unused row cannot make a numeric trait text.
    type_inferrer = ColumnTypeInferrer(
        table.take_rows(np.array([row_by_species[name] for name in survey_species])), layout
    )
    trait_columns = [
        name
        for name in table.column_names
        if name not in (id_column, UNNAMED_COLUMN) and not type_inferrer.is_ignored(name)
    ]
    traits = {
        trait_name: column
        for name in trait_columns
        for trait_name, column in type_inferrer.parse_covariates(name).items()
    }
    reserved_names = set(survey.variable_names)
    raise_if_errors(
        ErrorDetail(
            table=table.role,
            column=name,
            message="A covariate or an id has this name.",
            advice="Rename one of them.",
        )
        for name in traits
        if name in reserved_names
    )

    origin = "the first column, which has no name" if id_column == UNNAMED_COLUMN else f"'{id_column}'"
    notes = [*survey.notes, *table.notes, f"{table.role}: species ids are in {origin}."]
    if unused_species := sorted(row_by_species.keys() - survey_species):
        notes.append(
            f"{table.role}: excluded {len(unused_species)} species with no responses: "
            f"{format_list(unused_species)}."
        )
    return replace(survey, traits=traits, notes=(*notes, *type_inferrer.notes))


def _select_id_column(table: RawTable, layout: Layout, species: set[str]) -> str:
    """Select the column that contains all of `species`, as tables often have both names and codes."""
    named_column = table.find_first_column(layout.species or "species", "species", UNNAMED_COLUMN)
    candidates = [name for name, cells in table.cells.items() if species <= set(cells.to_pylist())]
    name = candidates[0] if candidates and named_column not in candidates else named_column
    if name is None:
        advice = f"Name it in layout.species. The columns are: {format_list(table.column_names)}."
        raise InputError(
            ErrorDetail(table=table.role, message="There is no column of species ids.", advice=advice)
        )
    return name


def _index_rows_by_species(table: RawTable, id_column: str) -> dict[str, int]:
    ids = parse_ids(table.cells[id_column])
    raise_if_errors(
        table.build_error_detail(
            row, id_column, "The row has no species id.", "Enter the id, or remove the row."
        )
        for row in np.flatnonzero(ids.is_missing)
    )
    row_by_species: dict[str, int] = {}
    raise_if_errors(
        table.build_error_detail(
            row,
            id_column,
            f"The species is also in row {table.row_numbers[first_row]}.",
            "Keep one of the rows.",
        )
        for row, name in enumerate(table.cells[id_column].to_pylist())
        if (first_row := row_by_species.setdefault(name, row)) != row
    )
    return row_by_species
