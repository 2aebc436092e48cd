"""Components of a report section (paragraphs, figures and tables), and number formatting."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

MAX_EXPANDED_ROW_COUNT, MAX_EXPANDED_SPECIES_COUNT = 30, 12


@dataclass(frozen=True)
class ReportFigure:
    name: str
    svg: bytes
    caption: str


@dataclass(frozen=True)
class ReportTable:
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    is_numeric: Sequence[bool]

    @classmethod
    def from_rows(
        cls, caption: str, rows: Iterable[Mapping[str, Any]], columns: Mapping[str, str]
    ) -> ReportTable:
        """Format `rows`. `columns` maps a field to its heading; a column without values is omitted."""
        rows = list(rows)
        visible_fields = [name for name in columns if any(row.get(name) is not None for row in rows)]
        return cls(
            caption,
            [columns[name] for name in visible_fields],
            [[_format_cell(name, row.get(name)) for name in visible_fields] for row in rows],
            [not any(isinstance(row.get(name), str) for row in rows) for name in visible_fields],
        )

    @property
    def is_collapsed(self) -> bool:
        return len(self.rows) > (
            MAX_EXPANDED_SPECIES_COUNT if self.headings[0] == "Species" else MAX_EXPANDED_ROW_COUNT
        )


ReportComponent = str | ReportFigure | ReportTable


def format_estimate(value: float | None) -> str:
    """Format with two decimal places, or with two significant digits for small values."""
    if value is None:
        return "\N{EN DASH}"
    magnitude = abs(value)
    text = (
        f"{value:,.0f}"
        if 1000 <= magnitude < 1e9
        else f"{value:.2f}"
        if 0.095 <= magnitude < 1000 or not magnitude
        else f"{value:#.2g}"
    )
    return text.replace("-", "\N{MINUS SIGN}")


def format_probability(value: float) -> str:
    """Format a Monte Carlo probability; a finite sample cannot show that it is exactly 0 or 1."""
    return "under 0.01" if value < 0.01 else "over 0.99" if value > 0.99 else f"{value:.2f}"


def _format_cell(field: str, value: object) -> str:
    if isinstance(value, float) and field in (
        "rhat",
        "p_value",
        "probability_of_decline",
        "probability_above_one",
    ):
        return (
            "<0.001"
            if value < 0.001
            else ">0.999"
            if 0.999 < value <= 1 and field != "rhat"
            else f"{value:.3f}"
        )
    if isinstance(value, float):
        return f"{value:,.0f}" if field.startswith("ess") or value.is_integer() else format_estimate(value)
    return "" if value is None else str(value)
