"""Renders the report sections as one HTML page."""

import base64
from collections.abc import Callable, Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined

from occupancy_models.analyses.base import AnalysisInputs, ExecutionContext
from occupancy_models.errors import InputError, format_list
from occupancy_models.reports.components import ReportComponent, ReportFigure, ReportTable
from occupancy_models.reports.context import ReportContext, group_by_field
from occupancy_models.reports.figures import apply_figure_style
from occupancy_models.reports.sections.estimates import (
    build_convergence_section,
    build_data_section,
    build_estimates_section,
)
from occupancy_models.reports.sections.goodness_of_fit import (
    build_goodness_of_fit_section,
    build_required_visits_section,
)
from occupancy_models.reports.sections.methods import build_methods_section
from occupancy_models.reports.sections.occurrence import (
    build_covariates_section,
    build_occupied_sites_section,
    build_probabilities_section,
    build_trend_section,
)
from occupancy_models.reports.sections.spatial import build_spatial_section

# A section that yields no components for a model is omitted.
SECTION_BUILDERS: dict[str, Callable[[ReportContext], Iterator[ReportComponent]]] = {
    "Data": build_data_section,
    "Probabilities": build_probabilities_section,
    "Sites occupied": build_occupied_sites_section,
    "Trend": build_trend_section,
    "Covariates": build_covariates_section,
    "Spatial structure": build_spatial_section,
    "Estimates": build_estimates_section,
    "Visits needed": build_required_visits_section,
    "Goodness of fit": build_goodness_of_fit_section,
    "Convergence": build_convergence_section,
    "Methods": build_methods_section,
}

_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters["base64"] = lambda content: base64.b64encode(content).decode()
_environment.filters["format_list"] = format_list
_environment.tests |= {
    "figure": lambda component: isinstance(component, ReportFigure),
    "table": lambda component: isinstance(component, ReportTable),
}


def render_report(
    inputs: AnalysisInputs, execution_context: ExecutionContext
) -> tuple[bytes, dict[str, bytes]]:
    """Return the HTML page, and the SVG of each figure by name."""
    sections: dict[str, list[ReportComponent]] = {title: [] for title in SECTION_BUILDERS}
    with apply_figure_style():
        for section_index, (title, build_section) in enumerate(SECTION_BUILDERS.items()):
            try:
                for component in build_section(
                    ReportContext(
                        inputs, execution_context.create_step_context(section_index, len(SECTION_BUILDERS))
                    )
                ):
                    sections[title].append(component)
            except InputError as error:
                error_detail = error.faults[0].model_copy(update={"field": None})
                subject = "The rest of this section" if sections[title] else "This section"
                sections[title].append(f"{subject} could not be computed. {error_detail}")
    fitted_model = inputs.fits[0]
    result = fitted_model.fit.result
    species_names = fitted_model.request.model.species or ()
    page = _environment.get_template("report.html").render(
        subject=format_list(species_names) if len(species_names) <= 3 else f"{len(species_names)} species",
        fitted_model=fitted_model,
        result=result,
        findings=group_by_field(
            (finding.model_dump() for finding in result.verdict.findings), "code"
        ).values(),
        sections={title: components for title, components in sections.items() if components},
    )
    return page.encode(), {
        component.name: component.svg
        for components in sections.values()
        for component in components
        if isinstance(component, ReportFigure)
    }
