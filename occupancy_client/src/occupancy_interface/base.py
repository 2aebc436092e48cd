"""Base classes for datasets, fits and analysis results, shared by the HTTP client and the local library."""

import io
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from occupancy_interface.atomic_write import FilePath, write_atomically
from occupancy_interface.formatting import format_dataset, format_fit, format_verdict
from occupancy_interface.progress import ProgressCallback, track_progress
from occupancy_interface.table_conversion import TableLike, build_upload, convert_to_json, get_table_index
from occupancy_interface.warnings import FindingWarning, UnusableWarning

if TYPE_CHECKING:
    import xarray

Json = dict[str, Any]
DrawFormat = Literal["netcdf", "parquet", "csv"]
DRAW_FORMAT_BY_SUFFIX: dict[str, DrawFormat] = {".nc": "netcdf", ".parquet": "parquet", ".csv": "csv"}
STATISTIC_COLUMNS = (
    "estimate",
    "sd",
    "lower",
    "upper",
    "median",
    "rhat",
    "ess_bulk",
    "ess_tail",
    "mcse",
    "z",
    "p_value",
)


@dataclass(frozen=True)
class Finding:
    """The outcome of a diagnostic check, with advice."""

    code: str
    species: str | None
    blocking: bool  # whether it makes the estimates unusable
    message: str
    advice: str

    @classmethod
    def from_verdict(cls, verdict: Mapping[str, Any]) -> list[Finding]:
        return [cls(*(finding[name] for name in cls.__annotations__)) for finding in verdict["findings"]]


@dataclass(frozen=True)
class AnalysisCall:
    """An analysis request, converted to JSON."""

    kind: str
    request: Json
    referenced_objects: Sequence[Fit | Dataset]  # the fits and datasets whose ids are in the request
    rows_file: bytes = b""  # the table of covariates for predictions


@dataclass(frozen=True, repr=False)
class Answer:
    """The result of an analysis."""

    result: Json  # as returned by the HTTP API
    tables: dict[str, pd.DataFrame]  # complete, never truncated
    dataset: Dataset | None = None  # the output of a simulation

    @property
    def rows(self) -> pd.DataFrame:
        return self.tables["rows"]

    @property
    def usable(self) -> bool:
        return bool(self.result["usable"])

    @property
    def findings(self) -> list[Finding]:
        return Finding.from_verdict(self.result)

    def __repr__(self) -> str:
        lines = [repr(self.rows)]
        if other_table_names := [name for name in self.tables if name != "rows"]:
            lines.append(f"Other tables: {', '.join(other_table_names)}.")
        if self.findings:
            lines.append(format_verdict(self.result))
        return "\n".join(lines)


class Dataset(ABC):
    """A validated survey, stored by the service or held in this process."""

    def __init__(self, dataset_id: str, summary: Json) -> None:
        self.id, self.summary = dataset_id, summary
        self.counts: dict[str, int] = summary["counts"]
        self.species: list[str] = summary["species"]
        self.notes: list[str] = summary["notes"]

    @property
    def covariates(self) -> pd.DataFrame:
        return pd.DataFrame(self.summary["covariates"])

    def fit(
        self,
        formulas: Mapping[str, str] | None = None,
        *,
        progress: bool | ProgressCallback | None = None,
        **options: Any,
    ) -> Fit:
        """Fit a model. `options` are fields of the model or the request, such as `family` and `method`."""
        with track_progress(progress) as report_progress:
            fit = self._fit_model(build_fit_request(formulas, options), report_progress)
        warn_if_unusable(fit.result["verdict"])
        return fit

    def __repr__(self) -> str:
        return format_dataset(self.summary)

    @abstractmethod
    def _fit_model(self, request: Json, report_progress: ProgressCallback) -> Fit: ...


class Fit(ABC):
    """A fitted model. `result` is its result as returned by the HTTP API."""

    def __init__(self, fit_id: str, result: Json) -> None:
        self.id, self.result = fit_id, result

    @property
    def usable(self) -> bool:
        return bool(self.result["verdict"]["usable"])

    @property
    def findings(self) -> list[Finding]:
        return Finding.from_verdict(self.result["verdict"])

    @property
    def has_draws(self) -> bool:
        return bool(self.result["provenance"]["method"]["name"] == "nuts")

    @property
    def parameters(self) -> pd.DataFrame:
        """Parameter summaries on the link scale, indexed by name."""
        return (
            pd.DataFrame(self.result["parameters"])
            .set_index("name")
            .astype(dict.fromkeys(STATISTIC_COLUMNS, float))
        )

    def predict(
        self,
        rows: TableLike | None = None,
        predictor: str | None = None,
        *,
        progress: bool | ProgressCallback | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Predict at `rows` of covariates in their original units, keeping the index of `rows` if any."""
        files, layout = build_upload({"rows": rows}, None, options.pop("layout", None))
        request = {"predictor": predictor, "layout": layout} | options
        analysis = call_analysis(self._run_analysis, "predictions", request, progress, files.get("rows", b""))
        # A data frame cannot carry findings, so they are issued as warnings.
        for finding in analysis.findings:
            if not finding.blocking and finding.code not in ("extrapolated", "truncated"):
                warnings.warn(f"{finding.message} {finding.advice}", FindingWarning, stacklevel=2)
        if (index := get_table_index(rows)) is None:
            return analysis.rows
        return analysis.rows.set_axis(index[analysis.rows["row"].to_numpy() - 1])

    def analyse(
        self, kind: str, /, *, progress: bool | ProgressCallback | None = None, **request: Any
    ) -> Answer:
        """Run `curves`, `odds_ratios`, `states`, `checks` or `scores` with the fields in `request`."""
        return call_analysis(self._run_analysis, kind, request, progress)

    def draws(self, species: str | None = None) -> xarray.DataTree:
        """Return the draws for ArviZ. Without pooling, `species` selects all draws of one species."""
        import xarray

        with xarray.open_datatree(
            io.BytesIO(self._get_draw_bytes("netcdf", species)), engine="h5netcdf"
        ) as tree:
            return tree.load()

    def write_draws(self, path: FilePath, species: str | None = None) -> Path:
        if (draw_format := DRAW_FORMAT_BY_SUFFIX.get(Path(path).suffix.lower())) is None:
            raise ValueError(f"path={path} must end in one of {', '.join(DRAW_FORMAT_BY_SUFFIX)}.")
        return write_atomically(path, self._get_draw_bytes(draw_format, species))

    def write_parameters(self, path: FilePath) -> Path:
        """Write the parameter table as CSV, escaped against spreadsheet formula injection."""
        return write_atomically(path, self._export_parameters_csv())

    def write_report(self, path: FilePath, *, progress: bool | ProgressCallback | None = None) -> Path:
        """Write the report as a self-contained HTML page."""
        with track_progress(progress) as report_progress:
            return write_atomically(path, self._render_report(report_progress))

    def __repr__(self) -> str:
        return format_fit(self.result)

    def _get_draw_bytes(self, draw_format: DrawFormat, species: str | None) -> bytes:
        if not self.has_draws:
            raise ValueError(
                "A maximum likelihood fit has no draws. Refit with method='nuts' to obtain them."
            )
        return self._export_draws(draw_format, species)

    @abstractmethod
    def _run_analysis(self, call: AnalysisCall, report_progress: ProgressCallback) -> Answer: ...

    @abstractmethod
    def _export_draws(self, draw_format: DrawFormat, species: str | None) -> bytes: ...

    @abstractmethod
    def _export_parameters_csv(self) -> bytes: ...

    @abstractmethod
    def _render_report(self, report_progress: ProgressCallback) -> bytes: ...


def build_fit_request(formulas: Mapping[str, str] | None, options: Mapping[str, Any]) -> Json:
    """Build a fit request. Options that are not fields of the request or its method go in its `model`."""
    model: Json = convert_to_json({**options, **({"formulas": formulas} if formulas else {})})
    request_fields = ("where", "missing", "method", "interval", "time_limit", "model")
    request = {name: model.pop(name) for name in request_fields if name in model}
    if isinstance(request.get("method"), str):
        request["method"] = {"name": request["method"]}
    if method_options := {name: model.pop(name) for name in ("chains", "draws", "seed") if name in model}:
        request["method"] = request.get("method", {}) | method_options
    return request | {"model": request.get("model", {}) | model}


def call_analysis(
    run_analysis: Callable[[AnalysisCall, ProgressCallback], Answer],
    kind: str,
    request: Mapping[str, Any],
    progress: bool | ProgressCallback | None,
    rows_file: bytes = b"",
) -> Answer:
    """Convert `request` to JSON, pass it to `run_analysis`, and warn if the result is not usable."""
    referenced_objects: list[Fit | Dataset] = []
    with track_progress(progress) as report_progress:
        analysis = run_analysis(
            AnalysisCall(kind, convert_to_json(request, referenced_objects), referenced_objects, rows_file),
            report_progress,
        )
    warn_if_unusable(analysis.result, stack_level=4)
    return analysis


def warn_if_unusable(verdict: Mapping[str, Any], stack_level: int = 3) -> None:
    """Issue an UnusableWarning for blocking findings. `stack_level` must point at the user's call."""
    if not verdict["usable"]:
        blocking_findings = [finding for finding in verdict["findings"] if finding["blocking"]]
        warnings.warn(
            format_verdict({"usable": False, "findings": blocking_findings}),
            UnusableWarning,
            stacklevel=stack_level,
        )
