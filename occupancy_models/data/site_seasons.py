"""Covariates by site and season, including site-seasons without a visit."""

from dataclasses import dataclass, field

import numpy as np

from occupancy_models.arrays import IntArray
from occupancy_models.data.column import TypedColumn


@dataclass(frozen=True, eq=False)
class SiteSeasonCovariates:
    """Rows sorted by site and season."""

    # Indices into `Survey.sites`.
    site_index: IntArray = field(default_factory=lambda: np.empty(0, dtype=np.int64))
    season: TypedColumn = field(default_factory=lambda: TypedColumn(np.empty(0)))
    covariates: dict[str, TypedColumn] = field(default_factory=dict)

    @classmethod
    def from_unsorted_rows(
        cls, site_index: IntArray, season: TypedColumn, covariates: dict[str, TypedColumn]
    ) -> SiteSeasonCovariates:
        """Sort the rows. A row with only missing values is dropped, so that it equals an absent row."""
        if not covariates:
            return cls()
        order = np.lexsort((season.values, site_index))
        order = order[np.any([~column.is_missing for column in covariates.values()], axis=0)[order]]
        return cls(
            site_index[order].astype(np.int64),
            season.take_rows(order).drop_unused_labels(),
            {name: column.take_rows(order) for name, column in covariates.items()},
        )

    def lookup_values(self, name: str, site_index: IntArray, season: TypedColumn) -> TypedColumn:
        """Return the first non-missing value of covariate `name` for each pair of site and season."""
        column = self.covariates[name]
        values = np.full(len(site_index), np.nan)
        rows = np.flatnonzero(~column.is_missing)
        if len(rows):
            row_seasons = self.season.take_rows(rows).to_categorical()
            labels = row_seasons.labels or ()
            keys = self.site_index[rows] * len(labels) + row_seasons.values.astype(np.int64)
            season_index = season.find_label_indices(labels)
            query_keys = site_index.astype(np.int64) * len(labels) + season_index
            candidates = np.minimum(np.searchsorted(keys, query_keys), len(keys) - 1)
            is_match = (keys[candidates] == query_keys) & (season_index >= 0)
            values[is_match] = column.values[rows[candidates[is_match]]]
        return TypedColumn(values, column.labels)
