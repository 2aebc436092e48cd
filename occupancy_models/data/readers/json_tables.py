"""Reader for JSON tables: an array of row objects, an array of arrays, or an object of columns."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Annotated, Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Discriminator, Tag, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from occupancy_models.data.column import format_exact_number
from occupancy_models.data.raw_table import UNNAMED_COLUMN, RawTable
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors
from occupancy_models.limits import Limits

# jsonlite writes a data frame's row names under this key.
R_ROW_NAMES_KEY = "_row"

Cell = str | bool | int | float | None


def _detect_orientation(table: object) -> str:
    if isinstance(table, dict):
        return "columns"
    return "matrix" if isinstance(table, list) and table and isinstance(table[0], list) else "rows"


def _validate_with_single_error(table: object, validate: ValidatorFunctionWrapHandler) -> Any:
    """Report the first invalid cell's location, instead of one Pydantic error per member of the union."""
    try:
        return validate(table)
    except ValidationError as error:
        location = list(error.errors()[0]["loc"][1:3])
        raise ValueError(
            "A table is an array of row objects, an array of arrays, or an object of columns, and each "
            f"cell is text, a number, a boolean or null. The first invalid value is at {location}."
        ) from None


JsonTable = Annotated[
    Annotated[list[dict[str, Cell]], Tag("rows")]
    | Annotated[list[list[Cell]], Tag("matrix")]
    | Annotated[dict[str, list[Cell]], Tag("columns")],
    Discriminator(_detect_orientation),
    WrapValidator(_validate_with_single_error),
]


def read_json_table(role: str, table: Any, limits: Limits) -> RawTable:
    """Convert a validated JsonTable to a RawTable. The columns of a matrix are named 1, 2, 3 and so on."""
    columns: Mapping[str, Sequence[Cell]]
    if _detect_orientation(table) == "columns":
        columns = table
        _check_lengths(role, "Column", table)
        limits.check_table_size(role, max(map(len, table.values()), default=0), len(table))
    elif _detect_orientation(table) == "matrix":
        _check_lengths(role, "Row", dict(enumerate(table, start=1)))
        limits.check_table_size(role, len(table), len(table[0]))
        columns = {
            str(column_number): cells for column_number, cells in enumerate(zip(*table, strict=True), start=1)
        }
    else:
        limits.check_table_size(role, len(table), len({name for row in table for name in row}))
        names = _infer_column_order(table)
        columns = {name: [row.get(name) for row in table] for name in names}
    column_order = sorted(columns, key=lambda name: name not in (R_ROW_NAMES_KEY, UNNAMED_COLUMN))
    header = [UNNAMED_COLUMN if name == R_ROW_NAMES_KEY else name for name in column_order]
    cells = [_format_column(columns[name]) for name in column_order]
    if "\0" in "".join(header) or any(pc.any(pc.match_substring(column, "\0")).as_py() for column in cells):
        raise InputError(
            ErrorDetail(table=role, message="The table contains a NUL character.", advice="Remove it.")
        )
    return RawTable.from_columns(role, header, cells, first_row_number=1)


def _infer_column_order(rows: Sequence[Mapping[str, Cell]]) -> list[str]:
    """Merge the key orders of `rows`. jsonlite omits missing cells, so first appearance is unreliable."""
    names: list[str] = []
    inserted_names: set[str] = set()
    for keys in sorted(dict.fromkeys(map(tuple, rows)), key=len, reverse=True):
        for index, key in enumerate(keys):
            if key not in inserted_names:
                names.insert(names.index(keys[index - 1]) + 1 if index else 0, key)
                inserted_names.add(key)
    return names


def _check_lengths(
    role: str, axis_name: str, cells_by_name: Mapping[str, Sequence[Cell]] | Mapping[int, Sequence[Cell]]
) -> None:
    expected_length = next(map(len, cells_by_name.values()), 0)
    raise_if_errors(
        ErrorDetail(
            table=role,
            message=f"{axis_name} {name} has {len(cells)} cells, but the first has {expected_length}.",
            advice="Write null for a missing value.",
        )
        for name, cells in cells_by_name.items()
        if len(cells) != expected_length
    )


def _format_column(cells: Sequence[Cell]) -> pa.Array:
    if set(map(type, cells)) <= {str}:
        return pa.array(cells, pa.string())
    # Most columns have few distinct values. Without typed=True, 1 and True would share a cache entry.
    return pa.array(list(map(lru_cache(2**16, typed=True)(format_cell), cells)), pa.string())


def format_cell(cell: Cell) -> str:
    """Return the text of a JSON cell as it would appear in a CSV file."""
    # "NA" rather than "": a matrix row of nulls is an unvisited site, and must not be dropped as blank.
    if cell is None:
        return "NA"
    return format_exact_number(cell) if isinstance(cell, float) else str(cell)
