"""Report sections on the data, the parameter estimates and convergence."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from occupancy_models.analyses.odds_ratios import OddsRatioRequest, is_slope
from occupancy_models.arrays import count_distinct_codes
from occupancy_models.reports.components import ReportComponent, ReportFigure, ReportTable
from occupancy_models.reports.context import ReportContext, group_by_field
from occupancy_models.reports.figures import plot_intervals, plot_traces
from occupancy_models.results.schema import ParameterKind, SamplerDiagnostics
from occupancy_models.results.stored_fit import DRAWS_KEY

MAX_PANEL_COUNT = 4
MAX_LEVEL_COUNT = 60
MAX_TRACE_COUNT, HIGHEST_RHAT_TRACE_COUNT = 12, 3
DIAGNOSTIC_HEADINGS = {
    "rhat": "R\N{NON-BREAKING HYPHEN}hat",
    "ess_bulk": "Bulk ESS",
    "ess_tail": "Tail ESS",
    "p_value": "p",
}
PARAMETER_KIND_PREFIXES = {
    ParameterKind.SD: "SD of",
    ParameterKind.CORRELATION: "correlation of",
    ParameterKind.RANGE: "range of",
    ParameterKind.INCLUSION: "inclusion of",
}


def build_data_section(context: ReportContext) -> Iterator[ReportComponent]:
    fitted_model = context.fitted_model
    data_summary = fitted_model.fit.result.data
    species_models = fitted_model.select_species()
    seasons = (
        fitted_model.survey.season.take_rows(
            np.concatenate([species.prepared_model.visit_subset.visit_indices for species in species_models])
        )
        .to_categorical()
        .labels
        or ()
    )
    season_clause = f" in {len(seasons)} seasons" if len(seasons) > 1 else ""
    species_clause = f" of {data_summary.species} species" if context.is_multi_species else ""
    yield (
        f"{data_summary.visits:,} visits were made to {data_summary.sites:,} sites{season_clause}. "
        f"They gave {data_summary.detections:,} detections{species_clause}, "
        f"at {data_summary.sites_with_detection:,} of the sites "
        f"({data_summary.sites_with_detection / data_summary.sites:.0%})."
    )
    if fitted_model.request.where:
        yield f"Rows were filtered by {', '.join(fitted_model.request.where)}."
    if data_summary.dropped:
        yield (
            f"{len(data_summary.dropped):,} visits were excluded because of missing values in "
            f"{', '.join(sorted({dropped_visit.column for dropped_visit in data_summary.dropped}))}."
        )
    yield from data_summary.notes
    if context.is_multi_species:
        rows = []
        for species in species_models:
            detections = species.prepared_model.detections[species.index]
            rows.append(
                {
                    "species": species.name,
                    "detections": int(detections.sum()),
                    "sites": count_distinct_codes(
                        species.prepared_model.visit_subset.site_index[detections > 0]
                    ),
                }
            )
        yield ReportTable.from_rows(
            "Detections by species",
            rows,
            {"species": "Species", "detections": "Detections", "sites": "Sites with a detection"},
        )


def build_estimates_section(context: ReportContext) -> Iterator[ReportComponent]:
    fitted_model = context.fitted_model
    rows = [row.model_dump() for row in fitted_model.fit.result.parameters]
    columns = {"predictor": "Predictor", "term": "Term"} | context.summary_columns | DIAGNOSTIC_HEADINGS
    has_independent_species = context.is_multi_species and fitted_model.community_mean is None
    species_rows = [
        row
        for row in rows
        if row["kind"] == (ParameterKind.COEFFICIENT if has_independent_species else ParameterKind.SPECIES)
    ]
    global_rows = [row for row in rows if row["kind"] not in (ParameterKind.SPECIES, ParameterKind.EFFECT)]
    community_note = (
        " They are community means, around which the species vary." if fitted_model.community_mean else ""
    )
    yield f"Coefficients are on {context.link_scale_description}.{community_note}"
    if not has_independent_species:
        yield ReportTable.from_rows(
            "Parameters", ({**row, "term": _format_parameter_label(row)} for row in global_rows), columns
        )
        coefficients = [
            row | {"label": f"{row['predictor']}: {row['term']}"}
            for row in global_rows
            if row["kind"] == ParameterKind.COEFFICIENT
        ]
        caption = f"Coefficients with {context.interval_label} intervals. Grey intervals include zero."
        yield ReportFigure("coefficients", plot_intervals({"": coefficients}, "label", "Link scale"), caption)
    if not has_independent_species and any(
        row["kind"] == ParameterKind.COEFFICIENT and is_slope(row["term"]) for row in rows
    ):
        ratio_rows = [
            row for row in context.get_rows(context.run_analysis(OddsRatioRequest)) if row["species"] is None
        ]
        ratio_columns = (
            {"predictor": "Predictor", "term": "Term", "ratio_of": "Ratio of"}
            | context.summary_columns
            | {"estimate": "Ratio"}
        )
        del ratio_columns["sd"]
        yield ReportTable.from_rows(
            "Ratios per unit increase in each term",
            ratio_rows,
            ratio_columns | {"probability_above_one": "Probability above 1"},
        )
    yield from _build_species_figures(context, species_rows)
    if species_rows:
        labelled_rows = (
            {**row, "term": _format_parameter_label(row)}
            for row in (global_rows if has_independent_species else species_rows)
        )
        yield ReportTable.from_rows(
            "Species-level parameters", labelled_rows, {"species": "Species"} | columns
        )
    # Basis function weights have no term, and are not interpretable individually.
    random_effect_rows = [
        row
        for row in rows
        if row["kind"] == ParameterKind.EFFECT
        and row["term"]
        and not (context.is_multi_species and row["species"])
    ]
    for predictor_index, predictor_rows in enumerate(
        group_by_field(random_effect_rows, "predictor").values()
    ):
        for group_index, (group, group_rows) in enumerate(group_by_field(predictor_rows, "group").items()):
            panels = dict(list(group_by_field(group_rows, "term").items())[:MAX_PANEL_COUNT])
            if len(next(iter(panels.values()))) <= MAX_LEVEL_COUNT:
                caption = (
                    f"Random effects of {group} on {predictor_rows[0]['predictor']}, "
                    f"with {context.interval_label} intervals."
                )
                yield ReportFigure(
                    f"effects-{predictor_index + 1}-{group_index + 1}",
                    plot_intervals(panels, "level", "Link scale"),
                    caption,
                )


def _build_species_figures(
    context: ReportContext, rows: Sequence[Mapping[str, Any]]
) -> Iterator[ReportFigure]:
    for predictor, predictor_rows in group_by_field(rows, "predictor").items():
        terms = list(group_by_field(predictor_rows, "term").items())
        for start_index in range(0, len(terms), MAX_PANEL_COUNT):
            panels = dict(terms[start_index : start_index + MAX_PANEL_COUNT])
            panels[terms[start_index][0]].sort(key=lambda row: -(row["estimate"] or 0))
            name = (
                f"species-{predictor}-{start_index // MAX_PANEL_COUNT + 1}"
                if start_index
                else f"species-{predictor}"
            )
            caption = (
                f"Species-level {predictor} coefficients, with {context.interval_label} intervals. "
                "Grey intervals include zero."
            )
            yield ReportFigure(name, plot_intervals(panels, "species", "Link scale"), caption)


def _format_parameter_label(row: Mapping[str, Any]) -> str:
    if row["kind"] == ParameterKind.TOTAL_SPECIES:
        return "total species richness"
    group_label = f"by {row['group']}" if row["group"] and row["term"] else row["group"]
    return " ".join(filter(None, [PARAMETER_KIND_PREFIXES.get(row["kind"]), row["term"], group_label]))


def build_convergence_section(context: ReportContext) -> Iterator[ReportComponent]:
    fit = context.fitted_model.fit.concatenate_species_draws()
    diagnostics = fit.result.diagnostics
    if not isinstance(diagnostics, SamplerDiagnostics):
        return
    if diagnostics.max_rhat and diagnostics.min_ess_bulk and diagnostics.min_ess_tail:
        yield (
            f"Over all {len(fit.result.parameters):,} parameters, the maximum R-hat is "
            f"{diagnostics.max_rhat:.3f}, and the minimum effective sample size is "
            f"{diagnostics.min_ess_bulk:,.0f} (bulk) and {diagnostics.min_ess_tail:,.0f} (tail). "
            f"{diagnostics.divergences or 'No'} transitions diverged."
        )
    rows = fit.result.parameters
    highest_rhat_indices = sorted(range(len(rows)), key=lambda index: -(rows[index].rhat or 0))[
        :HIGHEST_RHAT_TRACE_COUNT
    ]
    primary_indices = [
        index
        for index, row in enumerate(rows)
        if row.kind
        in (ParameterKind.COEFFICIENT, ParameterKind.SD, ParameterKind.RANGE, ParameterKind.TOTAL_SPECIES)
    ]
    plotted_indices = sorted(list(dict.fromkeys([*highest_rhat_indices, *primary_indices]))[:MAX_TRACE_COUNT])
    caption = "Trace and posterior density of each chain. Chains that have converged overlap."
    if len(plotted_indices) < len(rows):
        caption += (
            f" The first parameters are shown, and the {HIGHEST_RHAT_TRACE_COUNT} with the highest R-hat."
        )
    yield ReportFigure(
        "traces",
        plot_traces({rows[index].name: fit.arrays[DRAWS_KEY][..., index] for index in plotted_indices}),
        caption,
    )
