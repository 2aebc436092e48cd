"""Submitted form values, and the assignment of validation errors to form fields."""

import re
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData

from occupancy_models.errors import ErrorDetail

# Errors that belong to no field are shown above the form.
NON_FIELD_ERRORS_KEY = ""
MAX_FIELD_COUNT = 20_000
MAX_SIMILAR_ERROR_COUNT = 5
# Maps API field names in error messages to the labels of the equivalent form controls.
CONTROL_LABELS_BY_PATTERN = {
    r'[Ss]e(?:nd|t) "missing": "drop"': "select “Drop rows” under Method",
    r'Set layout\.season to "(.*?)", or to null if all visits are in one season': r"Mark \1 as the season",
    r"(?:in )?layout\.(?:site|season|visit\w*|responses|trials)\b": "under “Column roles”",
    r"layout\.sheets, as \{.*?\}": "“Sheet”",
    r"layout\.seasons\b": "“Seasons”",
    r"layout\.occasion_days": "“Days per occasion”",
    r"layout\.covariates": "“Covariate names”",
    r"layout\.missing": "“Additional missing-value codes”",
}


def substitute_control_labels(text: str | None) -> str:
    for pattern, control_label in CONTROL_LABELS_BY_PATTERN.items():
        text = re.sub(pattern, control_label, text or "")
    return text or ""


class Form:
    """Submitted form data, with validation errors keyed by field name."""

    def __init__(self, form_data: FormData | None = None) -> None:
        self.form_data = FormData() if form_data is None else form_data
        self.field_errors: dict[str, list[ErrorDetail]] = defaultdict(list)

    def get_values(self, name: str) -> list[str]:
        """Return the non-empty text values of the field `name`, stripped of whitespace."""
        return [
            value.strip()
            for value in self.form_data.getlist(name)
            if isinstance(value, str) and value.strip()
        ]

    def get_value(self, name: str) -> str:
        return next(iter(self.get_values(name)), "")

    def get_comma_separated_values(self, name: str) -> list[str]:
        return list(filter(None, map(str.strip, self.get_value(name).split(","))))

    def attach_errors(
        self, error_details: Iterable[ErrorDetail], resolve_field: Callable[[ErrorDetail], str]
    ) -> None:
        """Assign errors to fields, keeping `MAX_SIMILAR_ERROR_COUNT` per field, advice and column."""
        for error_detail in error_details:
            field_errors = self.field_errors[resolve_field(error_detail)]
            similar_count = sum(
                attached_error.advice == error_detail.advice and attached_error.column == error_detail.column
                for attached_error in field_errors
            )
            if similar_count < MAX_SIMILAR_ERROR_COUNT:
                field_errors.append(error_detail)

    def has_values_or_errors(self, names: Iterable[str]) -> bool:
        """Return whether any field in `names` has a value or an error, so its section should be expanded."""
        return any(self.get_value(name) or self.field_errors[name] for name in names)


async def _receive_form(request: Request) -> AsyncIterator[Form]:
    async with request.form(max_fields=MAX_FIELD_COUNT) as form_data:
        yield Form(form_data)


FormDependency = Annotated[Form, Depends(_receive_form)]
