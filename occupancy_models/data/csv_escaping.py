"""Escaping of spreadsheet formulas in CSV output (CSV injection), and its inverse for input."""

import io

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

# A formula that already has leading apostrophes gets one more, so that unescaping is an exact inverse.
FORMULA_PREFIX_PATTERN = r"('*[=+\-@\t\r])"


def serialise_csv(table: pa.Table) -> bytes:
    """Serialise `table`, prefixing an apostrophe to text that a spreadsheet would evaluate as a formula."""
    columns = [
        _escape_formulas(column) if pa.types.is_string(column.type) else column for column in table.columns
    ]
    names = _escape_formulas(pa.array(table.column_names, pa.string())).to_pylist()
    output = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns, names), output)
    return output.getvalue()


def unescape_formulas(texts: pa.Array) -> pa.Array:
    """Remove the apostrophe that `serialise_csv` prefixes to formulas."""
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'{FORMULA_PREFIX_PATTERN}", r"\1")


def _escape_formulas(texts: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(texts, f"^{FORMULA_PREFIX_PATTERN}", r"'\1")
