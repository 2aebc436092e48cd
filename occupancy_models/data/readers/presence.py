"""Reader for PRESENCE .pao files, which also determine part of the layout."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any

from occupancy_models.data.readers.encounter_histories import EncounterHistories, build_occasion_names
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.limits import Limits

DIMENSIONS_PATTERN = re.compile(r"\s*([0-9]{1,9})[\t ,]+([0-9]{1,9})[\t ,]*\r?[\r\n]")
INTEGER_PATTERN = re.compile("[0-9]{1,9}")
SEASON_LENGTHS_PATTERN = re.compile(r"([0-9]{1,9}(?:, ?[0-9]{1,9})*),?(?: ?; ?([0-9]{1,9}))?")


def is_presence_file(text: str) -> bool:
    """Whether `text` is a PRESENCE file.

    A two-column table of counts starts in the same way, but has no line with a single number.
    """
    if not (dimensions := DIMENSIONS_PATTERN.match(text)):
        return False
    next_lines = text[dimensions.end() : dimensions.end() + 10_000].splitlines() or [""]
    return len(_split_cells(next_lines[0])) > 2 or (
        int(dimensions[1]) > 0 and bool(re.search(r"[\r\n][0-9]+\t*[\r\n]", text))
    )


class _LineReader:
    """Sequential reader of a file's lines. `description` names the expected content in error messages."""

    def __init__(self, role: str, text: str) -> None:
        self._role = role
        self.line_number = len(_split_lines(text)) - len(_split_lines(text.lstrip()))
        self._lines = _split_lines(text.rstrip())

    @property
    def remaining_line_count(self) -> int:
        return len(self._lines) - self.line_number

    def read_line(self, description: str) -> str:
        if not self.remaining_line_count:
            raise self.build_error(f"The file ends before {description}.")
        self.line_number += 1
        return self._lines[self.line_number - 1].strip()

    def read_name(self, description: str) -> str:
        text = self.read_line(f"the name of {description}")
        if not text:
            raise self.build_error(f"Expected the name of {description}, but the line is empty.")
        return unicodedata.normalize("NFC", text)

    def read_count(self, description: str) -> int:
        """Read an integer, or return 0 at the end of the file, because trailing sections are optional."""
        if not self.remaining_line_count:
            return 0
        text = self.read_line(description)
        if not INTEGER_PATTERN.fullmatch(text):
            raise self.build_error(f"Expected {description}, but the line is '{text[:50]}'.")
        return int(text)

    def read_matrix(
        self, row_count: int, allowed_widths: tuple[int, ...], description: str
    ) -> Iterator[list[str]]:
        for _ in range(row_count):
            cells = _split_cells(self.read_line(f"the end of {description}"))
            if len(cells) not in allowed_widths:
                raise self.build_error(
                    f"The line has {len(cells)} cells, but {description} should have {allowed_widths[0]}."
                )
            allowed_widths = (len(cells),)
            yield cells

    def build_error(self, message: str) -> InputError:
        advice = (
            "Check the file against the numbers of sites and surveys in the first line, "
            "or save it again in PRESENCE."
        )
        return InputError(ErrorDetail(table=self._role, row=self.line_number, message=message, advice=advice))


def read_presence_file(role: str, text: str, limits: Limits) -> EncounterHistories:
    """Parse the histories, covariates, season lengths and site names. A "survey" is an occasion."""
    limits.check_limit("max_rows", max(text.count("\n"), text.count("\r")) // 2, f"The {role} file")
    reader = _LineReader(role, text)
    site_count, survey_count = map(int, _split_cells(reader.read_line("its dimensions")))
    limits.check_table_size(role, site_count, survey_count)
    if not site_count * survey_count:
        raise reader.build_error("The file has no sites or no surveys.")
    line_numbers = range(reader.line_number + 1, reader.line_number + 1 + site_count)
    histories = list(
        zip(*reader.read_matrix(site_count, (survey_count, survey_count + 1), "the histories"), strict=True)
    )
    columns = list(zip(build_occasion_names(survey_count), histories, strict=False))

    for _ in range(reader.read_count("the number of site covariates")):
        name = reader.read_name("a site covariate")
        columns.append((name, tuple(reader.read_line(f"the end of {name}") for _ in line_numbers)))
    visit_covariates: dict[str, list[str]] = {}
    for _ in range(reader.read_count("the number of survey covariates")):
        name = reader.read_name("a survey covariate")
        visit_covariates[name] = build_occasion_names(survey_count, name)
        columns += zip(
            visit_covariates[name],
            zip(*reader.read_matrix(site_count, (survey_count,), name), strict=True),
            strict=True,
        )

    layout_fields: dict[str, Any] = {"visit_covariates": visit_covariates}
    notes = ["read as a PRESENCE file"]
    season_lengths, method_count = _read_season_line(reader, survey_count)
    if len(season_lengths) > 1:
        layout_fields["occasions_per_season"] = season_lengths
    if method_count > 1:
        visit_covariates["method"] = build_occasion_names(survey_count, "method")
        columns += [
            (name, (f"method{survey % method_count + 1}",) * site_count)
            for survey, name in enumerate(visit_covariates["method"])
        ]
        notes.append(
            f"each of the {method_count} methods of a survey is a visit, identified by the covariate 'method'"
        )
    site_names = [reader.read_line("") for _ in range(min(reader.remaining_line_count, 1 + site_count))][1:]
    return EncounterHistories(
        role,
        line_numbers,
        survey_count,
        columns,
        histories[survey_count] if histories[survey_count:] else None,
        site_names,
        layout_fields,
        notes,
    )


def _read_season_line(reader: _LineReader, survey_count: int) -> tuple[list[int], int]:
    """Return the number of surveys in each season and the number of methods per survey."""
    if not reader.remaining_line_count:
        return [survey_count], 1
    text = reader.read_line("")
    if not (match := SEASON_LENGTHS_PATTERN.fullmatch(text)):
        raise reader.build_error(
            f"Expected the number of surveys per season, such as 5 or 3,3,4, but the line is '{text[:50]}'."
        )
    season_lengths = [int(length) for length in match[1].split(",")]
    if len(season_lengths) == 1 and season_lengths[0]:
        season_lengths *= survey_count // season_lengths[0]
    if sum(season_lengths) != survey_count or not all(season_lengths):
        raise reader.build_error(
            f"Seasons of {match[1][:50]} surveys do not sum to the file's {survey_count} surveys."
        )
    return season_lengths, int(match[2] or 1)


def _split_lines(text: str) -> list[str]:
    return re.split(r"\r\n|\r|\n", text)


def _split_cells(line: str) -> list[str]:
    return line.strip().split("\t") if "\t" in line.strip() else line.replace(",", " ").split()
