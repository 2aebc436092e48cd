"""Report sections on occupancy, covariate effects and trends."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from occupancy_models.analyses.latent_states import LatentStateRequest
from occupancy_models.analyses.output import build_table
from occupancy_models.analyses.prediction_data import PredictionDataEncoder
from occupancy_models.analyses.response_curves import ResponseCurveRequest
from occupancy_models.analyses.site_season_grid import index_seasons
from occupancy_models.errors import InputError
from occupancy_models.reports.components import (
    ReportComponent,
    ReportFigure,
    ReportTable,
    format_estimate,
    format_probability,
)
from occupancy_models.reports.context import SPECIES_HEADING, ReportContext, group_by_field
from occupancy_models.reports.figures import plot_curves, plot_intervals, plot_site_estimates
from occupancy_models.results.interval_summaries import summarise_predictions
from occupancy_models.results.parameter_draws import load_draws

MAX_COVARIATE_COUNT = 9
MAX_PANEL_COUNT = 24
CURVE_POINT_COUNT, MAXIMUM_SEARCH_POINT_COUNT = 61, 1001


def build_probabilities_section(context: ReportContext) -> Iterator[ReportComponent]:
    """Tabulate predictions at reference covariate values, for one species or the community mean."""
    species = context.fitted_model.community_mean or context.fitted_model.select_species()[0]
    if context.is_multi_species and species.is_observed:
        return
    draws = load_draws(context.fitted_model, seed=1)[species.fit_key]
    rows = []
    for name, predictor in context.fitted_model.family.predictable_quantities.items():
        data_encoder = PredictionDataEncoder(species, predictor)
        group_modes = data_encoder.resolve_group_modes({}, [])
        reference_values = {
            name: data_encoder.compute_reference_value(name)
            for name in data_encoder.encoder.list_required_columns(group_modes)
        }
        encoded_row = data_encoder.encode_rows(
            reference_values, np.ones(1, dtype=np.int64), group_modes, "formulas"
        )
        summary = summarise_predictions(
            draws, species, predictor, encoded_row, context.fitted_model.request.interval
        )
        rows += build_table({"name": name, "meaning": predictor.description} | summary).to_pylist()
    caption = "At typical covariate values" + (", for the community mean" if context.is_multi_species else "")
    yield ReportTable.from_rows(
        caption, rows, {"name": "Quantity", "meaning": "Description"} | context.summary_columns
    )


def build_covariates_section(context: ReportContext) -> Iterator[ReportComponent]:
    for quantity, predictor in context.fitted_model.family.predictable_quantities.items():
        data_encoder = PredictionDataEncoder(context.fitted_model.select_species()[0], predictor)
        covariate_names = list(
            dict.fromkeys(
                [
                    *data_encoder.encoder.list_covariates(data_encoder.resolve_group_modes({}, [])),
                    *data_encoder.encoder.random_walk_variables,
                ]
            )
        )[:MAX_COVARIATE_COUNT]
        curve_outputs = {
            name: context.run_analysis(
                ResponseCurveRequest, predictor=quantity, covariate=name, points=CURVE_POINT_COUNT
            )
            for name in covariate_names
        }
        if not curve_outputs:
            continue
        panels = {
            name: group_by_field(context.get_rows(output), "species")
            for name, output in curve_outputs.items()
        }
        title = quantity.replace("_", " ").capitalize()
        interval_clause = f"with its {context.interval_label} interval"
        if context.fitted_model.community_mean:
            caption = f"{title} of each species, and in black the community mean {interval_clause}."
        else:
            caption = (
                f"{title} of each species." if context.is_multi_species else f"{title}, {interval_clause}."
            )
        has_other_covariates = len(data_encoder.training_columns) > 1
        covariate_note = (
            " Other covariates are at their means or modal levels." if has_other_covariates else ""
        )
        yield ReportFigure(
            f"curves-{quantity}", plot_curves(panels, "value", title), caption + covariate_note
        )

        species_panels = {
            species: {species: rows} for species, rows in panels[covariate_names[0]].items() if species
        }
        if (
            1 < len(species_panels) <= MAX_PANEL_COUNT
            and predictor is context.fitted_model.family.predictors[0]
        ):
            svg = plot_curves(species_panels, "value", title, show_titles=True, x_label=covariate_names[0])
            yield ReportFigure(
                "curves-species", svg, f"{title} of each species, {interval_clause}.{covariate_note}"
            )
        for name, output in curve_outputs.items():
            maximum = output.tables["peaks"].to_pylist()[0]
            if len(output.tables["rows"]) == CURVE_POINT_COUNT and not (
                context.is_multi_species or maximum["at_an_end"] or data_encoder.is_categorical(name)
            ):
                refined_output = context.run_analysis(
                    ResponseCurveRequest,
                    predictor=quantity,
                    covariate=name,
                    points=MAXIMUM_SEARCH_POINT_COUNT,
                )
                maximum = refined_output.tables["peaks"].to_pylist()[0]
                yield (
                    f"{title} is highest, at {format_estimate(maximum['estimate'])}, "
                    f"where {name} is about {maximum['value']:.4g}."
                )


def build_occupied_sites_section(context: ReportContext) -> Iterator[ReportComponent]:
    fitted_model = context.fitted_model
    if not fitted_model.family.state_process.has_latent_state:
        return
    try:
        rows = context.get_rows(context.run_analysis(LatentStateRequest, quantity="occupied_sites"))
        include_unvisited = True
    except InputError:
        rows = context.get_rows(
            context.run_analysis(LatentStateRequest, quantity="occupied_sites", unvisited=False)
        )
        include_unvisited = False
        yield (
            "Covariates are missing for unvisited sites, so each season counts only the sites visited in it."
        )
    detection_verb, error_sources = "detected", "imperfect detection"
    if fitted_model.family.observation_model.allows_false_positives:
        detection_verb, error_sources = "confirmed", "false negatives and false positives"
    if len(rows) == 1:
        row = rows[0]
        observed_text = f"The species was {detection_verb} at {row['observed']:,} of {row['sites']:,} sites."
        if fitted_model.family.has_ordering_constraint:
            observed_text = f"No detection at the {row['sites']:,} sites is certain."
        estimate_text = _format_count_estimate(context, row)
        yield f"{observed_text} Accounting for {error_sources}, the species occupies about {estimate_text}."
    else:
        columns = (
            SPECIES_HEADING | {"season": "Season"} if _has_multiple_seasons(context) else SPECIES_HEADING
        )
        count_columns = {"sites": "Sites", "observed": f"{detection_verb.capitalize()} at"}
        yield ReportTable.from_rows("Sites occupied", rows, columns | count_columns | context.summary_columns)

    if fitted_model.family.state_process.counts_individuals:
        abundance_rows = context.get_rows(
            context.run_analysis(LatentStateRequest, quantity="total_abundance", unvisited=include_unvisited)
        )
        yield (
            "Abundance is inferred from detection frequency, so it is valid only if there is no other "
            "source of heterogeneity in detection between sites."
        )
        columns = (
            SPECIES_HEADING | {"season": "Season"} if _has_multiple_seasons(context) else SPECIES_HEADING
        )
        yield ReportTable.from_rows(
            "Total abundance over all sites", abundance_rows, columns | context.summary_columns
        )
    data_encoder = PredictionDataEncoder(fitted_model.select_species()[0], fitted_model.family.predictors[0])
    survey = fitted_model.survey
    covariate_names = [
        name
        for name in data_encoder.encoder.list_covariates(data_encoder.resolve_group_modes({}, []))
        if survey.get_table_role(name) != "site_seasons" and not data_encoder.is_categorical(name)
    ]
    site_covariates = {
        name: column for name in covariate_names if (column := survey.get_site_variable(name)) is not None
    }
    if not site_covariates:
        return
    site_rows = context.get_rows(
        context.run_analysis(
            LatentStateRequest,
            quantity="richness" if context.is_multi_species else "sites",
            unvisited=include_unvisited,
        )
    )
    site_rows = [row for row in site_rows if row["season"] == site_rows[-1]["season"]]
    index_by_site = {name: index for index, name in enumerate(survey.sites)}
    site_indices = [index_by_site[row["site"]] for row in site_rows]
    panels = {name: column.values[site_indices] for name, column in list(site_covariates.items())[:4]}
    y_label = "Species richness" if context.is_multi_species else "Conditional occupancy probability"
    season_clause = f" in {site_rows[-1]['season']}" if _has_multiple_seasons(context) else ""
    caption = (
        f"{y_label}{season_clause}, given each site's detections, with {context.interval_label} intervals."
    )
    yield ReportFigure(
        "richness" if context.is_multi_species else "sites",
        plot_site_estimates(panels, site_rows, y_label),
        caption,
    )


def build_trend_section(context: ReportContext) -> Iterator[ReportComponent]:
    if not context.fitted_model.family.state_process.has_latent_state or not _has_multiple_seasons(context):
        return
    trend_output = context.run_analysis(LatentStateRequest, quantity="trend")
    rows_by_species = group_by_field(context.get_rows(trend_output), "species")
    overall_changes = [
        changes[0]
        for changes in group_by_field(context.get_rows(trend_output, "changes"), "species").values()
    ]
    change = overall_changes[0]
    if not context.is_multi_species and change["sd"] is not None:
        yield (
            f"From {change['from']} to {change['to']} the proportion of sites occupied changed by "
            f"{format_estimate(change['estimate'])} "
            f"({context.interval_label} interval {format_estimate(change['lower'])} "
            f"to {format_estimate(change['upper'])}). "
            f"The probability of a decline is {format_probability(change['probability_of_decline'])}."
        )
    if len(rows_by_species) <= MAX_PANEL_COUNT:
        panels = {name or "": {name: rows} for name, rows in rows_by_species.items()}
        caption = (
            "The proportion of sites occupied in each season (finite-sample occupancy of a fixed set "
            f"of sites), with {context.interval_label} intervals."
        )
        yield ReportFigure(
            "trend", plot_curves(panels, "season", "Proportion occupied", show_titles=True), caption
        )
    else:
        sorted_changes = sorted(overall_changes, key=lambda row: -row["estimate"])
        caption = (
            f"Change by species from {change['from']} to {change['to']}, "
            f"with {context.interval_label} intervals."
        )
        yield ReportFigure(
            "trend",
            plot_intervals({"": sorted_changes}, "species", "Change in the proportion of sites occupied"),
            caption,
        )
    columns = (
        SPECIES_HEADING | {"from": "From", "to": "To"} | context.summary_columns | {"estimate": "Change"}
    )
    table_rows = overall_changes if context.is_multi_species else context.get_rows(trend_output, "changes")
    yield ReportTable.from_rows(
        "Change in the proportion of sites occupied",
        table_rows,
        columns | {"probability_of_decline": "Probability of decline"},
    )


def _format_count_estimate(context: ReportContext, row: dict[str, Any]) -> str:
    if row["sd"] is None:
        return f"{row['estimate']:,.0f}"
    bounds = f"{row['lower']:,.0f} to {row['upper']:,.0f}"
    return f"{row['estimate']:,.0f} ({context.interval_label} interval {bounds})"


def _has_multiple_seasons(context: ReportContext) -> bool:
    return len(index_seasons(context.fitted_model.select_species()[0].prepared_model)[0].values) > 1
