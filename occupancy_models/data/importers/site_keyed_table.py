"""A raw table whose rows are keyed by site, from which importers parse typed columns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from occupancy_models.arrays import BoolArray, FloatArray, IntArray, group_rows
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.layout import Layout
from occupancy_models.data.parsing.type_inference import ColumnTypeInferrer
from occupancy_models.data.parsing.values import NUMBER_PATTERN, normalise_text, parse_ids
from occupancy_models.data.raw_table import UNNAMED_COLUMN, RawTable
from occupancy_models.data.readers.table_builder import TOTAL_LABEL_PATTERN
from occupancy_models.errors import MAX_QUOTE_LENGTH, ErrorDetail, InputError, format_list, raise_if_errors

MAX_ID_CANDIDATE_COUNT = 5
MISSING_ID_ADVICE = (
    "Enter an id in every row; NA is not a valid id. If the row is part of the header, "
    "list it in layout.header_rows."
)
EXACT_ID_ADVICE = "Ids must match exactly: 007 and 7 are different sites."


@dataclass(frozen=True, eq=False)
class SiteKeyedTable:
    """A raw table with its type inferrer and the site of each row."""

    type_inferrer: ColumnTypeInferrer
    site_column: str | None  # None if sites are identified by row number
    sites: tuple[str, ...]
    site_index: IntArray  # (rows,) indices into `sites`

    @classmethod
    def from_table(cls, table: RawTable, layout: Layout, site_column: str | None) -> SiteKeyedTable:
        """Key `table` by `site_column`, or by row number if that is None."""
        if site_column is None:
            site_numbers = tuple(str(index + 1) for index in range(len(table)))
            return cls(ColumnTypeInferrer(table, layout), None, site_numbers, np.arange(len(table)))
        ids = parse_ids(table.cells[site_column])
        raise_if_errors(
            ErrorDetail(
                table=table.role,
                row=int(row),
                column=site_column,
                message="The row has no site id.",
                advice=MISSING_ID_ADVICE,
            )
            for row in table.row_numbers[ids.is_missing]
        )
        total_codes = [
            code for code, label in enumerate(ids.labels or ()) if TOTAL_LABEL_PATTERN.fullmatch(label)
        ]
        raise_if_errors(
            table.build_error_detail(
                row,
                site_column,
                "The site id suggests a row of totals.",
                "Remove the row, or rename the site.",
            )
            for row in np.flatnonzero(np.isin(ids.codes, total_codes))
        )
        return cls(
            ColumnTypeInferrer(table, layout), site_column, ids.labels or (), ids.values.astype(np.int64)
        )

    @property
    def table(self) -> RawTable:
        return self.type_inferrer.table

    @property
    def layout(self) -> Layout:
        return self.type_inferrer.layout

    @property
    def role(self) -> str:
        return self.table.role

    @property
    def notes(self) -> list[str]:
        if self.site_column is None:
            origin = "there is no site id column, so sites are numbered by row"
        elif self.site_column == UNNAMED_COLUMN:
            origin = "site ids are in the first column, which has no name"
        else:
            origin = f"site ids are in '{self.site_column}'"
        return [*self.table.notes, f"{self.role}: {origin}.", *self.type_inferrer.notes]

    @property
    def data_columns(self) -> list[str]:
        return [
            name
            for name in self.table.column_names
            if name not in (self.site_column, UNNAMED_COLUMN) and not self.type_inferrer.is_ignored(name)
        ]

    def build_error_detail(
        self, row: int | np.integer, column: str | None, message: str, advice: str | None = None
    ) -> ErrorDetail:
        error_detail = self.table.build_error_detail(row, column, message, advice)
        return error_detail.model_copy(update={"site": self.sites[self.site_index[row]][:MAX_QUOTE_LENGTH]})

    def parse_covariates(self, names: Iterable[str]) -> dict[str, TypedColumn]:
        return {
            covariate_name: column
            for name in names
            for covariate_name, column in self.type_inferrer.parse_covariates(name).items()
        }

    def find_site_indices(self, other: SiteKeyedTable, advice: str = "") -> IntArray:
        """Return the index of each row's site in `other.sites`, rejecting sites that are not there."""
        raise_if_errors(
            ErrorDetail(
                table=source.role,
                field="layout.site",
                message=f"The table has no column of site ids, which is required to join {self.role}.",
                advice="Add one, or name it in layout.site. The columns are: "
                f"{format_list(source.table.column_names)}.",
            )
            for source in (self, other)
            if source.site_column is None
        )
        site_index = TypedColumn(np.arange(len(self.sites), dtype=float), self.sites).find_label_indices(
            other.sites
        )[self.site_index]
        first_rows = np.sort(np.unique(self.site_index, return_index=True)[1])
        raise_if_errors(
            self.build_error_detail(
                row,
                self.site_column,
                f"The site is not in the {other.role} table.",
                f"{EXACT_ID_ADVICE} {advice}".strip(),
            )
            for row in first_rows[site_index[first_rows] < 0]
        )
        return site_index

    def find_duplicate_rows(self, keys: Sequence[IntArray | FloatArray]) -> Iterator[tuple[np.integer, int]]:
        """Yield the index of each row with duplicate `keys`, and the first occurrence's row number."""
        group_index, first_rows = group_rows(keys, len(self.table))
        for row in np.flatnonzero(first_rows[group_index] != np.arange(len(group_index))):
            yield row, int(self.table.row_numbers[first_rows[group_index[row]]])

    def require_one_row_per_site(self) -> None:
        advice = "This table must have one row per site. Upload a table with one row per visit as visits."
        raise_if_errors(
            self.build_error_detail(
                row, self.site_column, f"The site is also in row {earlier_row_number}.", advice
            )
            for row, earlier_row_number in self.find_duplicate_rows([self.site_index])
        )

    def parse_counts(self, name: str, label_values: Mapping[str, int]) -> tuple[FloatArray, BoolArray]:
        """Return the column's numeric values and a mask of invalid cells, both of shape (rows,).

        A valid cell is missing, a non-negative integer, or a key of `label_values`.
        """
        column = self.type_inferrer.parse_columns(name)
        values = column.values
        if column.labels is not None:
            value_by_code = np.array(
                [*(_parse_count_label(label, label_values) for label in column.labels), np.nan]
            )
            values = value_by_code[column.codes]
        return values, ~column.is_missing & ~((values >= 0) & (values == np.floor(values)))

    def find_site_rows(self, primary: SiteKeyedTable, *, allow_extra_sites: bool) -> IntArray:
        """Return this table's row index for each site of `primary`."""
        self.require_one_row_per_site()
        self._require_joinable(primary)
        if not (self.site_column or primary.site_column):
            self._reject_conflicting_id_columns(primary)
        row_by_site = {self.sites[site]: row for row, site in enumerate(self.site_index.tolist())}
        first_rows = np.unique(primary.site_index, return_index=True)[1]
        raise_if_errors(
            primary.build_error_detail(
                row, primary.site_column, f"The site is not in the {self.role} table.", EXACT_ID_ADVICE
            )
            for site, row in zip(primary.sites, first_rows, strict=True)
            if site not in row_by_site
        )
        if not allow_extra_sites:
            primary_sites = set(primary.sites)
            raise_if_errors(
                self.build_error_detail(
                    row, self.site_column, f"The site is not in the {primary.role} table.", EXACT_ID_ADVICE
                )
                for site, row in row_by_site.items()
                if site not in primary_sites
            )
        return np.array([row_by_site[site] for site in primary.sites])

    def _reject_conflicting_id_columns(self, primary: SiteKeyedTable) -> None:
        """Reject a join by row order or R row names if apparent id columns contradict it."""
        for (name, site_by_id), (primary_name, primary_site_by_id) in product(
            self._find_id_candidates(), primary._find_id_candidates()
        ):
            common_ids = site_by_id.keys() & primary_site_by_id.keys()
            # Numeric values may overlap by coincidence, so they must match completely.
            is_same_id_set = (
                site_by_id.keys() == primary_site_by_id.keys()
                if all(map(str.isdecimal, site_by_id))
                else 2 * len(common_ids) > len(site_by_id)
            )
            if is_same_id_set and any(site_by_id[text] != primary_site_by_id[text] for text in common_ids):
                message = (
                    f"'{name}' looks like site ids, in a different order from '{primary_name}' in "
                    f"{primary.role}."
                )
                advice = (
                    f'Name them, as "site": {{"{primary.role}": "{primary_name}", "{self.role}": "{name}"}}.'
                )
                raise InputError(
                    ErrorDetail(table=self.role, field="layout.site", message=message, advice=advice)
                )

    def _find_id_candidates(self) -> list[tuple[str, dict[str, str]]]:
        """Return the leading columns that could be ids, each with a map from its values to current sites."""
        candidates = []
        for column_index, name in enumerate(self.data_columns[:MAX_ID_CANDIDATE_COUNT]):
            texts = normalise_text(self.table.cells[name]).to_pylist()
            if len(set(texts)) == len(texts) > 2 and (
                not column_index or not any(re.match(NUMBER_PATTERN, text) for text in texts)
            ):
                candidates.append(
                    (name, dict(zip(texts, (self.sites[index] for index in self.site_index), strict=True)))
                )
        return candidates

    def _require_joinable(self, primary: SiteKeyedTable) -> None:
        without_ids = [source for source in (self, primary) if source.site_column is None]
        if len(without_ids) == 1:
            message = f"Only one of {primary.role} and {self.role} has site ids, so they cannot be joined."
            advice = "Give both the same id column and name it in layout.site, or give neither any ids."
        elif without_ids and len(self.table) != len(primary.table):
            message = (
                f"With no site ids, tables are joined by order, but this has {len(self.table)} rows "
                f"and {primary.role} has {len(primary.table)}."
            )
            advice = (
                "Name the id column in layout.site, or give both one row for each site, with NA for no value."
            )
        elif without_ids and _have_different_empty_rows(self.table, primary.table):
            message = (
                "With no site ids, tables are joined by order, "
                f"but {primary.role} has empty rows at other positions."
            )
            advice = "Write NA in a row that represents a site, and remove other empty rows."
        else:
            return
        raise InputError(ErrorDetail(table=without_ids[0].role, message=message, advice=advice))


def _have_different_empty_rows(*tables: RawTable) -> bool:
    left_gaps, right_gaps = (np.flatnonzero(np.diff(table.row_numbers) > 1).tolist() for table in tables)
    return bool(left_gaps and right_gaps and left_gaps != right_gaps)


def _parse_count_label(label: str, label_values: Mapping[str, int]) -> float:
    if label.isascii() and label.isdigit():
        return float(label)
    return label_values.get(label.casefold(), np.nan)
