"""Exports a survey as tidy tables, with a layout that re-imports them to the same fingerprint."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from occupancy_models.arrays import IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.csv_escaping import serialise_csv
from occupancy_models.data.layout import MAX_NAME_LENGTH, Layout
from occupancy_models.data.observation_set import NOT_RECORDED
from occupancy_models.data.readers.archives import LAYOUT_FILE_NAME
from occupancy_models.data.survey import Survey


@dataclass(frozen=True, eq=False)
class TidyTables:
    tables: dict[str, pa.Table]  # by role
    layout: Layout

    @classmethod
    def from_survey(cls, survey: Survey) -> TidyTables:
        names = _ColumnNameAllocator(survey)
        site, season, visit = map(names.allocate_id_name, ("site", "season", "visit"))
        responses = {species: names.allocate_name(species) for species in survey.species}
        sites = TypedColumn(np.arange(len(survey.sites), dtype=float), survey.sites)
        site_seasons = survey.site_seasons
        layout: dict[str, Any] = {"site": site, "season": season, "visit": visit, "responses": responses}

        ids = {site: sites.take_rows(survey.visit_site_index), season: survey.season, visit: survey.visit}
        visits = _to_arrow_columns(ids | survey.visit_covariates)
        if survey.trials is not None:
            layout["trials"] = trials = names.allocate_name("trials")
            layout["ignore"] = [trials]
            visits[trials] = pa.array(survey.trials)
        matrix = survey.observations.detection_response.matrix
        visits |= {
            name: _to_response_array(matrix.get_row(index)) for index, name in enumerate(responses.values())
        }
        # Rows without a response hold the covariate values of seasons in which no completed visit has one.
        unvisited_columns = {
            site: sites.take_rows(survey.unvisited_covariates.site_index),
            season: survey.unvisited_covariates.season,
            **survey.unvisited_covariates.covariates,
        }
        unvisited_arrays = _to_arrow_columns(unvisited_columns)
        row_groups = [visits, unvisited_arrays] if survey.unvisited_covariates.covariates else [visits]
        tables = {
            "visits": pa.concat_tables(map(pa.table, row_groups), promote_options="default"),
            "sites": pa.table(_to_arrow_columns({site: sites, **survey.site_covariates})),
        }
        if site_seasons.covariates:
            columns = {
                site: sites.take_rows(site_seasons.site_index),
                season: site_seasons.season,
                **site_seasons.covariates,
            }
            row_groups = [_to_arrow_columns(columns)]
            if (
                site_seasons.season.find_label_indices(survey.season.to_categorical().labels or ()) < 0
            ).all():
                # Add an empty row for a visited season, because tables with no season in common are rejected.
                row_groups.append({name: visits[name][:1] for name in (site, season)})
            tables["site_seasons"] = pa.concat_tables(map(pa.table, row_groups), promote_options="default")
        if survey.traits:
            layout["species"] = names.allocate_name("species")
            tables["species"] = pa.table(
                {layout["species"]: survey.species, **_to_arrow_columns(survey.traits)}
            )

        # Declaring every type and header row disables inference on import.
        typed_names = {*survey.variable_names, *survey.traits, season, visit} - {site}
        layout["types"] = {
            field.name: "text" if field.type == pa.string() else "number"
            for table in tables.values()
            for field in table.schema
            if field.name in typed_names
        }
        if survey.season_order:
            layout["seasons"] = list(survey.season_order)
        return cls(
            tables, Layout(**layout, missing=[], decimal_mark=".", header_rows={role: [1] for role in tables})
        )

    def to_zip(self) -> bytes:
        files = {f"{role}.csv": serialise_csv(table) for role, table in self.tables.items()}
        files[LAYOUT_FILE_NAME] = self.layout.model_dump_json(exclude_unset=True, indent=2).encode()
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w") as archive:
            for name, content in files.items():
                # A ZipInfo has a fixed timestamp, which makes the archive bytes reproducible.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
        return output.getvalue()


class _ColumnNameAllocator:
    """Allocates names for non-covariate columns that collide with no covariate, ignoring case."""

    def __init__(self, survey: Survey) -> None:
        columns = [
            *survey.site_covariates,
            *survey.site_seasons.covariates,
            *survey.visit_covariates,
            *survey.traits,
        ]
        self._used_names = set(map(str.casefold, columns))
        self._id_names = {key: name for name, key in survey.id_names.items()}

    def allocate_id_name(self, key: str) -> str:
        return self.allocate_name(self._id_names.get(key, key))

    def allocate_name(self, preferred_name: str) -> str:
        candidates = (
            f"{preferred_name[: MAX_NAME_LENGTH - 10]}_{suffix}" if suffix > 1 else preferred_name
            for suffix in count(1)
        )
        name = next(candidate for candidate in candidates if candidate.casefold() not in self._used_names)
        self._used_names.add(name.casefold())
        return name


def _to_arrow_columns(columns: Mapping[str, TypedColumn]) -> dict[str, pa.Array]:
    return {
        name: pa.array(column.values, mask=column.is_missing)
        if column.labels is None
        else pa.array(column.labels, pa.string()).take(pa.array(column.codes, mask=column.is_missing))
        for name, column in columns.items()
    }


def _to_response_array(values: IntArray) -> pa.Array:
    return pa.array(values, mask=values == NOT_RECORDED)
