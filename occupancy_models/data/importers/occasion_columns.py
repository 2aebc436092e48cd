"""Selection of the occasion columns of a wide table, and alignment of covariate columns with them."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np

from occupancy_models.arrays import IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.effort import EFFORT_NAME
from occupancy_models.data.importers.record_columns import DEFAULT_SPECIES_NAME
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.raw_table import mask_digits, sort_numbered_columns
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors

MIN_ID_COUNT = 4
SUMMARY_COLUMN_PATTERN = re.compile(
    r"totals?|sum|any|detected|present|presence|occupied|naive", re.IGNORECASE
)
WORD_PATTERN = re.compile(r"[^\W\d_]+|\d+")


def select_response_columns(source: SiteKeyedTable, reserved_columns: set[str]) -> dict[str, list[str]]:
    """Return the response columns of each species, in occasion order."""
    selector = source.layout.responses
    if isinstance(selector, dict):
        columns_by_species = {
            species: source.table.select_columns(columns, "responses")
            for species, columns in selector.items()
        }
        return {
            species: align_columns(columns, next(iter(columns_by_species.values())))
            for species, columns in columns_by_species.items()
        }
    if selector is not None:
        return {DEFAULT_SPECIES_NAME: source.table.select_columns(selector, "responses")}
    columns = [name for name in source.data_columns if name not in reserved_columns]
    if ambiguity := _describe_column_ambiguity(source, columns):
        raise InputError(
            ErrorDetail(
                table=source.role,
                field="layout.responses",
                message=f"The occasion columns cannot be inferred: {ambiguity}.",
                advice="Name the occasions in layout.responses and ids in layout.site.",
            )
        )
    return {DEFAULT_SPECIES_NAME: sort_numbered_columns(columns)}


def select_matrix_columns(matrices: Mapping[str, SiteKeyedTable], source: SiteKeyedTable) -> list[str]:
    """Return the occasion columns of the effort matrix, or else of the first visit covariate matrix."""
    if not matrices:
        message = "With detections, the surveyed visits cannot be inferred from this table."
        advice = "Name its columns for each occasion in layout.visit_covariates, or upload an effort table."
        raise InputError(ErrorDetail(table=source.role, message=message, advice=advice))
    matrix = matrices.get(EFFORT_NAME) or next(iter(matrices.values()))
    if ambiguity := _describe_name_ambiguity(matrix.data_columns):
        message = f"The occasion columns cannot be inferred: {ambiguity}."
        advice = "List the others in layout.ignore. Upload a table with a row for each visit as visits."
        raise InputError(ErrorDetail(table=matrix.role, message=message, advice=advice))
    return sort_numbered_columns(matrix.data_columns)


def align_columns(columns: list[str], occasions: list[str]) -> list[str]:
    """Reorder `columns` to match `occasions` if their names correspond, as `wind_May` does to `y_may`."""
    column_labels, occasion_labels = (
        _extract_distinguishing_tokens(columns),
        _extract_distinguishing_tokens(occasions),
    )
    if len(set(column_labels)) < len(column_labels) or sorted(column_labels) != sorted(occasion_labels):
        return columns
    column_by_label = dict(zip(column_labels, columns, strict=True))
    return [column_by_label[label] for label in occasion_labels]


def validate_column_seasons(source: SiteKeyedTable, occasions: list[str], seasons: TypedColumn) -> None:
    """Reject a column whose name, such as `y2021_1`, contradicts the season assigned by its position."""
    labels = {label.casefold() for label in seasons.to_categorical().labels or () if len(label) > 2}
    raise_if_errors(
        ErrorDetail(
            table=source.role,
            field="layout.seasons",
            column=name,
            message=f"By position, the column is in season {seasons.format_value(index)}, "
            "but its name contains a different season.",
            advice="List the columns season by season in layout.responses, "
            "and the seasons in the same order.",
        )
        for index, name in enumerate(occasions)
        if (labels_in_name := labels & {*WORD_PATTERN.findall(name.casefold())})
        and (seasons.format_value(index) or "").casefold() not in labels_in_name
    )


def reject_outlier_rows(source: SiteKeyedTable, columns: list[str]) -> None:
    """Reject a row of totals or dates among binary histories, which would be read as detections."""
    if source.layout.missing is not None or len(source.table) < 4 or len(columns) < 2:
        return
    edge_rows = [0, 1, len(source.table) - 2, len(source.table) - 1]
    above_one_counts: IntArray = np.zeros(len(source.table), dtype=np.int64)
    for name in columns:
        above_one_counts += source.parse_counts(name, {})[0] > 1
        if np.delete(above_one_counts, edge_rows).any():
            return
    outlier_rows = np.flatnonzero(above_one_counts)
    if len(outlier_rows) <= 2:
        message = "Only this row has numbers above 1, so it may contain totals or be part of the header."
        advice = "Remove it, or name it in layout.header_rows. If these are counts, set layout.missing to []."
        raise_if_errors(
            source.build_error_detail(row, None, message, advice)
            for row in outlier_rows
            if above_one_counts[row] >= max(2, len(columns) / 2)
        )


def _extract_distinguishing_tokens(names: list[str]) -> list[tuple[str, ...]]:
    """Return the tokens of each name, excluding those that occur in all names."""
    tokens_by_name = [
        [token.lstrip("0") for token in WORD_PATTERN.findall(name.casefold())] for name in names
    ]
    common_tokens = set.intersection(*map(set, tokens_by_name))
    return [tuple(token for token in tokens if token not in common_tokens) for tokens in tokens_by_name]


def _describe_name_ambiguity(columns: list[str]) -> str | None:
    if not columns:
        return "the table has only id columns"
    name_pattern, match_count = Counter(map(mask_digits, columns)).most_common(1)[0]
    if match_count > 1 and (other_columns := [name for name in columns if mask_digits(name) != name_pattern]):
        matching_columns = [name for name in columns if mask_digits(name) == name_pattern]
        return f"{format_list(matching_columns)} form a series, but not {format_list(other_columns)}"
    if len(columns) > 1 and (summary_columns := list(filter(SUMMARY_COLUMN_PATTERN.fullmatch, columns))):
        return f"{format_list(summary_columns)} may summarise the other columns"
    return None


def _describe_column_ambiguity(source: SiteKeyedTable, columns: list[str]) -> str | None:
    """Explain why `columns` may not all be occasions: an integer covariate would parse as counts."""
    if ambiguity := _describe_name_ambiguity(columns):
        return ambiguity
    first_values = source.type_inferrer.parse_columns(columns[0]).values
    is_conclusive = len(first_values) >= MIN_ID_COUNT or (len(first_values) > 1 and (first_values > 9).all())
    if (
        source.site_column is None
        and is_conclusive
        and len(np.unique(first_values[first_values >= 0])) == len(first_values)
    ):
        return f"the first column, {columns[0]}, is unique in every row and may contain site ids"
    if len(set(map(mask_digits, columns))) > 1:
        column_maxima = np.array(
            [np.fmax.reduce(source.type_inferrer.parse_columns(name).values) for name in columns]
        )
        if (column_maxima > 1).any():
            return f"{format_list(np.array(columns)[column_maxima > 1])} may contain counts or a covariate"
    return None
