"""The spatial section of the report: maps of spatial random effects, and a Moran's I check."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

from occupancy_models.analyses.prediction_data import PredictionDataEncoder
from occupancy_models.analyses.predictive_checks import PredictiveCheckRequest
from occupancy_models.analyses.spatial_autocorrelation import find_coordinate_names
from occupancy_models.arrays import FloatArray
from occupancy_models.errors import format_list
from occupancy_models.families.registry import PredictorSpec
from occupancy_models.matrices.hsgp_basis import HsgpBasis
from occupancy_models.reports.components import (
    ReportComponent,
    ReportFigure,
    format_estimate,
    format_probability,
)
from occupancy_models.reports.context import ReportContext
from occupancy_models.reports.figures import FIGURE_WIDTH_INCHES, MAX_POINT_COUNT, render_svg, truncate_label
from occupancy_models.reports.sections.goodness_of_fit import (
    BOOTSTRAP_REPLICATE_COUNT,
    POSTERIOR_REPLICATE_COUNT,
    is_check_inexpensive,
)
from occupancy_models.results.parameter_draws import load_draws
from occupancy_models.results.schema import ParameterKind

MAP_GRID_SIZE = 70
MAP_DRAW_COUNT = 400
MAX_MAP_COUNT = 6


def build_spatial_section(context: ReportContext) -> Iterator[ReportComponent]:
    fitted_model = context.fitted_model
    has_gaussian_process = False
    for predictor in fitted_model.family.predictors:
        for group_index, group in enumerate(
            fitted_model.select_species()[0].predictor_parameters[predictor.name].encoder.groups
        ):
            if isinstance(group.design.basis, HsgpBasis):
                has_gaussian_process = True
                yield from _build_gaussian_process_components(
                    context, predictor, group_index, group.design.basis
                )
    if (coordinate_names := find_coordinate_names(fitted_model)) is None:
        return
    if not is_check_inexpensive(fitted_model):
        yield (
            "Testing this fit for spatial autocorrelation needs a long parametric bootstrap. "
            "Request the checks analysis with the statistic morans_i."
        )
        return
    check_output = context.run_analysis(
        PredictiveCheckRequest,
        statistic="morans_i",
        replicates=BOOTSTRAP_REPLICATE_COUNT
        if fitted_model.is_maximum_likelihood
        else POSTERIOR_REPLICATE_COUNT,
    )
    advice = (
        "The residual autocorrelation may be too fine-scale for the Gaussian process, or arise in detection."
        if has_gaussian_process
        else f"Add gp({', '.join(coordinate_names)}) to the model."
    )
    flagged_species = format_list((finding.species for finding in check_output.findings), 30)
    species_clause = f" for {flagged_species}" if context.is_multi_species else ""
    row = context.get_rows(check_output)[0]
    test_summary = (
        "Moran's I"
        if context.is_multi_species
        else f"Moran's I is {format_estimate(row['observed'])}, "
        f"and the p-value is {format_probability(row['p_value'])}"
    )
    if check_output.findings:
        yield (
            f"There is residual spatial autocorrelation{species_clause} ({test_summary}), "
            f"so the model's intervals are probably too narrow. {advice}"
        )
    else:
        yield (
            f"With {' and '.join(coordinate_names)} as coordinates, there is no evidence of residual "
            f"spatial autocorrelation ({test_summary})."
        )


def _build_gaussian_process_components(
    context: ReportContext, predictor: PredictorSpec, group_index: int, hsgp_basis: HsgpBasis
) -> Iterator[ReportComponent]:
    """Yield the estimated range and a map of the Gaussian process at `group_index` of `predictor`."""
    fitted_model = context.fitted_model
    data_encoder = PredictionDataEncoder(fitted_model.select_species()[0], predictor)
    group = data_encoder.encoder.groups[group_index]
    rows = data_encoder.species.prepared_model.states.select_predictor_rows(predictor.season_scope)
    range_estimates = [
        row
        for row in fitted_model.fit.result.parameters
        if (row.kind, row.predictor, row.group) == (ParameterKind.RANGE, predictor.name, group.design.name)
    ]
    if len(range_estimates) == 1:
        units = (
            f", in the units of {group.variable_names[0]}" if hsgp_basis.plane.longitude is None else " km"
        )
        point_estimate, lower, upper = (
            "unknown" if value is None else f"{float(f'{value:.2g}'):,.10g}"
            for value in (
                range_estimates[0].median or range_estimates[0].estimate,
                range_estimates[0].lower,
                range_estimates[0].upper,
            )
        )
        yield (
            f"The range of the spatial random effect in {predictor.name}, beyond which correlation is "
            f"negligible, is about {point_estimate} "
            f"({context.interval_label} interval {lower} to {upper}){units}."
        )
    site_coordinates = np.unique(
        np.column_stack([rows.get_variable(name).values for name in group.variable_names]), axis=0
    )
    if (longitude_axis := hsgp_basis.plane.longitude) is not None:
        # Unwrap longitudes, so that the antimeridian does not split the map.
        site_coordinates[:, longitude_axis] += 360 * np.round(
            (hsgp_basis.plane.centre[longitude_axis] - site_coordinates[:, longitude_axis]) / 360
        )
    margin = 0.03 * np.ptp(site_coordinates, axis=0).max()
    mesh = np.stack(
        np.meshgrid(
            *np.linspace(
                site_coordinates.min(axis=0) - margin, site_coordinates.max(axis=0) + margin, MAP_GRID_SIZE
            ).T
        ),
        axis=-1,
    )
    draws_by_fit = load_draws(fitted_model, seed=1, max_draw_count=MAP_DRAW_COUNT)
    panels = {}
    mapped_species = fitted_model.select_species()[
        : MAX_MAP_COUNT if group.design.by_species or len(fitted_model.fits_by_key) > 1 else 1
    ]
    for species in mapped_species:
        parameters = species.predictor_parameters[predictor.name]
        basis, effect_indices = (
            parameters.encoder.groups[group_index].design.basis,
            parameters.effect_indices[group_index],
        )
        assert basis is not None
        assert effect_indices is not None
        draws = (
            basis.evaluate_basis(mesh.reshape(-1, 2))
            @ draws_by_fit[species.fit_key].draws.values[:, effect_indices[:, 0]].T
        )
        panels[str(species.name) if len(mapped_species) > 1 else "Spatial random effect"] = draws.mean(axis=1)
    caption = (
        f"The spatial random effect in {predictor.name} on the link scale, in addition to the covariate "
        "effects. Points are sites."
    )
    axis_order = slice(None, None, -1 if longitude_axis else 1)
    aspect = (
        1 if longitude_axis is None else 1 / np.cos(np.radians(hsgp_basis.plane.centre[1 - longitude_axis]))
    )
    svg = _plot_maps(
        panels,
        draws.std(axis=1) if len(mapped_species) == 1 else None,
        mesh[..., axis_order],
        site_coordinates[:, axis_order],
        group.variable_names[axis_order],
        aspect,
    )
    if 1 < len(mapped_species) < len(fitted_model.select_species()):
        caption += f" The first {len(mapped_species)} species are shown."
    figure_name = f"map-{predictor.name}-{group_index + 1}" if group_index else f"map-{predictor.name}"
    yield ReportFigure(figure_name, svg, caption)


def _plot_maps(
    means: dict[str, FloatArray],
    standard_deviation: FloatArray | None,
    mesh: FloatArray,
    sites: FloatArray,
    coordinate_names: list[str],
    aspect: float,
) -> bytes:
    """Plot a contour map of each mean, and of `standard_deviation` if it is not None.

    `mesh` has shape (rows, columns, 2), each mean (rows * columns,), and `sites` (sites, 2).
    """
    colour_limit = max(np.abs(list(means.values())).max(), 1e-3)
    panels = [
        (title, mean, "RdBu", np.linspace(-colour_limit, colour_limit, 16)) for title, mean in means.items()
    ]
    if standard_deviation is not None:
        panels.append(
            (
                "Standard deviation",
                standard_deviation,
                "Purples",
                np.linspace(0, max(standard_deviation.max(), 1e-3), 11),
            )
        )
    width, height = np.ptp(mesh, axis=(0, 1))
    row_count = math.ceil(len(panels) / 2)
    figure = Figure(
        (FIGURE_WIDTH_INCHES, row_count * (0.9 + 3 * np.clip(aspect * height / width, 0.3, 1.4))),
        layout="constrained",
    )
    for panel_index, (title, values, colour_map, levels) in enumerate(panels):
        axes = figure.add_subplot(row_count, 2, panel_index + 1, aspect=aspect)
        contours = axes.contourf(
            *mesh.transpose(2, 0, 1), values.reshape(mesh.shape[:2]), levels, cmap=colour_map
        )
        axes.plot(*sites[:: math.ceil(len(sites) / MAX_POINT_COUNT)].T, ".", color="#222", markersize=1.6)
        axes.set(
            title=truncate_label(title),
            xlabel=truncate_label(coordinate_names[0]),
            ylabel=truncate_label(coordinate_names[1]),
        )
        axes.locator_params(nbins=4)
        axes.ticklabel_format(style="plain")
        figure.colorbar(contours, ax=axes, shrink=0.7, format="%.1f", ticks=levels[::5])
    return render_svg(figure)
