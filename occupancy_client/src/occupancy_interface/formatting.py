"""Plain-text formatting of datasets and results for a terminal."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

LINE_WIDTH = 100
MAX_NAME_COUNT = 12
MAX_FINDINGS_PER_CODE = 3
# Hidden by default, because species coefficients and random effects can number in the thousands.
DETAILED_KINDS = ("species", "effect")


def replace_control_characters(text: object) -> str:
    """Replace control characters with spaces, so that user text cannot inject lines or escape sequences."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(text))


def format_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], left_aligned_count: int = 1
) -> str:
    """Align `rows` under `headings`: the first `left_aligned_count` columns left, the others right."""
    cells = [list(map(replace_control_characters, row)) for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if index < left_aligned_count else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def format_names(names: Sequence[str], max_count: int = MAX_NAME_COUNT) -> str:
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def format_counts(counts_by_noun: Mapping[str, int]) -> str:
    return ", ".join(
        f"{count:,} {noun[:-1] if count == 1 and noun != 'species' else noun}"
        for noun, count in counts_by_noun.items()
    )


def format_formulas(model: Mapping[str, Any]) -> str:
    return "; ".join(f"{name} {formula}" for name, formula in model["formulas"].items())


def format_dataset(summary: Mapping[str, Any]) -> str:
    covariates = [
        f"{covariate['name']} ({covariate['level']}, {covariate['type']})"
        for covariate in summary["covariates"]
    ]
    lines = [
        f"{format_counts(summary['counts'])}.",
        f"Species: {format_names(summary['species'])}.",
        f"Covariates: {format_names(covariates, 2 * MAX_NAME_COUNT) or 'none'}.",
    ]
    return "\n".join([*map(_wrap_text, lines), *map(_format_bullet, summary["notes"])])


def format_fit(result: Mapping[str, Any], *, include_all_rows: bool = False) -> str:
    provenance, data = result["provenance"], result["data"]
    model, is_sampled = provenance["model"], provenance["method"]["name"] == "nuts"
    rows = [row for row in result["parameters"] if include_all_rows or row["kind"] not in DETAILED_KINDS]
    tail_percent = 50 * (1 - provenance["interval"])
    columns = {
        "estimate": "estimate",
        "sd": "sd",
        "lower": f"{tail_percent:.4g}%",
        "upper": f"{100 - tail_percent:.4g}%",
    }
    columns |= {"rhat": "R-hat", "ess_bulk": "ESS"} if is_sampled else {"p_value": "p"}
    data_counts = format_counts({noun: data[noun] for noun in ("sites", "visits", "detections")})
    lines = [
        _wrap_text(
            f"{format_names(model['species'], 3)}: {model['family']} model, by "
            f"{'NUTS' if is_sampled else 'maximum likelihood'}. {data_counts}."
        ),
        *(f"  {name} {replace_control_characters(formula)}" for name, formula in model["formulas"].items()),
        "",
        format_table(
            ["on the link scale", *columns.values()],
            ([row["name"], *(_format_statistic(name, row[name]) for name in columns)] for row in rows),
        ),
    ]
    if hidden_row_count := len(result["parameters"]) - len(rows):
        lines.append(
            f"The full table also has {hidden_row_count:,} rows for species coefficients, random effects "
            "or basis weights."
        )
    if (criteria := result["criteria"]) and criteria["aic"] is not None:
        lines.append(f"Log-likelihood {criteria['log_likelihood']:.2f}, AIC {criteria['aic']:.2f}.")
    return "\n".join([*lines, *map(_format_bullet, data["notes"]), "", format_verdict(result["verdict"])])


def format_verdict(verdict: Mapping[str, Any]) -> str:
    lines = [
        "Verdict: usable." if verdict["usable"] else "Verdict: NOT USABLE. Do not rely on these estimates."
    ]
    findings_by_code: dict[str, list[Mapping[str, Any]]] = {}
    for finding in sorted(verdict["findings"], key=lambda finding: not finding["blocking"]):
        findings_by_code.setdefault(finding["code"], []).append(finding)
    for code, findings in findings_by_code.items():
        shown_findings = findings if len(findings) <= MAX_FINDINGS_PER_CODE else findings[:1]
        for finding in shown_findings:
            subject = f" ({finding['species']})" if finding["species"] else ""
            lines.append(_format_bullet(f"{code}{subject}: {finding['message']} {finding['advice']}"))
        if other_species := [str(finding["species"]) for finding in findings[len(shown_findings) :]]:
            lines.append(
                _wrap_text(f"Similar findings apply to {format_names(other_species, 50)}.", "  ", "  ")
            )
    return "\n".join(lines)


def format_error_detail(detail: Mapping[str, Any]) -> str:
    location_fields = (
        f"{name} {value!r}" for name, value in detail.items() if name not in ("message", "advice")
    )
    location = ", ".join(location_fields)
    return replace_control_characters(
        " ".join(filter(None, [location and f"In {location}:", detail["message"], detail.get("advice")]))
    )


def _format_statistic(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name == "ess_bulk":
        return f"{value:.0f}"
    if name == "p_value" and value < 0.001:
        return "<0.001"
    # An unscaled slope (per metre, say) can be very small, and must not be rounded to zero.
    return f"{value:.3f}" if value == 0 or 0.01 <= abs(value) < 1e6 or name == "p_value" else f"{value:.2g}"


def _wrap_text(text: str, initial_indent: str = "", subsequent_indent: str = "  ") -> str:
    return textwrap.fill(
        replace_control_characters(text),
        LINE_WIDTH,
        initial_indent=initial_indent,
        subsequent_indent=subsequent_indent,
    )


def _format_bullet(text: str) -> str:
    return _wrap_text(text, "- ")
