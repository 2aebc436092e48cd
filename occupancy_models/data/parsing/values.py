"""Parses text cells as numbers, labels or ids, identically for every file format."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from occupancy_models.arrays import BoolArray, FloatArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.layout import DecimalMark

DEFAULT_MISSING_CODES = ("", "na", "n/a", "#n/a", "nan", "null", "-", ".", "\N{EN DASH}", "\N{EM DASH}")
NUMBER_PATTERN = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
DECIMAL_POINT_PATTERN = NUMBER_PATTERN + r"|^[+-]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?$"
DECIMAL_COMMA_PATTERN = r"^[+-]?(\d*,\d+|\d+)(e[+-]?\d+)?$|^[+-]?[1-9]\d{0,2}([. ']\d{3})+(,\d+)?$"
NUMERIC_SENTINELS = (99, 999, 9999)  # of either sign
ASCII_REPLACEMENTS = {"\N{MINUS SIGN}": "-", "\N{RIGHT SINGLE QUOTATION MARK}": "'"}

MONTH_PATTERN = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# Matches numbers with extra symbols or a unit, times, and dates.
NUMERIC_LIKE_PATTERN = re.compile(
    rf"[<>~]?[-+.]*\d[-+ .,:/%\d]*( [a-z°]{{1,3}}|[ap]m)?"
    rf"|\d{{4}}-\d\d-\d\dT.*|\d+[- ]{MONTH_PATTERN}[- ,\d]*|{MONTH_PATTERN} \d+, \d+",
    re.IGNORECASE,
)

MissingCodes = list[float | str] | None


def parse_column(
    cells: pa.Array,
    missing_codes: MissingCodes,
    detected_mark: DecimalMark | None = None,
    declared_mark: DecimalMark | None = None,
) -> TypedColumn:
    """Parse `cells` as numeric if every value is a number (TRUE is 1, FALSE is 0), else as categorical.

    An ambiguous numeric column stays categorical, so it is rejected only by a model that uses it.
    `detected_mark` is the decimal separator of the file's other numbers, and `declared_mark` is
    `layout.decimal_mark`.
    """
    encoded = cells.dictionary_encode()
    texts, codes = encoded.dictionary, encoded.indices.to_numpy()
    normalised = normalise_text(texts)
    text_codes = [
        *DEFAULT_MISSING_CODES,
        *(code.strip().lower() for code in missing_codes or () if isinstance(code, str)),
    ]
    is_missing = match_values(normalised, *text_codes)

    numbers = _parse_numbers(normalised, is_missing, detected_mark, declared_mark)
    is_missing |= np.isin(numbers, [code for code in missing_codes or () if not isinstance(code, str)])
    for word, number in (("true", 1), ("false", 0)):
        numbers[match_values(normalised, word)] = number
    numbers[is_missing] = np.nan

    if np.isfinite(numbers[~is_missing]).all() and not (
        _has_zero_padded_codes(texts.filter(pa.array(~is_missing)))
        or (missing_codes is None and _flag_sentinels(numbers[~is_missing]).any())
    ):
        # Adding zero converts -0.0 to 0.0, so that both give the same fingerprint.
        return TypedColumn(numbers[codes] + 0.0)
    return _build_categorical(texts, is_missing).take_rows(codes)


def parse_labels(cells: pa.Array, missing_codes: MissingCodes) -> TypedColumn:
    """Parse `cells` as categorical, even if they are numeric."""
    encoded = cells.dictionary_encode()
    is_missing = parse_column(encoded.dictionary, missing_codes or []).is_missing
    return _build_categorical(encoded.dictionary, is_missing).take_rows(encoded.indices.to_numpy())


def parse_ids(cells: pa.Array) -> TypedColumn:
    """Parse ids as categorical, so that `007` and `7` remain distinct."""
    encoded = cells.dictionary_encode()
    return _build_categorical(encoded.dictionary, match_values(encoded.dictionary, "", "NA")).take_rows(
        encoded.indices.to_numpy()
    )


def find_near_duplicate_labels(labels: Iterable[str]) -> tuple[str, str] | None:
    """Return two labels that differ only in case, character width or a trailing full stop, if any."""
    label_by_key: dict[str, str] = {}
    for label in labels:
        key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
        if (first_label := label_by_key.setdefault(key, label)) != label:
            return first_label, label
    return None


def normalise_text(texts: pa.Array) -> pa.Array:
    """Convert to lower case, with digits, spaces and signs in their ASCII forms."""
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pc.utf8_normalize(texts, "NFKC")
        for character, replacement in ASCII_REPLACEMENTS.items():
            texts = pc.replace_substring(texts, character, replacement)
    return pc.utf8_lower(texts)


def _parse_numbers(
    normalised: pa.Array,
    is_missing: BoolArray,
    detected_mark: DecimalMark | None,
    declared_mark: DecimalMark | None,
) -> FloatArray:
    """Return NaN where a string is not a number, or where its decimal separator is ambiguous."""
    is_point_format = match_pattern(normalised, DECIMAL_POINT_PATTERN)
    decimal_mark: DecimalMark | None = "."
    if (
        not is_point_format[~is_missing].all()
        or (declared_mark or detected_mark) == ","
        or match_pattern(normalised, ",").any()
    ):
        is_comma_format = match_pattern(normalised, DECIMAL_COMMA_PATTERN)
        if not is_comma_format[~is_missing].all():
            decimal_mark = "."
        elif not is_point_format[~is_missing].all():
            decimal_mark = ","
        elif detected_mark == "," and match_pattern(normalised, r"\d\.").any():
            # Files with decimal commas often contain pasted columns with decimal points, so 1.234 is
            # ambiguous.
            decimal_mark = declared_mark
        else:
            decimal_mark = declared_mark or detected_mark
    if decimal_mark == ",":
        normalised = pc.replace_substring(pc.replace_substring(normalised, ".", ""), ",", ".")
    is_numeric = {
        ".": is_point_format,
        ",": ~is_missing,
        None: is_point_format & ~match_pattern(normalised, "[.,]"),
    }[decimal_mark]
    numbers = np.full(len(normalised), np.nan)
    digits = pc.replace_substring_regex(normalised.filter(pa.array(is_numeric)), "[, ']", "")
    numbers[is_numeric] = pc.cast(digits, pa.float64()).to_numpy()
    return numbers


def _build_categorical(texts: pa.Array, is_missing: BoolArray) -> TypedColumn:
    """Build a column with sorted labels. Case only breaks ties, as in R; integers sort numerically."""
    labels = texts.filter(pa.array(~is_missing))
    sort_key = pc.if_else(pc.ascii_is_decimal(labels), pc.utf8_lpad(labels, 20, "0"), pc.utf8_lower(labels))
    order = pc.sort_indices(
        pa.table({"key": sort_key, "text": labels}), [("key", "ascending"), ("text", "descending")]
    )
    values = np.full(len(texts), np.nan)
    values[~is_missing] = np.argsort(order.to_numpy())
    return TypedColumn(values, tuple(labels.take(order).to_pylist()))


def _has_zero_padded_codes(distinct_values: pa.Array) -> bool:
    """Return whether numeric parsing would merge zero-padded codes such as `007` and `7`."""
    if not pc.all(pc.ascii_is_decimal(distinct_values)).as_py():
        return False
    return bool(pc.count_distinct(pc.utf8_ltrim(distinct_values, "0")).as_py() < len(distinct_values))


def find_numeric_sentinel(labels: Sequence[str]) -> str | None:
    """Return the first of the numeric `labels` that may be a missing-value code, such as -999."""
    numbers = _parse_numbers(
        normalise_text(pa.array(labels, pa.string())), np.zeros(len(labels), dtype=bool), None, None
    )
    return next(compress(labels, _flag_sentinels(numbers)), None)


def _flag_sentinels(numbers: FloatArray) -> BoolArray:
    """Flag outlying sentinels such as -999. The threshold is stricter for 999, often a real value."""
    minimum, maximum = np.nanmin(numbers, initial=0), np.nanmax(numbers, initial=0)
    other_magnitudes = np.abs(numbers[numbers != maximum])
    is_low = -minimum in NUMERIC_SENTINELS and (numbers[numbers > minimum] > minimum / 2).all()
    is_high = (
        maximum in NUMERIC_SENTINELS
        and len(other_magnitudes) > 1
        and (other_magnitudes < (maximum + 1) / 10).all()
    )
    is_sentinel: BoolArray = ((numbers == minimum) & is_low) | ((numbers == maximum) & is_high)
    return is_sentinel


def match_pattern(texts: pa.Array, pattern: str) -> BoolArray:
    return _to_mask(pc.match_substring_regex(texts, pattern))


def match_values(texts: pa.Array, *values: str) -> BoolArray:
    return _to_mask(pc.is_in(texts, pa.array(values, pa.string())))


def _to_mask(array: pa.Array) -> BoolArray:
    return np.array(array.to_numpy(zero_copy_only=False), dtype=bool)
