"""The `layout` schema: how the columns of uploaded tables are interpreted."""

import unicodedata
from datetime import date
from functools import partial
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    StringConstraints,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

MAX_NAME_LENGTH = 500
# Normalised to NFC like cell values, because macOS writes accented letters in decomposed form.
Name = Annotated[
    str,
    StringConstraints(min_length=1, max_length=MAX_NAME_LENGTH, strip_whitespace=True, pattern=r"^[^\x00]*$"),
    AfterValidator(partial(unicodedata.normalize, "NFC")),
]
ColumnSelector = Name | Annotated[list[Name], Field(min_length=1)]
# Far above realistic trial counts, and small enough that the sum over all rows is exact.
MAX_TRIAL_COUNT = 1_000_000_000


def _validate_trials(trials: object, validate: ValidatorFunctionWrapHandler) -> Any:
    """Validate `trials`. The integer is strict to reject `true`, so 3.0 is first converted to 3."""
    try:
        return validate(int(trials) if isinstance(trials, float) and trials.is_integer() else trials)
    except ValidationError:
        raise ValueError(f"Give a whole number from 1 to {MAX_TRIAL_COUNT:,}, or column names.") from None


TrialCountOrColumns = Annotated[
    Annotated[int, Field(strict=True, ge=1, le=MAX_TRIAL_COUNT)] | ColumnSelector,
    WrapValidator(_validate_trials),
]


DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]
UncertainRecordKind = Literal["machine_labels", "higher_taxa", "timestamp_issues"]
MAX_HEADER_ROW = 100
HeaderRows = Annotated[list[Annotated[int, Field(ge=1, le=MAX_HEADER_ROW)]], Field(max_length=2)]


def _validate_month_day(text: str) -> str:
    try:
        date.fromisoformat(f"2001-{text}")
    except ValueError:
        raise ValueError("Give a month and day (MM-DD) that occur in every year, such as 09-01.") from None
    return text


MonthDay = Annotated[
    str, StringConstraints(pattern=r"^[0-9]{2}-[0-9]{2}$"), AfterValidator(_validate_month_day)
]


class FileLayout(BaseModel):
    """Options for parsing files and cell values."""

    model_config = ConfigDict(extra="forbid")

    sheets: dict[Name, Name] = Field(
        {}, max_length=200, description="Maps a table role to its sheet in the uploaded workbook."
    )
    header_rows: dict[Name, HeaderRows] = Field(
        {},
        description="Maps a table role to its one or two header row numbers, or `[]` for no header. "
        "All subsequent rows are read as data.",
    )
    missing: Annotated[list[FiniteFloat | str], Field(max_length=100)] | None = Field(
        None, description="Additional missing-value codes, such as `[99]`. `[]` declares that there are none."
    )
    decimal_mark: DecimalMark | None = Field(
        None, description="The decimal separator, for ambiguous numbers such as 1,234 and 1.234."
    )
    date_order: DateOrder | None = Field(
        None, description="Defaults to the order that is valid for every date in the table."
    )


class Layout(FileLayout):
    """Column mapping. A selector is a name, a list, a glob (`date*`) or a range (`det1:det6`)."""

    site: Name | dict[Name, Name] | None = Field(
        None, description="The site id column, or a mapping from table role to its site id column."
    )
    season: Name | None = Field(None, description="The season column; null for a single season.")
    visit: Name | None = Field(None, description="The visit id column in `visits` and `detections`.")
    species: Name | None = Field(None, description="The species column in `detections` and `species`.")
    responses: ColumnSelector | Annotated[dict[Name, ColumnSelector], Field(min_length=1)] | None = Field(
        None,
        description="The response columns, or a mapping from species to its columns. "
        "With `detections`, the count column of that table; null if every row is a detection.",
    )
    visit_covariates: dict[Name, ColumnSelector] = Field(
        {}, description="In `histories`: a mapping from covariate to its columns, one per occasion."
    )
    seasons: Annotated[list[FiniteFloat | Name], Field(min_length=1)] | None = Field(
        None, description="The seasons in order. In `histories` they partition the occasions."
    )
    occasions_per_season: (
        Annotated[list[Annotated[int, Field(ge=1, le=10**6)]], Field(min_length=1)] | None
    ) = Field(None, description="In `histories`: the number of occasions in each season, if these differ.")
    season_start: MonthDay | None = Field(
        None,
        description="A month and day, such as `09-01`. Seasons are years that start on this day, labelled "
        "by their starting year. If seasons are defined otherwise, it only sets where day of year wraps.",
    )
    trials: TrialCountOrColumns | None = Field(
        None,
        description="An integer or a column: each response is the number of detections in that many "
        "exchangeable visits. In `histories`, one column per occasion is also accepted.",
    )
    types: dict[Name, Literal["number", "text"]] = Field(
        {}, description="Maps a column to its type, overriding type inference."
    )
    ignore: list[Name] = Field([], description="Columns to exclude from the covariates.")
    covariates: list[Name] | None = Field(
        None, description="Names for the covariates of a MARK file, in order; `[]` if it has none."
    )
    groups: int | None = Field(
        None, ge=1, description="The number of group frequencies in each record of a MARK file."
    )
    occasion_days: float | None = Field(
        None, ge=0.001, le=3660, description="For cameras: the occasion length in days."
    )
    occasion_start: Literal["site", "common"] | date = Field(
        "site",
        description="For cameras: occasions start on each site's first day, the earliest one, or a date.",
    )
    time_zone: ZoneInfo | None = Field(
        None, description="For cameras: the time zone of the camera clocks, such as `Europe/Brussels`."
    )
    keep: list[UncertainRecordKind] = Field(
        [], description="For cameras: kinds of uncertain record to include."
    )

    def merge_overrides(self, overrides: Layout) -> Layout:
        """Return a copy with the fields that are explicitly set in `overrides`."""
        return self.model_copy(update={key: getattr(overrides, key) for key in overrides.model_fields_set})

    def is_explicit_null(self, key: str) -> bool:
        """Return whether `key` was explicitly set to null, which disables its default."""
        return key in self.model_fields_set and getattr(self, key) is None

    def get_site_column(self, role: str) -> str | None:
        return self.site.get(role) if isinstance(self.site, dict) else self.site
