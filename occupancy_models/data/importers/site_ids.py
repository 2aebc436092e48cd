"""Detection of each table's site id column, whose name often differs between tables."""

from collections.abc import Mapping

import pyarrow.compute as pc

from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.layout import Layout
from occupancy_models.data.raw_table import UNNAMED_COLUMN, RawTable
from occupancy_models.errors import ErrorDetail, InputError


def key_tables_by_site(
    tables: Mapping[str, RawTable], layout: Layout, primary: SiteKeyedTable | None = None
) -> dict[str, SiteKeyedTable]:
    """Key each table by its site ids. The first table is the primary one unless `primary` is given."""
    column_by_role = {role: _find_site_column_by_name(table, layout) for role, table in tables.items()}
    if (
        primary is None
        and isinstance(layout.site, str)
        and not any(table.find_column(layout.site) for table in tables.values())
    ):
        next(iter(tables.values())).require_column(layout.site, "site")
    references = [(primary.table, primary.site_column or UNNAMED_COLUMN)] if primary else []
    references += [(tables[role], column) for role, column in column_by_role.items() if column]
    # R row names are the last choice of ids.
    references += [(table, UNNAMED_COLUMN) for table in tables.values() if UNNAMED_COLUMN in table.cells]
    return {
        role: SiteKeyedTable.from_table(
            table,
            layout,
            column_by_role[role]
            or (_find_site_column_by_content(table, *references[0]) if references else None)
            or table.find_column(UNNAMED_COLUMN),
        )
        for role, table in tables.items()
    }


def _find_site_column_by_name(table: RawTable, layout: Layout) -> str | None:
    name = layout.get_site_column(table.role)
    if name is not None and isinstance(layout.site, dict):
        return table.require_column(name, "site")
    return table.find_first_column(name or "site", "site")


def _find_site_column_by_content(table: RawTable, reference: RawTable, id_column: str) -> str | None:
    """Return the only column that contains all ids of `reference`, or consists mostly of its text ids.

    A column with the name `id_column` takes precedence. Numeric ids are never matched by content.
    """
    if table is reference:
        return None
    ids = reference.cells[id_column].unique()
    are_ids_numeric = pc.all(pc.ascii_is_decimal(ids)).as_py()
    if (same_name_column := table.find_column(id_column)) is not None and id_column != UNNAMED_COLUMN:
        return same_name_column
    candidates = []
    for name, cells in table.cells.items():
        unique_values = cells.unique()
        overlap_count = pc.sum(pc.is_in(unique_values, ids)).as_py()
        if name != UNNAMED_COLUMN and (
            overlap_count == len(ids) or (not are_ids_numeric and 2 * overlap_count > len(unique_values))
        ):
            candidates.append(name)
    if not are_ids_numeric:
        return candidates[0] if len(candidates) == 1 else None
    # Any count or rank may contain the numbers 1..n, so a numeric match only indicates ambiguity.
    if (
        candidates
        and UNNAMED_COLUMN in table.cells
        and table.cells[candidates[0]] != table.cells[UNNAMED_COLUMN]
    ):
        message = f"Both this column and the unnamed first column could be the site ids of {reference.role}."
        advice = (
            f'Specify the column, as "site": {{"{table.role}": "{candidates[0]}"}}, '
            "or remove the unnamed column."
        )
        if len(table.cells[candidates[0]].unique()) == len(table):
            raise InputError(
                ErrorDetail(
                    table=table.role,
                    field="layout.site",
                    column=candidates[0],
                    message=message,
                    advice=advice,
                )
            )
    return None
