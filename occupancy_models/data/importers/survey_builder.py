"""Construction of a Survey from a VisitTable and optional site and site-season tables."""

import numpy as np

from occupancy_models.data.importers.covariate_levels import assign_covariate_levels
from occupancy_models.data.importers.effort import mask_zero_effort_visits
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.site_seasons import SiteSeasonTable, read_site_seasons
from occupancy_models.data.importers.visit_table import VisitTable
from occupancy_models.data.observation_set import ObservationSet, ResponseType, narrow_integer_dtype
from occupancy_models.data.survey import Survey
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors


def build_survey(
    visits: VisitTable, site_table: SiteKeyedTable | None, season_table: SiteKeyedTable | None
) -> Survey:
    """Join the tables, drop missed visits, and sort the visits by site, season and visit id."""
    visits = mask_zero_effort_visits(visits)
    source, is_surveyed = visits.source, visits.is_surveyed
    if not is_surveyed.any():
        cause = "Every response is missing" + ("" if visits.trials is None else " or has zero trials")
        raise InputError(ErrorDetail(table=source.role, message=f"{cause}, so there are no surveyed visits."))
    notes = [*source.notes, *visits.notes, *_describe_missed_visits(visits)]

    sites, site_index = source.sites, source.site_index[visits.source_rows]
    if site_table is not None:
        sites = site_table.sites
        site_index = site_table.site_index[site_table.find_site_rows(source, allow_extra_sites=True)][
            site_index
        ]
    else:
        _reject_case_variant_ids(source)
    if unvisited_sites := [
        sites[index] for index in np.setdiff1d(np.arange(len(sites)), site_index[is_surveyed])
    ]:
        notes.append(
            f"{len(unvisited_sites)} sites have no visits and are excluded from fits: "
            f"{format_list(unvisited_sites)}."
        )

    site_seasons = None
    if season_table is not None:
        site_seasons = read_site_seasons(season_table, visits, site_table or source)
        notes += site_seasons.notes
    id_names = _collect_id_names(visits, site_seasons, site_table)
    covariates = assign_covariate_levels(visits, site_index, len(sites), site_table, site_seasons)
    notes += site_table.notes if site_table else []

    order = np.lexsort((visits.visit.values, visits.season.values, site_index))
    order = order[is_surveyed[order]]
    observations = ObservationSet.from_dense(
        narrow_integer_dtype(visits.detections.take(order, axis=1)),
        None if visits.trials is None else visits.trials[order].astype(np.int64),
    )
    if (response := observations.detection_response).type is ResponseType.COUNT:
        notes.append(
            f"{(response.matrix.values > 1).sum()} counts above 1 are stored as given. "
            "Models of detection and non-detection treat each as one detection."
        )
    return Survey(
        sites=sites,
        species=tuple(visits.species),
        site_covariates=covariates.by_site,
        site_seasons=covariates.by_season,
        traits={},
        season_order=visits.season_order,
        visit_site_index=site_index[order].astype(np.int64),
        season=visits.season.take_rows(order).drop_unused_labels(),
        visit=visits.visit.take_rows(order).drop_unused_labels(),
        visit_covariates={name: column.take_rows(order) for name, column in covariates.by_visit.items()},
        unvisited_covariates=covariates.unvisited_covariates,
        observations=observations,
        id_names=id_names,
        notes=tuple(dict.fromkeys([*notes, *covariates.notes])),
    )


def _describe_missed_visits(visits: VisitTable) -> list[str]:
    zero_trial_count = 0 if visits.trials is None else (visits.trials == 0).sum()
    count_by_reason = {
        visits.unsurveyed_reason: (~visits.is_surveyed).sum() - zero_trial_count,
        "zero trials": zero_trial_count,
    }
    return [
        f"{visits.source.role}: {visit_count} visits have {reason}, so they are treated as missed visits."
        for reason, visit_count in count_by_reason.items()
        if visit_count
    ]


def _collect_id_names(
    visits: VisitTable, site_seasons: SiteSeasonTable | None, site_table: SiteKeyedTable | None
) -> dict[str, str]:
    id_names = dict(visits.id_names)
    if visits.source.site_column:
        id_names[visits.source.site_column] = "site"
    if site_seasons is None:
        return id_names
    season_column = site_seasons.season_column
    conflicts = [name for name in site_seasons.covariates if name in id_names]
    covariate_names = [*visits.covariates, *(site_table.data_columns if site_table else ())]
    if id_names.setdefault(season_column, "season") != "season" or season_column in covariate_names:
        conflicts.append(season_column)
    raise_if_errors(
        ErrorDetail(
            table=site_seasons.source.role,
            column=conflict,
            message="This name has two meanings: an id in one table, and something else in another.",
            advice="Rename one of the columns.",
        )
        for conflict in conflicts
    )
    return id_names


def _reject_case_variant_ids(source: SiteKeyedTable) -> None:
    """Reject ids that differ only in case: without a sites table, a typo would split one site in two."""
    first_spellings: dict[str, str] = {}
    raise_if_errors(
        source.build_error_detail(
            np.argmax(source.site_index == site_index),
            source.site_column,
            f"The id differs from '{first_spelling}' only in letter case.",
            "Correct the id. If they are different sites, list both in a sites table.",
        )
        for site_index, site in enumerate(source.sites)
        if (first_spelling := first_spellings.setdefault(site.casefold(), site)) != site
    )
