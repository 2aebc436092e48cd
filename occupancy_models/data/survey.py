"""The validated survey: the output of every importer and the input of every fit."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from occupancy_models.arrays import IntArray, group_rows
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.observation_set import ObservationSet
from occupancy_models.data.parsing.cyclic_time import CyclicEncoding
from occupancy_models.data.site_seasons import SiteSeasonCovariates
from occupancy_models.serialisation import ArchiveContents, ArchiveFormat


def _migrate_version_1(contents: ArchiveContents) -> ArchiveContents:
    """Convert the dense `detections` array, in which counts without trials were clipped to 1."""
    manifest, arrays = contents
    observations = ObservationSet.from_dense(arrays.pop("detections"), arrays.get("trials"))
    if observations.trials is None:
        observations = observations.mark_clipped()
    response_manifest, response_arrays = observations.to_archive_contents()
    return {"cycles": {}} | manifest | response_manifest, arrays | response_arrays


SURVEY_FORMAT = ArchiveFormat(
    "occupancy-survey", version=2, is_compressed=True, migrations={1: _migrate_version_1}
)


class CovariateLevel(StrEnum):
    """The level at which a covariate varies, from coarsest to finest."""

    SITE = "site"
    SEASON = "season"
    VISIT = "visit"

    @property
    def depth(self) -> int:
        return list(CovariateLevel).index(self)


class SurveyCounts(BaseModel):
    sites: int
    seasons: int
    species: int
    visits: int = Field(description="Completed visits. A row with `trials` counts as that many visits.")
    detections: int = Field(description="Combinations of visit and species with a detection.")


class CovariateSummary(BaseModel):
    name: str
    level: CovariateLevel = Field(description="The coarsest level within which the covariate is constant.")
    type: Literal["number", "text"]
    missing: int = Field(description="The number of sites or visits with a missing value.")
    unit: Literal["day_of_year", "minutes"] | None = Field(
        None, description="Set if the covariate was parsed from dates or times."
    )


class TraitSummary(BaseModel):
    name: str
    type: Literal["number", "text"]
    missing: int = Field(description="The number of species with a missing value.")


class SurveySummary(BaseModel):
    fingerprint: str = Field(description="SHA-256 of the content, independent of file format and row order.")
    counts: SurveyCounts
    species: list[str]
    covariates: list[CovariateSummary]
    traits: list[TraitSummary] = Field(description="The columns of the `species` table.")
    notes: list[str] = Field(description="Decisions made during import, and rows that were excluded.")


@dataclass(frozen=True, eq=False)
class Survey:
    """Responses and covariates of the completed visits, sorted by site, season and visit."""

    sites: tuple[str, ...]
    species: tuple[str, ...]
    site_covariates: dict[str, TypedColumn]
    site_seasons: SiteSeasonCovariates  # from the `site_seasons` table
    traits: dict[str, TypedColumn]  # each in the order of `species`
    season_order: tuple[str, ...] | None  # text labels from `layout.seasons`, visited or not
    visit_site_index: IntArray  # (visits,) indices into `sites`
    season: TypedColumn
    visit: TypedColumn
    visit_covariates: dict[str, TypedColumn]
    # Season values of visit covariates that are recorded only on visits that did not take place.
    unvisited_covariates: SiteSeasonCovariates
    observations: ObservationSet
    id_names: dict[str, str]  # maps an id column's name to "site", "season" or "visit"
    notes: tuple[str, ...]
    # Kept so that prediction data are parsed with the same missing-value codes and date encodings.
    missing_codes: list[float | str] | None = None
    cyclic_encodings: dict[str, CyclicEncoding] = field(default_factory=dict)

    @property
    def trials(self) -> IntArray | None:
        """(visits,) number of exchangeable visits aggregated in each row."""
        return self.observations.trials

    def get_detections(self, species: Sequence[str] | None = None) -> IntArray:
        """Return a new dense (species, visits) array for `species`, or for all species if it is None.

        A value is 0 or 1, a total over `trials`, or NOT_RECORDED. A count above 1 is returned as 1.
        """
        return self.observations.get_detections(
            range(len(self.species)) if species is None else [*map(self.species.index, species)]
        )

    def replace_detections(self, detections: IntArray) -> Survey:
        """Return a copy with the same trials whose only response is `detections`, shape (species, visits)."""
        return replace(self, observations=ObservationSet.from_dense(detections, self.trials))

    @property
    def variable_names(self) -> list[str]:
        """The names that a formula or `where` can reference."""
        names = [*self._covariate_names, *self.id_names, *map(str, CovariateLevel)]
        return list(dict.fromkeys(names))

    @property
    def _covariate_names(self) -> list[str]:
        return [*self.site_covariates, *self.site_seasons.covariates, *self.visit_covariates]

    def resolve_name(self, name: str) -> str:
        """Return the variable or trait that uniquely matches `name` case-insensitively, else `name`."""
        matches = self._names_by_casefold.get(name.casefold(), [])
        return matches[0] if len(matches) == 1 else name

    def has_variable(self, name: str) -> bool:
        """Return whether `name` is a covariate or an id. Traits are not variables."""
        return self.resolve_name(name) in self.variable_names

    def resolve_id_name(self, name: str) -> str:
        """Map the name of an id column to `site`, `season` or `visit`."""
        return self.id_names.get(self.resolve_name(name), self.resolve_name(name))

    def is_site_covariate(self, name: str) -> bool:
        return self.resolve_name(name) in self.site_covariates

    def select_traits(self, names: Iterable[str]) -> dict[str, TypedColumn]:
        """Return the traits among `names`, keyed by the names as passed."""
        return {
            name: self.traits[trait_name]
            for name in names
            if (trait_name := self.resolve_name(name)) in self.traits
        }

    @cached_property
    def _names_by_casefold(self) -> dict[str, list[str]]:
        names_by_casefold = defaultdict(list)
        # In a formula, `species` never resolves to a column whose name differs from it only in case.
        for name in dict.fromkeys([*self.variable_names, *self.traits, "species"]):
            names_by_casefold[name.casefold()].append(name)
        return dict(names_by_casefold)

    def get_table_role(self, name: str) -> str:
        """Return the table role that errors report for `name`. Ids and other names map to `visits`."""
        tables = {
            "sites": self.site_covariates,
            "site_seasons": self.site_seasons.covariates,
            "species": self.traits,
        }
        return next(
            (role for role, columns in tables.items() if self.resolve_name(name) in columns), "visits"
        )

    def get_variable(self, name: str) -> TypedColumn:
        """Return a covariate or an id, with one value per visit."""
        name = self.resolve_name(name)
        if name in self.site_covariates:
            return self.site_covariates[name].take_rows(self.visit_site_index)
        if name in self.site_seasons.covariates:
            return self.site_seasons.lookup_values(name, self.visit_site_index, self.season)
        if name in self.visit_covariates:
            return self.visit_covariates[name]
        level = CovariateLevel(self.resolve_id_name(name))
        if level is CovariateLevel.SITE:
            return TypedColumn(self.visit_site_index.astype(np.float64), self.sites)
        return self.season if level is CovariateLevel.SEASON else self.visit

    def get_site_variable(self, name: str) -> TypedColumn | None:
        """Return one value per visited site, from any table; None if `name` varies within a site."""
        by_visit = self.get_variable(name)
        values = np.full(len(self.sites), np.nan)
        np.fmax.at(values, self.visit_site_index, by_visit.values)
        return (
            None
            if by_visit.flag_varying_rows(self.visit_site_index).any()
            else TypedColumn(values, by_visit.labels)
        )

    def get_season_variable(self, name: str, site_index: IntArray, season: TypedColumn) -> TypedColumn:
        """Return a covariate or an id for each pair of site and season, visited or not.

        Text seasons are matched by label. A visit-level variable takes its first value in the season, which
        may come from a visit that did not take place.
        """
        name = self.resolve_name(name)
        if name in self.site_covariates:
            return self.site_covariates[name].take_rows(site_index)
        if name in self.site_seasons.covariates:
            return self.site_seasons.lookup_values(name, site_index, season)
        level = (
            CovariateLevel.VISIT
            if name in self.visit_covariates
            else CovariateLevel(self.resolve_id_name(name))
        )
        if level is CovariateLevel.SITE:
            return TypedColumn(site_index.astype(np.float64), self.sites)
        if level is CovariateLevel.SEASON:
            return season
        visited = SiteSeasonCovariates(
            self.visit_site_index, self.season, {name: self.get_variable(name)}
        ).lookup_values(name, site_index, season)
        if name not in self.unvisited_covariates.covariates:
            return visited
        unvisited = self.unvisited_covariates.lookup_values(name, site_index, season)
        return TypedColumn(np.where(visited.is_missing, unvisited.values, visited.values), visited.labels)

    def replace_visit_covariate(self, name: str, column: TypedColumn) -> Survey:
        """Return a copy with visit covariate `name`, replacing a covariate of that name at any level."""
        site_covariates, season_covariates = (
            {other_name: values for other_name, values in columns.items() if other_name != name}
            for columns in (self.site_covariates, self.site_seasons.covariates)
        )
        return replace(
            self,
            site_covariates=site_covariates,
            site_seasons=replace(self.site_seasons, covariates=season_covariates),
            visit_covariates=self.visit_covariates | {name: column},
        )

    def select_subset(self, species: tuple[str, ...], visits: IntArray) -> Survey:
        """Return a copy restricted to `species` and to the visit indices `visits`."""
        species_indices = [*map(self.species.index, species)]
        return replace(
            self,
            species=species,
            traits={
                name: column.take_rows(np.array(species_indices)) for name, column in self.traits.items()
            },
            visit_site_index=self.visit_site_index[visits],
            season=self.season.take_rows(visits),
            visit=self.visit.take_rows(visits),
            visit_covariates={
                name: column.take_rows(visits) for name, column in self.visit_covariates.items()
            },
            observations=self.observations.select_subset(species_indices, visits),
        )

    @cached_property
    def site_season_index(self) -> IntArray:
        """(visits,) index of each visit's site-season, within which the latent state is constant."""
        return group_rows([self.visit_site_index, self.season.values], len(self.visit_site_index))[0]

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of the content, independent of species order.

        Responses are hashed as dense rows, so the fingerprint does not depend on the format version.
        """
        order = np.argsort(self.species)
        manifest, arrays = replace(
            self,
            species=tuple(sorted(self.species)),
            traits={name: column.take_rows(order) for name, column in self.traits.items()},
        )._build_column_contents()
        if self.trials is not None:
            arrays["trials"] = self.trials
        matrices = {name: response.matrix for name, response in self.observations.responses.items()}
        # The arrays are concatenated in the hash, so their shapes must be hashed too.
        manifest["shapes"] = {name: array.shape for name, array in (arrays | matrices).items()}
        digest = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode())
        for name in sorted(manifest["shapes"]):
            for block in map(matrices[name].get_row, order.tolist()) if name in matrices else [arrays[name]]:
                digest.update(np.ascontiguousarray(block).data)
        return digest.hexdigest()

    @property
    def counts(self) -> SurveyCounts:
        return SurveyCounts(
            sites=len(self.sites),
            seasons=len(np.unique(self.season.values)),
            species=len(self.species),
            visits=len(self.visit_site_index) if self.trials is None else int(self.trials.sum()),
            detections=sum(self.observations.count_detections()),
        )

    @cached_property
    def covariates(self) -> list[CovariateSummary]:
        return [self._summarise_covariate(name) for name in self._covariate_names]

    def build_summary(self) -> SurveySummary:
        return SurveySummary(
            fingerprint=self.fingerprint,
            counts=self.counts,
            species=list(self.species),
            covariates=self.covariates,
            traits=[
                TraitSummary(name=name, type=_get_column_type(column), missing=int(column.is_missing.sum()))
                for name, column in self.traits.items()
            ],
            notes=list(self.notes),
        )

    def _summarise_covariate(self, name: str) -> CovariateSummary:
        column = self.site_covariates.get(name) or self.get_variable(name)
        level = (
            CovariateLevel.SITE
            if name in self.site_covariates
            else infer_level(column, self.visit_site_index, self.site_season_index)
        )
        for table in (self.site_seasons, self.unvisited_covariates):
            # The covariate may vary only in seasons without a visit.
            if level is CovariateLevel.SITE and name in table.covariates:
                values = TypedColumn(np.concatenate([column.values, table.covariates[name].values]))
                if values.flag_varying_rows(np.concatenate([self.visit_site_index, table.site_index])).any():
                    level = CovariateLevel.SEASON
        unit = self.cyclic_encodings[name].unit if name in self.cyclic_encodings else None
        return CovariateSummary(
            name=name,
            level=level,
            type=_get_column_type(column),
            missing=int(column.is_missing.sum()),
            unit=unit,
        )

    def to_bytes(self) -> bytes:
        manifest, arrays = self._build_column_contents()
        response_manifest, response_arrays = self.observations.to_archive_contents()
        import_metadata = {
            "id_names": self.id_names,
            "notes": self.notes,
            "missing": self.missing_codes,
            "cycles": self.cyclic_encodings,
        }
        return SURVEY_FORMAT.write_archive(
            manifest | response_manifest | import_metadata, arrays | response_arrays
        )

    @classmethod
    def from_bytes(cls, content: bytes) -> Survey:
        manifest, arrays = SURVEY_FORMAT.read_archive(content)
        groups: dict[str, dict[str, TypedColumn]] = defaultdict(dict)
        for index, (group, name, labels) in enumerate(manifest["columns"]):
            groups[group][name] = TypedColumn(
                arrays[f"column{index}"], None if labels is None else tuple(labels)
            )

        def load_site_seasons(group: str) -> SiteSeasonCovariates:
            return SiteSeasonCovariates(
                arrays[f"{group}_site"], groups["ids"][f"{group}_season"], groups[group]
            )

        return cls(
            sites=tuple(manifest["sites"]),
            species=tuple(manifest["species"]),
            site_covariates=groups["site_covariates"],
            site_seasons=load_site_seasons("site_seasons"),
            traits=groups["traits"],
            season_order=None if manifest["calendar"] is None else tuple(manifest["calendar"]),
            visit_site_index=arrays["visit_site"],
            season=groups["ids"]["season"],
            visit=groups["ids"]["visit"],
            visit_covariates=groups["visit_covariates"],
            unvisited_covariates=load_site_seasons("planned"),
            observations=ObservationSet.from_archive_contents((manifest, arrays)),
            id_names=manifest["id_names"],
            notes=tuple(manifest["notes"]),
            missing_codes=manifest["missing"],
            cyclic_encodings={name: CyclicEncoding(*fields) for name, fields in manifest["cycles"].items()},
        )

    def _build_column_contents(self) -> ArchiveContents:
        """Return the ids, covariates and traits."""
        groups = {
            "ids": {"season": self.season, "visit": self.visit},
            "site_covariates": self.site_covariates,
            "visit_covariates": self.visit_covariates,
            "traits": self.traits,
        }
        arrays: dict[str, NDArray[Any]] = {"visit_site": self.visit_site_index}
        for group, table in (("site_seasons", self.site_seasons), ("planned", self.unvisited_covariates)):
            arrays[f"{group}_site"] = table.site_index
            groups["ids"][f"{group}_season"] = table.season
            groups[group] = table.covariates
        named_columns = [
            (group, name, columns[name]) for group, columns in groups.items() for name in sorted(columns)
        ]
        manifest = {
            "sites": self.sites,
            "species": self.species,
            "calendar": self.season_order,
            "columns": [(group, name, column.labels) for group, name, column in named_columns],
        }
        return manifest, arrays | {
            f"column{index}": column.values for index, (*_, column) in enumerate(named_columns)
        }


def _get_column_type(column: TypedColumn) -> Literal["number", "text"]:
    return "number" if column.labels is None else "text"


def infer_level(column: TypedColumn, site_index: IntArray, site_season_index: IntArray) -> CovariateLevel:
    """Return the coarsest level within which `column`, with one value per visit, is constant."""
    if not column.flag_varying_rows(site_index).any():
        return CovariateLevel.SITE
    return (
        CovariateLevel.VISIT if column.flag_varying_rows(site_season_index).any() else CovariateLevel.SEASON
    )
