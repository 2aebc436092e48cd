"""Report sections on goodness of fit and on the required number of visits."""

from collections.abc import Iterator

import numpy as np

from occupancy_models.analyses.information_criteria import InformationCriteriaRequest
from occupancy_models.analyses.predictive_checks import PredictiveCheckRequest
from occupancy_models.analyses.survey_design import SurveyDesignRequest
from occupancy_models.errors import format_list
from occupancy_models.reports.components import ReportComponent, ReportFigure, ReportTable, format_probability
from occupancy_models.reports.context import SPECIES_HEADING, ReportContext, group_by_field
from occupancy_models.reports.figures import plot_curves, plot_discrepancies, plot_histogram
from occupancy_models.results.fitted_model import FittedModel

# The bootstrap refits the model for every replicate, so the report runs it only for models without random
# effects and with at most MAX_BOOTSTRAP_RESPONSE_COUNT responses.
MAX_BOOTSTRAP_RESPONSE_COUNT, BOOTSTRAP_REPLICATE_COUNT = 20_000, 100
POSTERIOR_REPLICATE_COUNT = 1000
MAX_VISIT_COUNT = 50


def is_check_inexpensive(fitted_model: FittedModel) -> bool:
    """Return whether a predictive check is fast enough to run as part of the report."""
    response_count = sum(
        len(species.prepared_model.visit_subset) for species in fitted_model.select_species()
    )
    return not fitted_model.is_maximum_likelihood or not (
        response_count > MAX_BOOTSTRAP_RESPONSE_COUNT
        or fitted_model.select_species()[0].prepared_model.random_effects
    )


def build_goodness_of_fit_section(context: ReportContext) -> Iterator[ReportComponent]:
    fitted_model = context.fitted_model
    criteria = context.run_analysis(InformationCriteriaRequest)
    criterion_titles = {
        "waic": "WAIC",
        "elpd_loo": "ELPD (LOO)",
        "dic": "DIC",
        "log_likelihood": "log-likelihood",
        "aic": "AIC",
        "aicc": "AICc",
    }
    criterion_texts = [
        f"{title} {value:,.1f}".replace(" -", " \N{MINUS SIGN}")
        for name, title in criterion_titles.items()
        if np.isfinite(value := criteria.result_fields.get(name, np.nan))
    ]
    yield f"Criteria for comparing models fitted to the same data: {'; '.join(criterion_texts)}."
    if criteria.findings:
        yield (
            f"The Pareto k is above 0.7 for {criteria.result_fields['high_pareto_k']:,} of "
            f"{criteria.result_fields['units']:,} "
            "units, so WAIC and LOO may overestimate predictive accuracy."
        )
    if not is_check_inexpensive(fitted_model):
        yield (
            "A goodness-of-fit test of this model needs a long parametric bootstrap, so the report omits it. "
            "Request the checks analysis."
        )
        return
    check_output = context.run_analysis(
        PredictiveCheckRequest,
        replicates=BOOTSTRAP_REPLICATE_COUNT if fitted_model.is_maximum_likelihood else None,
    )
    rows = context.get_rows(check_output)
    poorly_fitting_species = [finding.species for finding in check_output.findings]
    method_text = (
        "Replicate datasets were simulated from the model, and each site's detections were compared "
        "with their expected value (Freeman-Tukey discrepancy)."
    )
    if context.is_multi_species:
        yield f"{method_text} " + (
            f"The p-value is extreme, which indicates lack of fit, "
            f"for {format_list(poorly_fitting_species, 30)}."
            if poorly_fitting_species
            else "No species has an extreme p-value."
        )
        p_values = [float(row["p_value"]) for row in rows if row["p_value"] is not None]
        caption = "Distribution of p-values over species. Values near 0 or 1 indicate lack of fit."
        yield ReportFigure(
            "check",
            plot_histogram(p_values, np.linspace(0, 1, 21).tolist(), "p-value", "Species"),
            caption,
        )
        yield ReportTable.from_rows(
            "Goodness of fit by species",
            rows,
            SPECIES_HEADING | {"observed": "Observed", "replicated": "Replicated", "p_value": "p"},
        )
        return
    interpretation = (
        "A value this close to 0 or 1 indicates lack of fit."
        if poorly_fitting_species
        else "There is no evidence of lack of fit, although this does not prove that the model is correct."
    )
    yield f"{method_text} The p-value is {format_probability(rows[0]['p_value'])}. {interpretation}"
    if not fitted_model.is_maximum_likelihood and fitted_model.family.state_process.has_latent_state:
        conditional_p_value = context.get_rows(
            context.run_analysis(PredictiveCheckRequest, state="fitted", replicates=POSTERIOR_REPLICATE_COUNT)
        )[0]["p_value"]
        yield (
            f"Conditional on the fitted latent states, the Bayesian p-value is "
            f"{format_probability(conditional_p_value)}. "
            "This version is more sensitive to heterogeneity in detection between sites."
        )
    observed, replicated = (
        check_output.tables["pairs"][name].to_numpy() for name in ("observed", "replicated")
    )
    caption = "The p-value is the proportion of replicates with at least the observed discrepancy."
    yield ReportFigure("check", plot_discrepancies(observed, replicated), caption)


def build_required_visits_section(context: ReportContext) -> Iterator[ReportComponent]:
    if not context.fitted_model.family.state_process.has_latent_state:
        return
    design_outputs = {
        objective: context.run_analysis(
            SurveyDesignRequest, question=objective, fit=context.fitted_model.id, max_visits=MAX_VISIT_COUNT
        )
        for objective in ("detect", "absence")
    }
    min_visit_rows = [
        {"species": detection_row["species"]}
        | {
            name: row["visits"] or f"over {MAX_VISIT_COUNT}"
            for name, row in (("detect", detection_row), ("absence", absence_row))
        }
        for detection_row, absence_row in zip(
            *(context.get_rows(output, "least") for output in design_outputs.values()), strict=True
        )
    ]
    if context.is_multi_species:
        yield "Results are for a typical site and visit, with covariates at their means or modal levels."
    else:
        yield (
            f"Under typical conditions it takes {min_visit_rows[0]['detect']} visits to detect the species "
            f"with 95% probability where it is present, and {min_visit_rows[0]['absence']} visits "
            "without a detection to infer absence with 95% probability."
        )
    max_required_visits = max(
        (value for row in min_visit_rows for value in row.values() if isinstance(value, int)),
        default=MAX_VISIT_COUNT,
    )
    titles = {"detect": "Detected, if present", "absence": "Absent, if not detected"}
    panels = {
        titles[name]: group_by_field(
            [
                row | {"estimate": row["probability"]}
                for row in context.get_rows(output)
                if int(row["visits"] or 0) <= max_required_visits + 2
            ],
            "species",
        )
        for name, output in design_outputs.items()
    }
    caption = "Probability as a function of the number of visits" + (
        ", with a line for each species."
        if context.is_multi_species
        else f", with its {context.interval_label} interval."
    )
    yield ReportFigure(
        "visits",
        plot_curves(panels, "visits", "Probability", show_titles=True, x_label="Visits"),
        caption,
    )
    if context.is_multi_species:
        formatted_rows = ({name: str(value) for name, value in row.items()} for row in min_visit_rows)
        yield ReportTable.from_rows(
            "Visits for 95% probability",
            formatted_rows,
            SPECIES_HEADING | {"detect": "To detect", "absence": "To infer absence"},
        )
