"""Importer for `detections`: one row per species record. Other surveyed visits are non-detections."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from occupancy_models.arrays import BoolArray, IntArray, group_rows
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.record_columns import read_counts, read_species
from occupancy_models.data.importers.responses import DETECTION_LABEL_VALUES
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.visit_ids import VisitIds, read_visit_ids
from occupancy_models.data.observation_set import NOT_RECORDED, select_integer_dtype
from occupancy_models.data.parsing.datetimes import SECONDS_PER_DAY
from occupancy_models.data.raw_table import UNNAMED_COLUMN
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.limits import Limits


@dataclass(frozen=True, eq=False)
class DetectionRecords:
    """The parsed rows of a `detections` table, with methods that join them to visits."""

    source: SiteKeyedTable
    species: TypedColumn  # (rows,) missing where the row records no species
    response: IntArray  # (rows,) a count or NOT_RECORDED
    consumed_columns: list[str]  # the species and count columns
    import_notes: list[str]

    @property
    def notes(self) -> list[str]:
        return [*self.source.notes, *self.import_notes]

    def _note_unused_columns(self, ids: VisitIds, covariates: Collection[str] = ()) -> None:
        used_columns = {*self.consumed_columns, ids.season_column, ids.visit_column, *covariates}
        if unused_columns := [name for name in self.source.data_columns if name not in used_columns]:
            self.import_notes.append(
                f"{self.source.role}: these columns are not used: {format_list(unused_columns)}."
            )

    def build_detections(
        self, visit_index: IntArray, is_surveyed: BoolArray, limits: Limits
    ) -> tuple[list[str], IntArray]:
        """Return the species and responses, shape (species, visits). `visit_index` has shape (records,)."""
        species_rows = np.flatnonzero(~self.species.is_missing)
        if not len(species_rows):
            raise InputError(ErrorDetail(table=self.source.role, message="No usable species records remain."))
        species = self.species.take_rows(species_rows).to_categorical()
        self._reject_zero_filled_table(species_rows, species, visit_index[species_rows])
        counts = self.response[species_rows]
        species_names, detections = zero_fill_detections(
            species, visit_index[species_rows], counts, is_surveyed, limits
        )
        if counts.max() > 1 and np.count_nonzero(counts > 0) > np.count_nonzero(detections > 0):
            self.import_notes.append(
                f"{self.source.role}: where a species has several records on one visit, "
                "the largest count is stored, not the sum."
            )
        return species_names, detections

    def find_site_rows(self, histories: SiteKeyedTable) -> IntArray:
        """Return each record's row in `histories`, which has one row per site."""
        return np.argsort(histories.site_index)[self.source.find_site_indices(histories)]

    def find_visit_rows(self, visit_ids: VisitIds) -> IntArray:
        """Return each record's row in the visits table, joining by site and by the ids that both have."""
        visit_source = visit_ids.source
        record_ids = read_visit_ids(self.source, visit_source, required=False)
        if (
            record_ids.visit_column
            and visit_ids.visit_column
            and not visit_source.type_inferrer.has_times(visit_ids.visit_column)
        ):
            record_ids = replace(
                record_ids,
                visit=self.source.type_inferrer.parse_id_column(record_ids.visit_column, include_time=False),
            )
        record_ids.require_ids(np.ones(len(self.response), dtype=bool))
        self._note_unused_columns(record_ids, visit_source.table.column_names)
        keys = [np.concatenate([visit_source.site_index, self.source.find_site_indices(visit_source)])]
        for visit_key, record_key in (
            (visit_ids.season, record_ids.season),
            (visit_ids.visit, record_ids.visit),
        ):
            if visit_key is not None and record_key is not None:
                categorical_key = visit_key.to_categorical()
                keys.append(
                    np.concatenate([categorical_key.codes, _encode_join_key(record_key, categorical_key)])
                )
        group_index, first_rows = group_rows(keys, len(keys[0]))
        visit_count = len(visit_source.table)
        self._require_one_match(
            record_ids,
            visit_ids,
            np.bincount(group_index[:visit_count], minlength=len(first_rows))[group_index[visit_count:]],
        )
        self._reject_conflicting_records(record_ids, visit_ids, first_rows[group_index[visit_count:]])
        return first_rows[group_index[visit_count:]]

    def _reject_conflicting_records(
        self, record_ids: VisitIds, visit_ids: VisitIds, visit_index: IntArray
    ) -> None:
        """Reject records whose season or date conflicts with their visit, even if it is not a join key."""
        source, visit_source = self.source, visit_ids.source
        if (
            visit_ids.season is None
            and record_ids.season is not None
            and len(np.unique(record_ids.season.values)) > 1
        ):
            raise replace(self, source=visit_source)._build_missing_key_error("season")
        record_date_column, visit_date_column = (
            source.table.find_column("date"),
            visit_source.table.find_column("date"),
        )
        if (
            record_date_column
            and visit_date_column
            and record_date_column != record_ids.visit_column
            and source.type_inferrer.has_dates(record_date_column)
            and visit_source.type_inferrer.has_dates(visit_date_column)
        ):
            day_difference = (
                source.type_inferrer.parse_timestamps(record_date_column).epoch_seconds // SECONDS_PER_DAY
                - visit_source.type_inferrer.parse_timestamps(visit_date_column).epoch_seconds[visit_index]
                // SECONDS_PER_DAY
            )
            message = f"The record's visit has a different date in the {visit_source.role} table."
            advice = "Correct one of the dates. If a visit lasts several days, rename this column."
            # One day of difference is allowed, because a nocturnal visit continues past midnight.
            raise_if_errors(
                source.build_error_detail(row, record_date_column, message, advice)
                for row in np.flatnonzero(np.abs(day_difference) > 1)
            )

    def find_occasion_indices(
        self, seasons: TypedColumn, visit_numbers: IntArray, occasion_names: list[str]
    ) -> IntArray:
        """Return each record's occasion in a wide table, matched by column name or by visit number.

        `seasons`, `visit_numbers` and `occasion_names` have one entry per occasion.
        """
        record_ids, record_count = read_visit_ids(self.source), len(self.response)
        if record_ids.visit is None:
            raise self._build_missing_key_error("visit")
        record_ids.require_ids(np.ones(record_count, dtype=bool))
        self._note_unused_columns(record_ids)
        index_by_name = record_ids.visit.find_label_indices(tuple(occasion_names))
        if (index_by_name >= 0).all() and occasion_names != [
            str(index + 1) for index in range(len(occasion_names))
        ]:
            if record_ids.visit.labels is None and np.isin(record_ids.visit.values, visit_numbers).all():
                message = (
                    "The visit ids are ambiguous: they may be column positions or the column names "
                    f"{format_list(occasion_names)}."
                )
                advice = (
                    "Number those columns from 1, or add a letter prefix to both the column names and "
                    "the visit ids."
                )
                raise InputError(
                    ErrorDetail(
                        table=self.source.role, column=record_ids.visit_column, message=message, advice=advice
                    )
                )
            return index_by_name
        categorical_seasons = seasons.to_categorical()
        if record_ids.season is None and len(categorical_seasons.labels or ()) > 1:
            raise self._build_missing_key_error("season")
        season_index = (
            np.zeros(record_count)
            if record_ids.season is None
            else _encode_join_key(record_ids.season, categorical_seasons)
        )
        record_visit_numbers = _encode_join_key(
            record_ids.visit, TypedColumn(np.empty(0), tuple(map(str, range(visit_numbers.max() + 1))))
        )
        keys = [
            np.concatenate([categorical_seasons.codes, season_index]),
            np.concatenate([visit_numbers, record_visit_numbers]),
        ]
        group_index, first_rows = group_rows(keys, len(visit_numbers) + record_count)
        occasion_index = first_rows[group_index[len(visit_numbers) :]]
        advice = (
            f"Number a season's visits from 1 to {visit_numbers.max()}, "
            "and list any seasons in layout.seasons."
        )
        raise_if_errors(
            self.source.build_error_detail(
                row, record_ids.visit_column, "The record's visit does not match any occasion.", advice
            )
            for row in np.flatnonzero(occasion_index >= len(visit_numbers))
        )
        return occasion_index

    def _require_one_match(self, record_ids: VisitIds, visit_ids: VisitIds, match_counts: IntArray) -> None:
        if (match_counts > 1).any():
            if record_ids.visit is not None and visit_ids.visit is None:
                raise replace(self, source=visit_ids.source)._build_missing_key_error("visit")
            raise self._build_missing_key_error("visit" if record_ids.visit is None else "season")
        raise_if_errors(
            self.source.build_error_detail(
                row,
                record_ids.visit_column or record_ids.season_column,
                f"The {visit_ids.source.role} table has no such visit for the site.",
                "Add the visit, or correct the record.",
            )
            for row in np.flatnonzero(match_counts == 0)
        )

    def _build_missing_key_error(self, key: str) -> InputError:
        return InputError(
            ErrorDetail(
                table=self.source.role,
                field=f"layout.{key}",
                message=f"Records are joined to visits by their {key}, but the table has no such column.",
                advice=f"Name it in layout.{key}. The columns are: "
                f"{format_list(self.source.table.column_names)}.",
            )
        )

    def _reject_zero_filled_table(self, rows: IntArray, species: TypedColumn, visit_index: IntArray) -> None:
        """Reject a table with a row for every species and visit if an unused column may hold the zeros."""
        source = self.source
        pair_count = len(np.unique(species.codes * (visit_index.max() + 1) + visit_index))
        is_complete = len(rows) == pair_count == len(species.labels or ()) * len(np.unique(visit_index))
        if not is_complete or (self.response <= 0).any() or "responses" in source.layout.model_fields_set:
            return
        if candidate_columns := [
            name for name in source.data_columns if _is_count_column_with_zeros(source, name)
        ]:
            message = (
                "Every species has a row on every visit, "
                f"and {format_list(candidate_columns)} may indicate whether it was detected."
            )
            advice = "Name that column in layout.responses, or set that to null if every row is a detection."
            raise InputError(
                ErrorDetail(table=source.role, field="layout.responses", message=message, advice=advice)
            )


def zero_fill_detections(
    species: TypedColumn,
    visit_index: IntArray,
    response: IntArray | int,
    is_surveyed: BoolArray,
    limits: Limits,
) -> tuple[list[str], IntArray]:
    """Convert records to the species names and a zero-filled response array, shape (species, visits).

    `species`, `visit_index` and `response` have one entry per record. Unsurveyed visits are NOT_RECORDED.
    Records of one species and visit may describe the same individuals, so their largest count is kept.
    """
    species_names = list(species.labels or ())
    limits.check_limit("max_cells", len(species_names) * len(is_surveyed), "The table of species by visits")
    dtype = select_integer_dtype(int(np.max(response)))
    detections = np.tile(np.where(is_surveyed, 0, NOT_RECORDED).astype(dtype), (len(species_names), 1))
    cells = species.codes, visit_index
    detections[cells] = NOT_RECORDED
    np.maximum.at(detections, cells, np.asarray(response, dtype))
    return species_names, detections


def read_records(source: SiteKeyedTable) -> DetectionRecords:
    species_column, species, notes = read_species(source)
    count_column, response, count_notes = read_counts(source, ~species.is_missing)
    return DetectionRecords(
        source,
        species,
        response,
        [column for column in (species_column, count_column) if column],
        notes + count_notes,
    )


def extract_distinct_visits(
    source: SiteKeyedTable, records: DetectionRecords, *, lists_all_visits: bool
) -> SiteKeyedTable:
    """Reduce a record table to one row per visit, keeping the columns that are constant within visits.

    Unless `lists_all_visits`, the table must contain a non-detection, as evidence that it lists such visits.
    """
    ids = read_visit_ids(source, source)
    if ids.visit is None:
        raise replace(records, source=source)._build_missing_key_error("visit")
    keys = [
        source.site_index,
        *(id_column.values for id_column in (ids.season, ids.visit) if id_column is not None),
    ]
    group_index, first_rows = group_rows(keys, len(source.table))
    if (
        not lists_all_visits
        and np.bincount(group_index, ~records.species.is_missing & (records.response > 0)).all()
        and (records.response > 0).all()
    ):
        message = (
            "Non-detections are derived from the list of surveyed visits, "
            "and detection records alone omit the visits without a detection."
        )
        advice = (
            "Also upload visits or effort. If every visit has a row here, upload this file as visits too."
        )
        raise InputError(ErrorDetail(table=source.role, message=message, advice=advice))
    constant_columns = {
        name: cells
        for name, cells in source.table.cells.items()
        if name in (source.site_column, ids.season_column, ids.visit_column)
        or (
            name not in (*records.consumed_columns, UNNAMED_COLUMN)
            and cells.equals(cells.take(first_rows[group_index]))
        )
    }
    table = replace(source.table, cells=constant_columns).take_rows(np.sort(first_rows))
    return SiteKeyedTable.from_table(
        table.append_notes(f"the rows cover {len(first_rows)} distinct visits"),
        source.layout,
        source.site_column,
    )


def _encode_join_key(ids: TypedColumn, reference: TypedColumn) -> IntArray:
    """Return the index of each id in `reference.labels`, or -2, which differs from the missing code -1."""
    label_indices = ids.find_label_indices(reference.labels or ())
    return np.where(label_indices < 0, -2, label_indices)


def _is_count_column_with_zeros(source: SiteKeyedTable, name: str) -> bool:
    counts, is_invalid = source.parse_counts(name, DETECTION_LABEL_VALUES)
    return bool(not is_invalid.any() and (counts == 0).any())
