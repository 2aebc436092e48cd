"""Converts data frames, matrices and paths to the files of an upload."""

import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from pandas.api.types import is_float_dtype, is_numeric_dtype, is_scalar, is_string_dtype

from occupancy_interface.atomic_write import FilePath

# A file, its path or its bytes, or any value convertible to a data frame.
TableLike = FilePath | bytes | IO[Any] | pd.DataFrame | np.ndarray | Mapping[str, Any] | Sequence[Any]

VISIT_COVARIATE_PREFIX = "visit_covariate."
SITE_TABLE_ROLES = ("histories", "sites", "effort", VISIT_COVARIATE_PREFIX)
ID_COLUMNS = ("site", "season", "visit", "species")
MAX_EXACT_INTEGER = 2**53


def build_upload(
    tables: Mapping[str, TableLike | None],
    visit_covariates: Mapping[str, TableLike] | None,
    layout: Mapping[str, Any] | None,
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """Return the file contents by role, and the layout.

    The layout gains what the data frames determine (categorical types, header rows and the decimal mark),
    so that the reader does not have to infer it from the CSV text.
    """
    if not isinstance(layout, Mapping | None):
        raise TypeError('layout must be a dict, such as {"responses": "wren"}.')
    tables_by_role = {role: table for role, table in tables.items() if table is not None}
    tables_by_role |= {
        VISIT_COVARIATE_PREFIX + name: table for name, table in (visit_covariates or {}).items()
    }
    frames = {
        role: convert_to_data_frame(table) for role, table in tables_by_role.items() if not _is_file(table)
    }
    files = {role: _read_file(role, table) for role, table in tables_by_role.items() if role not in frames}
    resolved_layout: dict[str, Any] = convert_to_json(layout or {})
    if frames:
        if "rows" not in frames:
            resolved_layout["types"] = _get_categorical_types(frames, resolved_layout) | resolved_layout.get(
                "types", {}
            )
        resolved_layout["header_rows"] = {role: [1] for role in frames} | resolved_layout.get(
            "header_rows", {}
        )
        resolved_layout = ({} if files else {"decimal_mark": "."}) | resolved_layout
    return files | {
        role: _encode_csv(table) for role, table in _add_row_labels(frames).items()
    }, resolved_layout


def convert_to_json(value: Any, referenced_objects: list[Any] | None = None) -> Any:
    """Convert `value` to JSON types. A fit or dataset becomes its id and joins `referenced_objects`."""
    if isinstance(value, Mapping):
        return {
            convert_to_json(key, referenced_objects): convert_to_json(element, referenced_objects)
            for key, element in value.items()
        }
    if isinstance(value, np.ndarray | np.generic | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return convert_to_json(value.tolist(), referenced_objects)
    if isinstance(value, list | tuple | range):
        return [convert_to_json(element, referenced_objects) for element in value]
    if isinstance(value, pd.DataFrame):
        return convert_to_json(value.to_dict("records"), referenced_objects)
    if referenced_objects is not None and hasattr(value, "id"):
        referenced_objects.append(value)
        return value.id
    if value is pd.NA or value is pd.NaT or (isinstance(value, float) and np.isnan(value)):
        return None
    return value.isoformat() if hasattr(value, "isoformat") else value


def convert_to_data_frame(table: Any) -> pd.DataFrame:
    # pd.DataFrame would drop the column names of another library's data frame.
    if hasattr(table, "__arrow_c_stream__") and not isinstance(table, pd.DataFrame | pd.Series):
        return pd.DataFrame(pa.table(table).to_pandas())
    if isinstance(table, Mapping) and all(map(is_scalar, table.values())):
        return pd.DataFrame([table])
    return pd.DataFrame(table)


def get_table_index(table: TableLike | None) -> pd.Index | None:
    """Return the index of a data frame, a series or a mapping that contains a series; otherwise None."""
    columns = table.values() if isinstance(table, Mapping) else [table]
    return (
        convert_to_data_frame(table).index
        if any(isinstance(column, pd.DataFrame | pd.Series) for column in columns)
        else None
    )


def _is_file(table: TableLike) -> bool:
    return isinstance(table, str | os.PathLike | bytes) or hasattr(table, "read")


def _read_file(role: str, file: Any) -> bytes:
    if isinstance(file, str | os.PathLike):
        if not (path := Path(file).expanduser()).is_file():
            raise FileNotFoundError(
                f"{role}= must be a table, but there is no file {file}. Column names go in layout=."
            )
        return path.read_bytes()
    content = file if isinstance(file, bytes) else file.read()
    return content.encode() if isinstance(content, str) else bytes(content)


def _get_categorical_types(frames: Mapping[str, pd.DataFrame], layout: Mapping[str, Any]) -> dict[str, str]:
    """Return the type `text` for each categorical covariate, excluding id and response columns.

    Numeric labels such as 1, 2 and 10 would otherwise be fitted as a slope.
    """
    reserved_names_json = json.dumps([ID_COLUMNS, layout], ensure_ascii=False).casefold()
    types = {}
    for role, frame in frames.items():
        for name, dtype in frame.dtypes.items():
            covariate_name = (
                role.removeprefix(VISIT_COVARIATE_PREFIX)
                if role.startswith(VISIT_COVARIATE_PREFIX)
                else _format_label(name)
            )
            is_covariate = role != "histories" or "responses" in layout
            if (
                isinstance(dtype, pd.CategoricalDtype)
                and is_covariate
                and f'"{covariate_name.casefold()}"' not in reserved_names_json
            ):
                types[covariate_name] = "text"
    return types


def _add_row_labels(frames: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Label the rows of sorted or filtered site tables, so that they join on their index as in pandas.

    The index values are not site ids, so the labels have a prefix that prevents a match with one.
    """
    row_number_indexes = {
        role: frame.index
        for role, frame in frames.items()
        if role.startswith(SITE_TABLE_ROLES) and _is_row_number_index(frame.index)
    }
    first_index = next(iter(row_number_indexes.values()), pd.RangeIndex(0))
    is_aligned = all(index.equals(first_index) for index in row_number_indexes.values()) and (
        first_index.has_duplicates or first_index.equals(pd.RangeIndex(len(first_index)))
    )
    labels_by_role = (
        {}
        if is_aligned
        else {
            role: [f"row {_format_label(label)}" for label in index]
            for role, index in row_number_indexes.items()
        }
    )
    return {
        role: frame.set_axis(labels_by_role[role]) if role in labels_by_role else frame
        for role, frame in frames.items()
    }


def _is_row_number_index(index: pd.Index) -> bool:
    return None in index.names and (index.nlevels > 1 or not is_string_dtype(index))


def _encode_csv(frame: pd.DataFrame) -> bytes:
    index, names = frame.index, list(map(_format_label, frame.columns))
    if isinstance(frame.columns, pd.RangeIndex) and frame.columns.start == 0:
        names = [str(position + 1) for position in frame.columns]
    columns = [frame.iloc[:, position] for position in range(len(names))]
    for level, name in reversed(list(enumerate(index.names))):
        if not _is_row_number_index(index) if name is None else _format_label(name) not in names:
            names.insert(0, "" if name is None else _format_label(name))
            columns.insert(0, index.get_level_values(level).to_series())
    if not names:
        names, columns = [""], [pd.Series(range(len(frame)))]
    pyarrow.csv.write_csv(pa.table(list(map(_convert_to_strings, columns)), names), output := io.BytesIO())
    return output.getvalue()


def _format_label(label: object) -> str:
    return "_".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)


def _convert_to_strings(column: pd.Series[Any]) -> pa.Array:
    if column.dtype.kind == "m":
        raise ValueError(
            f"The column {column.name} contains durations. Convert them to numbers, such as minutes."
        )
    if isinstance(column.dtype, pd.CategoricalDtype | pd.SparseDtype):
        column = pd.Series(np.asarray(column, dtype=object))
    column = column.infer_objects()
    # A missing value turns an integer column into floats, but its ids must still match other tables'.
    if (
        is_float_dtype(column)
        and (
            ((present_values := column.dropna()) % 1 == 0) & (present_values.abs() < MAX_EXACT_INTEGER)
        ).all()
    ):
        column = column.astype("Int64")
    values = (
        column if is_numeric_dtype(column) else column.astype("string").mask(lambda strings: strings == "")
    )
    # With empty strings, an all-missing row (an unvisited site) would be read as a blank line.
    return pa.array(values, from_pandas=True).cast(pa.string()).fill_null("NA")
