"""The Methods section of the report, worded for use in a paper."""

from collections.abc import Iterator

from occupancy_models.errors import format_list
from occupancy_models.reports.components import ReportComponent, ReportTable
from occupancy_models.reports.context import ReportContext
from occupancy_models.results.schema import SamplerDiagnostics
from occupancy_models.spec.formula import parse_formula


def build_methods_section(context: ReportContext) -> Iterator[ReportComponent]:
    fitted_model = context.fitted_model
    model_spec = fitted_model.request.model
    provenance = fitted_model.fit.result.provenance
    diagnostics = fitted_model.fit.result.diagnostics
    formulas = "; ".join(
        f"{name} {text if '~' in text else f'~ {text}'}" for name, text in model_spec.formulas.items()
    )
    sentences = [
        f"We fitted the {fitted_model.family.name} model. {fitted_model.family.summary}",
        f"The formulas, on {context.link_scale_description}, were: {formulas}.",
    ]
    if fitted_model.community_mean:
        correlation_clause = (
            ", with correlated intercepts" if model_spec.community.correlated_intercepts else ""
        )
        sentences.append(
            f"Species-level coefficients varied around community means{correlation_clause} "
            "(Dorazio and Royle 2005)."
        )
    elif context.is_multi_species:
        sentences.append("Each species was fitted independently.")
    if model_spec.community.max_species:
        sentences.append(
            "Undetected species were accounted for by data augmentation, "
            f"with at most {model_spec.community.max_species} species in total."
        )
    basis_functions = {
        call.function for text in model_spec.formulas.values() for call in parse_formula(text).basis_terms
    }
    if "s" in basis_functions:
        sentences.append("Smooths were penalised cubic B-splines (Eilers and Marx 1996).")
    if "gp" in basis_functions:
        sentences.append(
            "The spatial random effect was a Matérn 3/2 Gaussian process, "
            "with a Hilbert-space basis function approximation (Solin and Särkkä 2020)."
        )
    if fitted_model.family.has_ordering_constraint:
        sentences.append(
            "Averaged over visits, {} was constrained to exceed {}.".format(
                *fitted_model.family.ordered_predictors or ()
            )
        )
    if model_spec.selection:
        sentences.append(
            "Terms were selected with a spike-and-slab prior, and their slopes are model-averaged."
        )
    if isinstance(diagnostics, SamplerDiagnostics):
        thinning_clause = f", thinned by {diagnostics.thin}" if diagnostics.thin > 1 else ""
        qualifier = "at least " if len(fitted_model.fits_by_key) > 1 else ""
        sentences.append(
            f"We drew {diagnostics.chains} chains of {qualifier}{diagnostics.draws:,} draws{thinning_clause} "
            "with the No-U-Turn Sampler, and assessed convergence by rank-normalised R-hat "
            "and effective sample sizes (Vehtari et al. 2021). "
            f"Estimates are posterior means with {context.interval_label} credible intervals."
        )
    else:
        random_effects = fitted_model.select_species()[0].prepared_model.random_effects
        laplace_clause = (
            ", with random effects integrated out by the Laplace approximation" if random_effects else ""
        )
        sentences.append(
            f"Estimates are by maximum likelihood{laplace_clause}, "
            f"with {context.interval_label} Wald confidence intervals."
        )
    versions = provenance.versions
    sentences.append(
        f"The software was occupancy {versions['occupancy']}, with JAX {versions['jax']}, "
        f"NumPyro {versions['numpyro']} "
        f"and Python {versions['python']}, and the seed was {provenance.seed}."
    )
    yield " ".join(sentences)

    terms_by_prior: dict[tuple[str | None, ...], list[str]] = {}
    for prior_record in provenance.priors:
        term_label = " ".join(filter(None, [prior_record.predictor, prior_record.term]))
        terms_by_prior.setdefault(
            (prior_record.on, prior_record.group, prior_record.prior, prior_record.applies_to), []
        ).append(term_label)
    rows = [
        {
            "on": f"{parameter_kind} by {group}" if group else parameter_kind,
            "of": format_list(filter(None, term_labels)),
            "prior": str(prior).replace(" ", "\N{NO-BREAK SPACE}"),
            "applies_to": applies_to,
        }
        for (parameter_kind, group, prior, applies_to), term_labels in terms_by_prior.items()
    ]
    if rows:
        yield ReportTable.from_rows(
            "Priors", rows, {"on": "Parameter", "of": "Terms", "prior": "Prior", "applies_to": "Applies to"}
        )
