"""The intermediate representation that importers pass to `build_survey`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.observation_set import NOT_RECORDED


@dataclass(frozen=True, eq=False)
class VisitTable:
    """All planned visits, surveyed or missed, in any order."""

    source: SiteKeyedTable
    source_rows: IntArray  # (visits,) row indices into `source`
    season: TypedColumn
    has_seasons: bool  # False if `season` is the single default season
    season_order: tuple[str, ...] | None
    visit: TypedColumn
    species: list[str]
    detections: IntArray  # (species, visits) values as given, or NOT_RECORDED
    trials: FloatArray | None  # (visits,) NaN where missing
    covariates: dict[str, TypedColumn]
    id_names: dict[str, str]
    notes: list[str]
    unsurveyed_reason: str = "no response"

    @cached_property
    def is_surveyed(self) -> BoolArray:
        return np.asarray(np.any(self.detections != NOT_RECORDED, axis=0))
