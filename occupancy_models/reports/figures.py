"""Plots for the report. Each function takes rows or arrays, and returns SVG bytes."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter1d

from occupancy_models.arrays import FloatArray

EstimateRows = Sequence[Mapping[str, Any]]

FIGURE_WIDTH_INCHES = 8.4
PRIMARY_COLOUR, MUTED_COLOUR, HIGHLIGHT_COLOUR = "#1f5c7a", "#9aa5ad", "#c2482b"
# The Okabe-Ito palette, which is distinguishable with colour-vision deficiency.
CATEGORICAL_PALETTE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7f7f7f", "#b5a300")
MAX_POINT_COUNT = 1500
MAX_JITTERED_LEVEL_COUNT = 6
MAX_TRACE_POINT_COUNT = 300
MATPLOTLIB_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "occupancy",
    # User-supplied names are literal text, even if they contain a dollar sign.
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#66717a",
    "axes.formatter.useoffset": False,
    "xtick.color": "#444d54",
    "ytick.color": "#444d54",
    "legend.frameon": False,
}


@contextmanager
def apply_figure_style() -> Iterator[None]:
    with mpl.rc_context(MATPLOTLIB_STYLE), warnings.catch_warnings():
        # Missing glyphs are harmless: the browser renders the text with its own fonts.
        warnings.filterwarnings("ignore", "Glyph")
        yield


def plot_intervals(
    panels: Mapping[str, EstimateRows], label_field: str, x_label: str, reference: float | None = 0
) -> bytes:
    """Plot estimates and intervals in adjacent panels, with one line per value of `label_field`.

    All panels use the label order of the first. Intervals that include `reference` are muted.
    """
    labels = list(dict.fromkeys(row[label_field] for rows in panels.values() for row in rows))
    is_dense = len(labels) > 40
    figure = Figure(
        (FIGURE_WIDTH_INCHES, 0.95 + (0.125 if is_dense else 0.24) * len(labels)), layout="constrained"
    )
    panel_axes = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, rows) in zip(panel_axes, panels.items(), strict=True):
        positions = [labels.index(row[label_field]) for row in rows]
        estimate, lower, upper = _extract_intervals(rows)
        if reference is not None:
            axes.axvline(reference, color=MUTED_COLOUR, linewidth=0.8)
        excludes_reference = (
            np.ones(len(rows), dtype=bool) if reference is None else (lower > reference) | (upper < reference)
        )
        colours = np.where(excludes_reference, PRIMARY_COLOUR, MUTED_COLOUR)
        axes.hlines(positions, lower, upper, colors=colours, linewidth=1 if is_dense else 1.6)
        axes.scatter(estimate, positions, c=colours, s=7 if is_dense else 22, zorder=3)
        axes.set(
            ylim=(len(labels) - 0.4, -0.6),
            yticks=[],
            title=_wrap_label(title, 100 // len(panels)),
            xlabel=x_label,
        )
        axes.xaxis.set_major_locator(MaxNLocator(max(3, 9 // len(panels))))
        axes.tick_params(top=is_dense, labeltop=is_dense)
    panel_axes[0].set_yticks(
        range(len(labels)), [truncate_label(text) for text in labels], fontsize=6.5 if is_dense else 9
    )
    panel_axes[0].tick_params(left=False)
    return render_svg(figure)


def plot_curves(
    panels: Mapping[str, Mapping[str | None, EstimateRows]],
    x_field: str,
    y_label: str,
    *,
    show_titles: bool = False,
    x_label: str = "",
) -> bytes:
    """Plot one curve per species in each panel. A community mean or a single curve has an interval band."""
    figure, panel_axes = _create_panels(len(panels), 4 if len(panels) > 6 else 3)
    for axes, (name, curves) in zip(panel_axes, panels.items(), strict=False):
        species_names = [species for species in curves if species is not None]
        for species, rows in sorted(curves.items(), key=lambda curve: curve[0] is None):
            is_primary = species is None or len(curves) == 1
            colour = (
                CATEGORICAL_PALETTE[species_names.index(species)]
                if species is not None and not is_primary and len(species_names) <= len(CATEGORICAL_PALETTE)
                else MUTED_COLOUR
            )
            _plot_curve(
                axes,
                rows,
                x_field,
                "#111" if is_primary and len(curves) > 1 else PRIMARY_COLOUR if is_primary else colour,
                is_primary,
                species or "community",
            )
        # Probabilities use the full range from 0 to 1; an expected count can exceed 1.
        max_estimate = max(row["estimate"] or 0 for rows in curves.values() for row in rows)
        axes.set(
            ylim=(-0.02, 1.02) if max_estimate <= 1 else (0, min(axes.get_ylim()[1], 3 * max_estimate)),
            title=_wrap_label(name, 26) if show_titles else "",
            xlabel=_wrap_label(x_label if show_titles else name, 34),
        )
    for axes in panel_axes[:: panel_axes[0].get_gridspec().ncols]:  # type: ignore[union-attr]
        axes.set_ylabel(y_label)
    handles, labels = panel_axes[0].get_legend_handles_labels()
    if 1 < len(handles) <= len(CATEGORICAL_PALETTE) + 1:
        figure.legend(
            handles, [truncate_label(label[1:]) for label in labels], loc="outside lower center", ncols=5
        )
    return render_svg(figure)


def _plot_curve(
    axes: Axes, rows: EstimateRows, x_field: str, colour: str, is_primary: bool, name: str
) -> None:
    values = [row[x_field] for row in rows]
    estimate, lower, upper = _extract_intervals(rows)
    is_categorical = isinstance(values[0], str) or (len(values) <= 3 and x_field == "value")
    positions = np.arange(len(values)) if is_categorical else np.array(values)
    # The `#` prefix stops Matplotlib from omitting a name with a leading underscore from the legend.
    style: dict[str, Any] = {
        "color": colour,
        "label": f"#{name}",
        "linewidth": 1.9 if is_primary else 1,
        "alpha": 1 if is_primary or colour != MUTED_COLOUR else 0.5,
    }
    if is_categorical:
        axes.plot(positions, estimate, "o", markersize=6 if is_primary else 3, **style)
        axes.vlines(positions, lower, upper, color=colour, linewidth=1.6 if is_primary else 0.0)
        rotation_style: dict[str, Any] = (
            {"rotation": 40, "ha": "right"} if sum(len(str(value)) + 2 for value in values) > 30 else {}
        )
        step = math.ceil(len(values) / 15)
        axes.set_xticks(
            positions[::step],
            [truncate_label(f"{value:g}" if isinstance(value, float) else value) for value in values[::step]],
            **rotation_style,
        )
        axes.set_xlim(-0.6, len(values) - 0.4)
        return
    axes.plot(
        positions, estimate, marker="o" if len(values) <= 25 and is_primary else "", markersize=3.5, **style
    )
    if is_primary:
        axes.fill_between(positions, lower, upper, color=colour, alpha=0.17, linewidth=0, zorder=2)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=isinstance(values[0], int)))


def plot_site_estimates(panels: Mapping[str, FloatArray], rows: EstimateRows, y_label: str) -> bytes:
    """Plot each site's estimate and observed value against each covariate in `panels`."""
    figure, panel_axes = _create_panels(len(panels), 2)
    subsample = slice(None, None, math.ceil(len(rows) / MAX_POINT_COUNT))
    estimate, lower, upper = _extract_intervals(rows[subsample])
    observed = [row["observed"] if row.get("visits", 1) else np.nan for row in rows[subsample]]
    for axes, (name, values) in zip(panel_axes, panels.items(), strict=False):
        positions = values[subsample]
        if 1 < len(levels := np.unique(values)) <= MAX_JITTERED_LEVEL_COUNT:
            # Jitter, because sites with equal values would overlap.
            positions = positions + np.diff(levels).min() * np.random.default_rng(0).uniform(
                -0.2, 0.2, len(positions)
            )
            axes.set_xticks(levels)
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10], integer=bool(estimate.max() > 1.5)))
        axes.vlines(positions, lower, upper, color=PRIMARY_COLOUR, alpha=0.22, linewidth=0.8)
        axes.plot(
            positions,
            observed,
            "x",
            color=HIGHLIGHT_COLOUR,
            markersize=3.5,
            markeredgewidth=0.7,
            label="observed",
        )
        axes.plot(positions, estimate, "o", color=PRIMARY_COLOUR, markersize=3, alpha=0.75, label="estimated")
        axes.set_xlabel(_wrap_label(name, 50))
    panel_axes[0].set_ylabel(y_label)
    figure.legend(*panel_axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return render_svg(figure)


def plot_discrepancies(observed: FloatArray, replicated: FloatArray) -> bytes:
    """Plot replicated against observed discrepancies, or a histogram if `observed` is constant."""
    figure, (axes,) = _create_panels(1, 1)
    if np.ptp(observed) == 0:
        axes.hist(replicated, 25, color=MUTED_COLOUR)
        axes.axvline(observed[0], color=HIGHLIGHT_COLOUR, label="observed data")
        axes.set(xlabel="Discrepancy", ylabel="Replicated datasets")
        axes.legend()
        return render_svg(figure)
    subsample = slice(MAX_POINT_COUNT)
    is_above = replicated[:MAX_POINT_COUNT] >= observed[:MAX_POINT_COUNT]
    for mask, colour in ((is_above, PRIMARY_COLOUR), (~is_above, HIGHLIGHT_COLOUR)):
        axes.plot(
            observed[subsample][mask],
            replicated[subsample][mask],
            "o",
            color=colour,
            markersize=2.4,
            alpha=0.5,
            markeredgewidth=0,
        )
    axes.axline((observed[0], observed[0]), slope=1, color="#444", linewidth=0.9)
    axes.set(xlabel="Observed discrepancy", ylabel="Replicated discrepancy")
    return render_svg(figure)


def plot_histogram(values: Sequence[float], edges: Sequence[float], x_label: str, y_label: str) -> bytes:
    figure, (axes,) = _create_panels(1, 1)
    axes.hist(values, edges, color=PRIMARY_COLOUR, edgecolor="white")
    axes.set(xlabel=x_label, ylabel=y_label)
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    return render_svg(figure)


def plot_traces(draws: Mapping[str, FloatArray]) -> bytes:
    """Plot the trace and density of each parameter, from arrays of shape (chains, draws).

    The spacing is fixed because an automatic layout would dominate the run time.
    """
    height = 1.08 * len(draws) + 0.25
    figure = Figure((FIGURE_WIDTH_INCHES, height))
    spacing = {
        "left": 0.075,
        "right": 0.99,
        "top": 1 - 0.25 / height,
        "bottom": 0.28 / height,
        "hspace": 0.85,
        "wspace": 0.13,
    }
    panel_axes = figure.subplots(len(draws), 2, squeeze=False, width_ratios=[3, 1], gridspec_kw=spacing)
    for (trace_axes, density_axes), (name, chains) in zip(panel_axes, draws.items(), strict=True):
        draw_indices = np.arange(0, chains.shape[1], math.ceil(chains.shape[1] / MAX_TRACE_POINT_COUNT))
        edges = np.histogram_bin_edges(chains, 80)
        for chain, colour in zip(chains, CATEGORICAL_PALETTE, strict=False):
            trace_axes.plot(draw_indices + 1, chain[draw_indices], color=colour, linewidth=0.5, alpha=0.8)
            heights = gaussian_filter1d(np.histogram(chain, edges)[0].astype(np.float64), 2.5)
            density_axes.plot((edges[1:] + edges[:-1]) / 2, heights, color=colour, linewidth=1)
        trace_axes.set_title(truncate_label(name, 90), loc="left", y=1, pad=3)
        trace_axes.set_xlim(0, chains.shape[1])
        density_axes.set(yticks=[], ylim=(0, None))
        density_axes.spines["left"].set_visible(False)
        for axis in (trace_axes.xaxis, trace_axes.yaxis, density_axes.xaxis):
            axis.set_major_locator(
                MaxNLocator(4 if axis is trace_axes.xaxis else 3, steps=[1, 2, 2.5, 5, 10])
            )
    return render_svg(figure)


def _create_panels(panel_count: int, max_column_count: int) -> tuple[Figure, list[Axes]]:
    column_count = 2 if panel_count == 4 else min(panel_count, max_column_count)
    row_count = math.ceil(panel_count / column_count)
    figure_size = (
        FIGURE_WIDTH_INCHES if column_count > 1 else 5.6,
        0.35 + row_count * {1: 3.0, 2: 2.7, 3: 2.4}.get(column_count, 1.8),
    )
    figure = Figure(figure_size, layout="constrained")
    grid = figure.add_gridspec(row_count, column_count)
    return figure, [figure.add_subplot(grid[index]) for index in range(panel_count)]


def _extract_intervals(rows: EstimateRows) -> FloatArray:
    """Return the estimates, lower bounds and upper bounds, with shape (3, rows)."""
    return np.array(
        [[row.get(name) for row in rows] for name in ("estimate", "lower", "upper")], dtype=np.float64
    )


def truncate_label(text: object, max_length: int = 40) -> str:
    """Truncate to `max_length`, and replace control characters, which XML cannot contain."""
    printable = "".join(character if character.isprintable() else " " for character in str(text))
    return printable if len(printable) <= max_length else printable[: max_length - 1] + "…"


def _wrap_label(text: str, width: int) -> str:
    return textwrap.fill(truncate_label(text, 2 * width), width)


def render_svg(figure: Figure) -> bytes:
    output = io.BytesIO()
    figure.savefig(output, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return output.getvalue()
