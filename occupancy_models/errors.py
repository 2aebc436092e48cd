"""The exception raised for invalid input, its details, and helpers for error messages."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice

from pydantic import BaseModel, field_validator

MAX_ERROR_COUNT = 50
MAX_QUOTE_LENGTH = 200


class ErrorDetail(BaseModel):
    """One validation error: its message, its location in the input, and advice on correcting it."""

    message: str
    advice: str | None = None
    field: str | None = None
    table: str | None = None
    row: int | None = None
    site: str | None = None
    column: str | None = None
    value: str | None = None

    @field_validator("site", "column", "value")
    @classmethod
    def _truncate_text(cls, text: str | None) -> str | None:
        return text and text[:MAX_QUOTE_LENGTH]

    def __str__(self) -> str:
        location_fields = self.model_dump(exclude={"message", "advice"}, exclude_none=True)
        location = ", ".join(f"{name} {field_value!r}" for name, field_value in location_fields.items())
        return " ".join(filter(None, [location and f"In {location}:", self.message, self.advice]))


class InputError(Exception):
    """The data or the request is invalid. `faults` holds the error details."""

    def __init__(self, *details: ErrorDetail) -> None:
        super().__init__(*details)
        self.faults = details

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


def raise_if_errors(details: Iterable[ErrorDetail]) -> None:
    """Raise InputError if `details` is not empty, consuming at most MAX_ERROR_COUNT of them."""
    if first_details := list(islice(details, MAX_ERROR_COUNT)):
        raise InputError(*first_details)


def format_list(names: Iterable[object], max_count: int = 12) -> str:
    """Join `names` with commas for a message, truncating the list after `max_count`."""
    texts = [str(name)[:MAX_QUOTE_LENGTH] for name in names]
    suffix = f" and {len(texts) - max_count} more" if len(texts) > max_count else ""
    return ", ".join(texts[:max_count]) + suffix


def suggest_name(name: str, valid_names: Sequence[str]) -> str:
    """Return advice for an unknown `name`: its closest match, or else the list of `valid_names`."""
    names_by_casefold = {option.casefold(): option for option in valid_names}
    if matches := get_close_matches(name.casefold()[:MAX_QUOTE_LENGTH], names_by_casefold, n=1, cutoff=0.6):
        return f"Did you mean '{names_by_casefold[matches[0]]}'?"
    return f"The choices are: {format_list(valid_names)}." if valid_names else "There are no valid choices."
