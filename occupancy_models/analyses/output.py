"""The output of an analysis, its JSON result and its serialised form."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from pydantic import Field

from occupancy_models.data.column import TypedColumn
from occupancy_models.data.survey import Survey
from occupancy_models.results.checks.verdict import CheckFinding, compute_verdict
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.schema import Finding, ResponseModel
from occupancy_models.serialisation import ArchiveFormat

OUTPUT_FORMAT = ArchiveFormat("occupancy-answer", version=1, is_compressed=False)
MAX_INLINE_ROW_COUNT = 100_000

ResultRow = dict[str, bool | int | float | str | None]


class AnalysisResult(ResponseModel):
    version: Literal[1] = 1
    usable: bool = Field(
        description="False if an input fit is not usable, or if the analysis has a blocking finding."
    )
    findings: list[Finding]
    tables: dict[str, int] = Field(
        description=f"The row count of each table. The result includes the first {MAX_INLINE_ROW_COUNT:,} "
        "rows; the download includes all rows."
    )
    rows: list[ResultRow]


@dataclass(frozen=True, eq=False)
class AnalysisOutput:
    """The complete output of an analysis, before its tables are truncated for the JSON result."""

    tables: dict[str, pa.Table]  # the main table is named `rows`
    result_fields: dict[str, Any] = field(default_factory=dict)  # additional fields of the JSON result
    findings: Sequence[CheckFinding] = ()
    files: dict[str, bytes] = field(default_factory=dict)
    survey: Survey | None = None  # a dataset that the analysis created

    def build_result(
        self,
        result_model: type[AnalysisResult],
        fits: Sequence[FittedModel],
        species_names: Sequence[str] | None = None,
    ) -> AnalysisResult:
        """Build the JSON result, which inherits the blocking findings of `fits`."""
        findings = [*_collect_blocking_findings(fits, species_names), *self.findings]
        for name, table in self.tables.items():
            if len(table) > MAX_INLINE_ROW_COUNT:
                message = (
                    f"The result includes only the first {MAX_INLINE_ROW_COUNT:,} "
                    f"of the {len(table):,} {name}."
                )
                findings.append(CheckFinding("truncated", message, "Download the table to get all rows."))
        inline_rows = {
            name: table.slice(0, MAX_INLINE_ROW_COUNT).to_pylist() for name, table in self.tables.items()
        }
        row_counts = {name: len(table) for name, table in self.tables.items()}
        return result_model.model_validate(
            dict(compute_verdict(findings))
            | {"tables": row_counts, "rows": []}
            | inline_rows
            | self.result_fields
        )

    def to_bytes(self) -> bytes:
        """Serialise the files, with each table as a Parquet file."""
        files = dict(self.files)
        for name, table in self.tables.items():
            buffer = io.BytesIO()
            pyarrow.parquet.write_table(table, buffer)
            files[f"{name}.parquet"] = buffer.getvalue()
        arrays = {
            f"file{index}": np.frombuffer(content, np.uint8) for index, content in enumerate(files.values())
        }
        return OUTPUT_FORMAT.write_archive({"files": list(files)}, arrays)


def read_output_files(content: bytes) -> dict[str, bytes]:
    """Return the files, by name, of an archive that `AnalysisOutput.to_bytes` wrote."""
    manifest, arrays = OUTPUT_FORMAT.read_archive(content)
    return {name: arrays[f"file{index}"].tobytes() for index, name in enumerate(manifest["files"])}


def build_table(columns: Mapping[str, Any]) -> pa.Table:
    """Build an Arrow table, broadcasting scalars to columns and converting non-finite numbers to null."""
    row_count = max(
        (
            len(column.values if isinstance(column, TypedColumn) else column)
            for column in columns.values()
            if _is_column(column)
        ),
        default=1,
    )
    return pa.table({name: _build_arrow_array(column, row_count) for name, column in columns.items()})


def concatenate_tables(tables: Iterable[pa.Table]) -> pa.Table:
    return pa.concat_tables(tables, promote_options="permissive")


def _is_column(value: object) -> bool:
    return isinstance(value, list | tuple | np.ndarray | TypedColumn | pa.Array)


def _build_arrow_array(column: object, row_count: int) -> pa.Array:
    if isinstance(column, TypedColumn):
        values = column.values
        if column.labels is not None:
            return pa.array(column.labels, pa.string()).take(values.astype(np.int64))
        is_integer = (values == np.round(values)).all() and np.abs(values).max(initial=0) < 2**53
        return pa.array(values.astype(np.int64) if is_integer else values)
    if not _is_column(column):
        return pa.repeat(None if isinstance(column, float) and not np.isfinite(column) else column, row_count)
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        return pa.array(column, pa.float64(), mask=~np.isfinite(column))
    return pa.array(column, from_pandas=True)


def _collect_blocking_findings(
    fits: Sequence[FittedModel], species_names: Sequence[str] | None
) -> Iterable[CheckFinding]:
    """Yield the fits' blocking findings, except those of unpooled species that were not requested."""
    for fitted_model in fits:
        is_unpooled = fitted_model.fit.result.by_species is not None
        for finding in fitted_model.fit.result.verdict.findings:
            if finding.blocking and not (
                is_unpooled and species_names and finding.species not in species_names
            ):
                message = f"Fit {fitted_model.id} is not usable. {finding.message}"
                yield CheckFinding("fit_not_usable", message, finding.advice, finding.species)
