"""Detection of a table's file format and text encoding from its content."""

from typing import Any

from bs4.dammit import UnicodeDammit

from occupancy_models.data.layout import FileLayout
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.readers.delimited import read_delimited_table
from occupancy_models.data.readers.json_tables import read_json_table
from occupancy_models.data.readers.workbooks import is_workbook, read_workbook
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.limits import Limits


def read_table(role: str, content: Any, layout: FileLayout, limits: Limits) -> RawTable:
    """Read `content`: the bytes or text of a file, a JsonTable, or a RawTable (returned unchanged)."""
    if isinstance(content, RawTable):
        return content
    if is_workbook(content):
        return read_workbook(role, content, layout, limits)
    if role in layout.sheets:
        message = "layout.sheets names a sheet for this table, but the file is not a workbook."
        raise InputError(
            ErrorDetail(table=role, field="layout.sheets", message=message, advice="Remove the entry.")
        )
    if isinstance(content, bytes):
        content = decode_text(role, content)
    if isinstance(content, str):
        return read_delimited_table(role, content, layout, limits)
    return read_json_table(role, content, limits)


def decode_text(role: str, content: bytes) -> str:
    """Decode `content` by its byte order mark, or else as UTF-8, or else as Windows-1252."""
    # The order of encodings is fixed, because statistical detection misclassifies UTF-8 text with rare
    # characters as Windows-1252.
    decoded = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    is_lossless = (
        str(decoded.original_encoding).startswith(("utf", "windows-1252"))
        and not decoded.contains_replacement_characters
    )
    if text and (not is_lossless or "\0" in text):
        message = "The file is not text in a known encoding, or contains a NUL character."
        raise InputError(
            ErrorDetail(table=role, message=message, advice="Save it as CSV in UTF-8, or as xlsx.")
        )
    return text
