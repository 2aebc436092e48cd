"""Reader for MARK .inp files."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from occupancy_models.data.layout import Layout
from occupancy_models.data.readers.encounter_histories import EncounterHistories, build_occasion_names
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.limits import Limits

FILE_START_PATTERN = re.compile(r"\s*(?:/\*|[0-9.-]{2,}\s+-?[0-9][-+.0-9eE\s]*(?:;|/\*))")
ZERO_PATTERN = re.compile(r"0+(\.0*)?")
TOKEN_PATTERN = re.compile(
    r"/\*(?P<comment>.*?)(?P<close>\*/|\Z)|(?P<end>;)|(?P<line>\r\n|\r|\n)|(?:[^\s;/]|/(?!\*))++", re.DOTALL
)


@dataclass(frozen=True)
class _MarkRecord:
    line_number: int
    history: str
    numbers: list[str]  # frequencies, then covariates


def is_mark_file(text: str) -> bool:
    return bool(FILE_START_PATTERN.match(text[:10_000])) and ";" in text


def read_mark_file(role: str, text: str, layout: Layout, limits: Limits) -> EncounterHistories:
    """Parse encounter histories. A comment on the first line of a record is used as its site name."""
    covariates = layout.covariates
    limits.check_limit("max_rows", text.count(";") // 2, f"The {role} file")
    comments: dict[int, str] = {}
    if not (records := list(_parse_records(role, text, comments, limits))):
        raise InputError(ErrorDetail(table=role, message="The file has no records."))
    first_record = records[0]
    limits.check_table_size(role, len(records), len(first_record.history) + len(first_record.numbers))
    raise_if_errors(
        ErrorDetail(
            table=role,
            row=record.line_number,
            message=f"The record has {len(record.history)} occasions and {len(record.numbers)} numbers, "
            f"but the first has {len(first_record.history)} and {len(first_record.numbers)}.",
            advice="Write . for a missed visit, and end each record with a semicolon.",
        )
        for record in records
        if (len(record.history), len(record.numbers))
        != (len(first_record.history), len(first_record.numbers))
    )
    group_count = _resolve_group_count(role, records, covariates, layout.groups)
    # A record contributes one row for each group in which its frequency is non-zero.
    rows = [
        (record, group)
        for record in records
        for group in range(group_count)
        if group_count == 1 or not ZERO_PATTERN.fullmatch(record.numbers[group])
    ]
    state_codes = _find_state_codes([record.history for record, _ in rows], layout)
    translation = str.maketrans(dict.fromkeys(state_codes, "1"))
    histories = [record.history.translate(translation) for record, _ in rows]
    columns = [
        (name, tuple(history[occasion] for history in histories))
        for occasion, name in enumerate(build_occasion_names(len(first_record.history)))
    ]
    columns += [
        (name, tuple(record.numbers[group_count + covariate_index] for record, _ in rows))
        for covariate_index, name in enumerate(covariates or ())
    ]
    notes = ["read as a MARK file"]
    if state_codes:
        notes.append(
            f"the state codes {format_list(state_codes)} are each read as a detection, not as a count"
        )
    if group_count > 1:
        columns.append(("group", tuple(f"group{group + 1}" for _, group in rows)))
        notes.append(
            f"the first {group_count} numbers are group frequencies, which define the covariate 'group'"
        )
    frequencies = [record.numbers[group] for record, group in rows]
    site_names = [comments.get(record.line_number, "") for record, _ in rows]
    return EncounterHistories(
        role,
        [record.line_number for record, _ in rows],
        len(first_record.history),
        columns,
        frequencies,
        site_names,
        {},
        notes,
    )


def _find_state_codes(histories: list[str], layout: Layout) -> list[str]:
    """Return the digits above 1 in `histories`, other than missing-value codes. In MARK they are states."""
    codes = set("".join(histories)) & set("23456789")
    if layout.missing is None and codes == {"9"}:
        return []  # left for the importer to reject as a possible missing-value code
    return sorted(codes - {code if isinstance(code, str) else f"{code:g}" for code in layout.missing or ()})


def _parse_records(role: str, text: str, comments: dict[int, str], limits: Limits) -> Iterator[_MarkRecord]:
    """Yield the records of `text`, and store the first comment of each line in `comments`."""
    line_number, start_line_number = 1, 1
    fields: list[str] = []
    for token in TOKEN_PATTERN.finditer(text):
        if token["line"]:
            line_number += 1
        elif token["comment"] is not None:
            if not token["close"]:
                raise InputError(
                    ErrorDetail(
                        table=role, row=line_number, message="The comment is not closed.", advice="Add */."
                    )
                )
            comments.setdefault(line_number, token["comment"].strip())
            line_number += len(re.findall(r"\r\n|\r|\n", token["comment"]))
        elif not token["end"]:
            start_line_number = start_line_number if fields else line_number
            fields.append(token[0])
            limits.check_limit("max_columns", len(fields), f"A record of the {role} file")
        elif fields:
            yield _MarkRecord(start_line_number, fields[0], fields[1:])
            fields = []
    # DOS editors end a file with the control character SUB (0x1A).
    if fields and fields != ["\x1a"]:
        raise InputError(
            ErrorDetail(
                table=role,
                row=start_line_number,
                message="The last record is not terminated.",
                advice="Add a semicolon.",
            )
        )


def _resolve_group_count(
    role: str, records: list[_MarkRecord], covariates: list[str] | None, declared_count: int | None
) -> int:
    """Return the number of frequency fields, which the format does not distinguish from covariates."""
    field_count = len(records[0].numbers)
    group_count = field_count - len(covariates or ())
    if group_count == declared_count:
        return group_count
    if declared_count is not None:
        message = (
            f"A record has {field_count} numbers, "
            f"not {declared_count} frequencies and {len(covariates or ())} covariates."
        )
    elif group_count < 1:
        message = (
            f"A record has {field_count} numbers, "
            f"too few for a frequency and {len(covariates or ())} covariates."
        )
    elif covariates is None and group_count > 1:
        message = (
            f"A record has {field_count} numbers, which may be the frequencies of groups, or covariates."
        )
    elif covariates and any(
        sum(not ZERO_PATTERN.fullmatch(text) for text in record.numbers[:group_count]) > 1
        for record in records
    ):
        message = (
            f"The first {group_count} of {field_count} numbers are unnamed, but some look like covariates."
        )
    else:
        return group_count
    advice = (
        "Name every covariate in layout.covariates, in order, or give [] for none. "
        "Alternatively, set layout.groups to the number of groups."
    )
    raise InputError(ErrorDetail(table=role, field="layout.covariates", message=message, advice=advice))
