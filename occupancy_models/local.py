"""In-process datasets and fits, with the same interface as the HTTP client's."""

import secrets
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from occupancy_interface.atomic_write import FilePath, write_atomically
from occupancy_interface.base import AnalysisCall, Answer, Dataset, DrawFormat, Fit, Json, call_analysis
from occupancy_interface.progress import ProgressCallback
from occupancy_interface.table_conversion import TableLike, build_upload
from occupancy_models.analyses.base import AnalysisInputs, AnalysisRequest
from occupancy_models.analyses.registry import SINGLE_FIT_ANALYSES, STANDALONE_ANALYSES
from occupancy_models.analyses.simulation import SimulationRequest
from occupancy_models.data.layout import Layout
from occupancy_models.data.loader import read_survey
from occupancy_models.data.survey import Survey
from occupancy_models.design.model import PreparedModel, SeparateModels
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors
from occupancy_models.pipeline.analysis import parse_analysis_request, run_analysis
from occupancy_models.pipeline.planning import FitPlan, plan_fit
from occupancy_models.reports.request import REPORT_FILENAME, ReportRequest
from occupancy_models.results.exports import DRAW_FORMATS, export_parameters_csv, select_fit_for_export
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.serialisation import ArchiveFormat
from occupancy_models.settings import LibrarySettings
from occupancy_models.spec.request import FitRequest
from occupancy_models.validation import validate_model

__all__ = ["InputError", "LocalDataset", "LocalFit", "analyse", "load", "read"]

STUDY_FORMAT = ArchiveFormat("occupancy-study", version=1, is_compressed=False)


def read(
    *,
    layout: Mapping[str, Any] | None = None,
    visit_covariates: Mapping[str, TableLike] | None = None,
    **tables: TableLike | None,
) -> LocalDataset:
    """Read and validate `tables`, keyed by role. Each is a data frame, a matrix or a file path."""
    files, layout = build_upload(tables, visit_covariates, layout)
    return LocalDataset(
        read_survey(files, validate_model(Layout, layout, "layout"), LibrarySettings().limits)
    )


def load(path: FilePath) -> LocalFit:
    """Load a fit and its dataset from a file written by `LocalFit.save`."""
    try:
        manifest, arrays = STUDY_FORMAT.read_archive(Path(path).expanduser().read_bytes())
    except ValueError, KeyError, EOFError, BadZipFile:
        raise InputError(
            ErrorDetail(value=str(path), message="The file is truncated, or was not written by Fit.save.")
        ) from None
    dataset = LocalDataset(Survey.from_bytes(arrays["survey"].tobytes()))
    return LocalFit(dataset, StoredFit.from_bytes(arrays["fit"].tobytes()), manifest["id"])


def analyse(kind: str, /, *, progress: bool | ProgressCallback | None = None, **request: Any) -> Answer:
    """Run `comparisons`, `designs` or `simulations`. `request` accepts a fit or a dataset for an id."""
    return call_analysis(partial(_run_local_analysis, STANDALONE_ANALYSES, None), kind, request, progress)


class LocalDataset(Dataset):
    def __init__(self, survey: Survey) -> None:
        super().__init__(secrets.token_hex(16), survey.build_summary().model_dump(mode="json"))
        self.survey = survey

    def _fit_model(self, request: Json, report_progress: ProgressCallback) -> LocalFit:
        plan = plan_fit(self.survey, validate_model(FitRequest, request), LibrarySettings().limits)
        report_progress("starting", 0)
        return LocalFit(self, _run_fit(plan, report_progress), secrets.token_hex(16))


class LocalFit(Fit):
    def __init__(self, dataset: LocalDataset, stored_fit: StoredFit, fit_id: str) -> None:
        super().__init__(fit_id, stored_fit.result.model_dump(mode="json"))
        self.dataset, self._stored_fit = dataset, stored_fit
        self.fitted_model = FittedModel(fit_id, stored_fit, dataset.survey, LibrarySettings().limits)

    def save(self, path: FilePath) -> None:
        """Write the fit and its dataset to `path`, for `occupancy_models.load`."""
        contents = {"survey": self.dataset.survey.to_bytes(), "fit": self._stored_fit.to_bytes()}
        arrays = {name: np.frombuffer(content, np.uint8) for name, content in contents.items()}
        write_atomically(path, STUDY_FORMAT.write_archive({"id": self.id}, arrays))

    def _run_analysis(self, call: AnalysisCall, report_progress: ProgressCallback) -> Answer:
        return _run_local_analysis(SINGLE_FIT_ANALYSES, self, call, report_progress)

    def _export_draws(self, draw_format: DrawFormat, species: str | None) -> bytes:
        return DRAW_FORMATS[draw_format].serialise_draws(select_fit_for_export(self._stored_fit, species))

    def _export_parameters_csv(self) -> bytes:
        return export_parameters_csv(self._stored_fit.result)

    def _render_report(self, report_progress: ProgressCallback) -> bytes:
        inputs = AnalysisInputs([self.fitted_model], limits=self.fitted_model.limits)
        _, output = run_analysis(ReportRequest(), inputs, _refit_model, report_progress)
        return output.files[REPORT_FILENAME]


def _run_local_analysis(
    request_types: tuple[type[AnalysisRequest], ...],
    fit: LocalFit | None,
    call: AnalysisCall,
    report_progress: ProgressCallback,
) -> Answer:
    request = parse_analysis_request(call.kind, call.request, request_types)
    objects_by_id = {
        referenced.id: referenced
        for referenced in (fit, *call.referenced_objects)
        if isinstance(referenced, LocalFit | LocalDataset)
    }
    fit_ids = list(dict.fromkeys([*([fit.id] if fit else []), *request.fit_ids]))
    dataset_ids = [request.dataset] if isinstance(request, SimulationRequest) and request.dataset else []
    raise_if_errors(
        ErrorDetail(value=object_id, message=f"The value is not a {noun} created by occupancy_models.")
        for noun, object_type, ids in (("fit", LocalFit, fit_ids), ("dataset", LocalDataset, dataset_ids))
        for object_id in ids
        if not isinstance(objects_by_id.get(object_id), object_type)
    )
    inputs = AnalysisInputs(
        [
            referenced.fitted_model
            for referenced in map(objects_by_id.get, fit_ids)
            if isinstance(referenced, LocalFit)
        ],
        call.rows_file,
        next(
            (
                referenced.survey
                for referenced in map(objects_by_id.get, dataset_ids)
                if isinstance(referenced, LocalDataset)
            ),
            None,
        ),
        LibrarySettings().limits,
    )
    result, output = run_analysis(request, inputs, _refit_model, report_progress)
    return Answer(
        result.model_dump(mode="json"),
        {name: table.to_pandas() for name, table in output.tables.items()},
        None if output.survey is None else LocalDataset(output.survey),
    )


def _run_fit(plan: FitPlan, report_progress: ProgressCallback | None = None) -> StoredFit:
    # These imports are deferred, so that invalid input is rejected before JAX is loaded.
    from occupancy_models.inference.compilation_cache import enable_disk_cache, has_disk_cache
    from occupancy_models.pipeline.fitting import run_fit

    if not has_disk_cache():
        enable_disk_cache(LibrarySettings().cache_dir)
    return run_fit(plan, report_progress)


def _refit_model(model: PreparedModel | SeparateModels) -> StoredFit:
    return _run_fit(FitPlan(model))
