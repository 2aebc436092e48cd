"""Row-level differences between the tidy tables of two surveys."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, Field

from occupancy_models.arrays import BoolArray
from occupancy_models.data.readers.json_tables import Cell
from occupancy_models.data.survey import Survey
from occupancy_models.data.tidy_export import TidyTables

KEY_COLUMNS_BY_ROLE = {
    "visits": ("site", "season", "visit"),
    "sites": ("site",),
    "site_seasons": ("site", "season"),
    "species": ("species",),
}
MAX_EXAMPLE_COUNT = 5


class RowCount(BaseModel):
    count: int = 0
    examples: list[dict[str, Cell]] = Field([], description=f"The ids of up to {MAX_EXAMPLE_COUNT} rows.")


class TableDiff(BaseModel):
    added: RowCount
    changed: RowCount
    removed: RowCount
    changed_columns: list[str]
    added_columns: list[str]
    removed_columns: list[str]


def diff_surveys(before: Survey, after: Survey) -> dict[str, TableDiff]:
    """Return the diff of each table that differs, keyed by role."""
    old, new = TidyTables.from_survey(before), TidyTables.from_survey(after)
    diffs = {
        role: _diff_table(*_split_id_columns(old, role), *_split_id_columns(new, role))
        for role in old.tables | new.tables
    }
    return {
        role: diff
        for role, diff in diffs.items()
        if diff.added.count + diff.changed.count + diff.removed.count
        or diff.added_columns
        or diff.removed_columns
    }


def _split_id_columns(tidy_tables: TidyTables, role: str) -> tuple[pa.Table, pa.Table]:
    """Split the table of `role` into its id columns and its other columns."""
    if (table := tidy_tables.tables.get(role)) is None:
        return pa.table({key: pa.array([], pa.string()) for key in KEY_COLUMNS_BY_ROLE[role]}), pa.table({})
    names = [getattr(tidy_tables.layout, key) for key in KEY_COLUMNS_BY_ROLE[role]]
    return table.select(names).rename_columns(KEY_COLUMNS_BY_ROLE[role]), table.drop_columns(names)


def _diff_table(old_ids: pa.Table, old: pa.Table, new_ids: pa.Table, new: pa.Table) -> TableDiff:
    old_keys, new_keys = (
        pc.binary_join_element_wise(*(column.cast(pa.string()).fill_null("") for column in ids.columns), "\0")
        for ids in (old_ids, new_ids)
    )
    old_row_indices = pc.index_in(new_keys, old_keys.combine_chunks())
    is_kept = np.asarray(old_row_indices.is_valid())
    common_columns = [name for name in new.column_names if name in old.column_names]
    changed_masks = {
        name: _flag_changed_cells(old[name].take(old_row_indices), new[name]) & is_kept
        for name in common_columns
    }
    return TableDiff(
        added=_count_rows(new_ids, ~is_kept),
        changed=_count_rows(new_ids, np.any([np.zeros_like(is_kept), *changed_masks.values()], axis=0)),
        removed=_count_rows(old_ids, ~np.asarray(pc.is_in(old_keys, new_keys.combine_chunks()), dtype=bool)),
        changed_columns=[name for name, mask in changed_masks.items() if mask.any()],
        added_columns=[name for name in new.column_names if name not in changed_masks],
        removed_columns=[name for name in old.column_names if name not in changed_masks],
    )


def _flag_changed_cells(old: pa.ChunkedArray, new: pa.ChunkedArray) -> BoolArray:
    if old.type != new.type:
        old, new = old.cast(pa.string()), new.cast(pa.string())
    return np.asarray(pc.coalesce(pc.not_equal(old, new), pc.xor(old.is_null(), new.is_null())), dtype=bool)


def _count_rows(ids: pa.Table, mask: BoolArray) -> RowCount:
    return RowCount(
        count=int(mask.sum()), examples=ids.take(np.flatnonzero(mask)[:MAX_EXAMPLE_COUNT]).to_pylist()
    )


def find_reencoded_covariates(before: Survey, after: Survey) -> list[str]:
    """Return the date or time covariates whose existing values are encoded differently in `after`."""
    return [
        name
        for name, encoding in before.cyclic_encodings.items()
        if name in after.cyclic_encodings
        and before.has_variable(name)
        and encoding.has_different_wrapping(after.cyclic_encodings[name], before.get_variable(name).values)
    ]
