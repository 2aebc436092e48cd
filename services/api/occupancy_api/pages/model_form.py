"""The model form: its term options, and its conversion to and from a fit request."""

import json
import re
from dataclasses import dataclass
from typing import Any

from starlette.datastructures import FormData

from occupancy_api.pages.forms import NON_FIELD_ERRORS_KEY, Form
from occupancy_models.data.survey import CovariateLevel, Survey
from occupancy_models.errors import ErrorDetail
from occupancy_models.families.registry import CONFIRMATION_PREDICTOR, FAMILIES, PredictorSpec
from occupancy_models.spec.request import FitRequest
from occupancy_models.validation import merge_overrides, parse_json_object

REQUEST_JSON_FIELD = "further"
_EXTENDED_FAMILIES = [family.confirmation_variant or family for family in FAMILIES.values()]
# The distinct predictors of all families, with visit-level predictors last.
PREDICTORS = sorted(
    {predictor.name: predictor for family in _EXTENDED_FAMILIES for predictor in family.predictors}.values(),
    key=lambda predictor: predictor.level is CovariateLevel.VISIT,
)
MAX_COVARIATE_COUNT = 200
UNQUOTED_NAME_PATTERN = re.compile(r"(?!TRUE$|FALSE$)[A-Za-z][A-Za-z0-9_.]*")


@dataclass(frozen=True)
class TermOption:
    """A formula term that the form presents as a checkbox."""

    label: str
    expression: str
    level: CovariateLevel
    quadratic_expression: str | None = None


def build_term_options(survey: Survey) -> list[TermOption]:
    """Return an option per covariate, and season and site terms for a multi-season survey.

    Numeric covariates are standardised and have a quadratic option, unless they are binary.
    """
    terms = []
    for covariate in survey.covariates[:MAX_COVARIATE_COUNT]:
        if "`" in covariate.name:
            continue
        name = covariate.name if UNQUOTED_NAME_PATTERN.fullmatch(covariate.name) else f"`{covariate.name}`"
        values = survey.get_variable(covariate.name).values
        if covariate.type == "number" and ((values < 0) | (values > 0) & (values != 1)).any():
            terms.append(
                TermOption(
                    covariate.name, f"scale({name})", covariate.level, f"scale({name}) + I(scale({name})^2)"
                )
            )
        else:
            terms.append(TermOption(covariate.name, name, covariate.level))
    if survey.counts.seasons > 1:
        if survey.season.labels is None:
            terms.append(TermOption("linear trend", "scale(season)", CovariateLevel.SEASON))
        terms += [TermOption("random-walk trend", "rw(season)", CovariateLevel.SEASON)]
        terms += [TermOption("site random effect", "(1 | site)", CovariateLevel.SITE)]
    return terms


def find_families_with_predictor(predictor: PredictorSpec) -> list[str]:
    return [
        family.name
        for family in _EXTENDED_FAMILIES
        if predictor.name in (family_predictor.name for family_predictor in family.predictors)
    ]


def build_default_form(survey: Survey) -> Form:
    return Form(FormData([("species", name) for name in survey.species]))


def build_form_from_request(request: dict[str, Any], terms: list[TermOption]) -> Form:
    """Return a form pre-filled from the `request` of a previous fit."""
    remaining_fields = FitRequest.model_validate(
        {name: request[name] for name in FitRequest.model_fields}
    ).model_dump(mode="json", exclude_defaults=True)
    model, method = remaining_fields.setdefault("model", {}), remaining_fields.setdefault("method", {})
    fields = [("species", name) for name in model.pop("species", ())]
    for name, formula in model.pop("formulas", {}).items():
        fields += _convert_formula_to_fields(name, formula, terms)
    if isinstance(model.get("confirmed"), str):
        fields.append(("confirmed", model.pop("confirmed")))
    fields += [("family", model.pop("family", "")), ("pooling", model.pop("pooling", ""))]
    fields += [("method", method.pop("name", "")), ("missing", remaining_fields.pop("missing", ""))]
    json_fields = {name: value for name, value in remaining_fields.items() if value != {}}
    return Form(FormData([*fields, (REQUEST_JSON_FIELD, json.dumps(json_fields) if json_fields else "")]))


def _convert_formula_to_fields(
    predictor: str, formula: str, terms: list[TermOption]
) -> list[tuple[str, str]]:
    """Split `formula` into checkbox values for its leading terms and free text for the remainder."""
    remainder = f"+ {formula.lstrip('~ ')} +"
    selected_terms = []
    expressions = [
        expression
        for term in terms
        for expression in (term.quadratic_expression, term.expression)
        if expression
    ]
    while leading_term := next(
        (expression for expression in expressions if remainder.startswith(f"+ {expression} +")), None
    ):
        selected_terms += [leading_term, leading_term.partition(" + I(scale")[0]]
        remainder = remainder.removeprefix(f"+ {leading_term} ")
    remainder = remainder.strip("+ ")
    return [
        *((f"terms-{predictor}", expression) for expression in selected_terms),
        (f"formula-{predictor}", "" if remainder == "1" else remainder),
    ]


def _get_predictor_names(form: Form) -> list[str]:
    family = FAMILIES.get(form.get_value("family"))
    family = family and ((family.confirmation_variant if form.get_value("confirmed") else None) or family)
    return [predictor.name for predictor in family.predictors] if family else []


def build_request_from_form(form: Form) -> dict[str, Any]:
    model = {
        "family": form.get_value("family") or None,
        "species": form.get_values("species"),
        "pooling": form.get_value("pooling") or None if len(form.get_values("species")) > 1 else None,
        "formulas": {predictor: _build_formula(form, predictor) for predictor in _get_predictor_names(form)},
        "confirmed": form.get_value("confirmed")
        if CONFIRMATION_PREDICTOR.name in _get_predictor_names(form)
        else None,
    }
    control_fields = {"model": model, "method": {"name": form.get_value("method") or None}}
    # Fields in the JSON text area override the form controls.
    return merge_overrides(
        merge_overrides({}, control_fields | {"missing": form.get_value("missing") or None}),
        parse_json_object(form.get_value(REQUEST_JSON_FIELD), REQUEST_JSON_FIELD),
    )


def _build_formula(form: Form, predictor: str) -> str:
    selected_terms = [
        term
        for expression in form.get_values(f"terms-{predictor}")
        for term in re.split(r" \+ (?=I\(scale)", expression)
    ]
    free_text = form.get_value(f"formula-{predictor}").rpartition("~")[2].lstrip("+ ")
    return "~ " + (" + ".join(filter(None, [*dict.fromkeys(selected_terms), free_text])) or "1")


def resolve_error_field(form: Form, error_detail: ErrorDetail) -> str:
    """Return the name of the form field beside which to show `error_detail`."""
    path = (error_detail.field or "").removeprefix("model.").split(".")
    predictors = _get_predictor_names(form)
    if path[0] == "formulas" and path[1:2] and path[1] in predictors:
        return f"formula-{path[1]}"
    if path[0] in ("species", "family", "confirmed") or path == ["method", "name"]:
        return path[0]
    if error_detail.column and (
        matching_predictors := [
            predictor for predictor in predictors if error_detail.column in _build_formula(form, predictor)
        ]
    ):
        return f"formula-{matching_predictors[0]}"
    return (
        REQUEST_JSON_FIELD
        if form.get_value(REQUEST_JSON_FIELD) and path[0] not in ("", "formulas")
        else NON_FIELD_ERRORS_KEY
    )
