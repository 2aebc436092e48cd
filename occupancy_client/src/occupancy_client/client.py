"""HTTP client for the service's datasets, fits and analyses."""

import io
import json
import os
import warnings
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any, Self
from urllib.parse import quote

import pandas as pd
import pyarrow.parquet

from occupancy_client.errors import JobError
from occupancy_client.transport import RetryingTransport
from occupancy_interface.base import (
    AnalysisCall,
    Answer,
    Dataset,
    DrawFormat,
    Fit,
    Json,
    build_fit_request,
    call_analysis,
    warn_if_unusable,
)
from occupancy_interface.progress import ProgressCallback, track_progress
from occupancy_interface.table_conversion import TableLike, build_upload, convert_to_json
from occupancy_interface.warnings import FindingWarning

DEFAULT_URL = "http://localhost:8000"
# A long poll returns as soon as the job finishes, so this only sets the rate of progress updates.
POLL_INTERVAL_SECONDS = 1
PAGE_SIZE = 500
ACTIVE_STATUSES = ("queued", "running")


class Client:
    """Client for the HTTP API. `url` and `key` default to OCCUPANCY_URL and OCCUPANCY_API_KEY.

    A request that fails because of an outage or a rate limit is retried for up to `retry_seconds`.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, retry_seconds: float = 120) -> None:
        url, key = url or os.environ.get("OCCUPANCY_URL"), key or os.environ.get("OCCUPANCY_API_KEY")
        self.transport = RetryingTransport(url or DEFAULT_URL, key, retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.transport.close()

    def upload(
        self,
        *,
        layout: Mapping[str, Any] | None = None,
        visit_covariates: Mapping[str, TableLike] | None = None,
        idempotency_key: str | None = None,
        **tables: TableLike | None,
    ) -> Dataset:
        """Upload `tables`, keyed by role, as a dataset. Each is a data frame, a matrix or a file path."""
        files, layout = build_upload(tables, visit_covariates, layout)
        form_files = files | {"layout": json.dumps(layout).encode()}
        return _RemoteDataset(
            self, self.transport.request_json("POST", "/v1/datasets", idempotency_key, files=form_files)
        )

    def dataset(self, dataset_id: str) -> Dataset:
        return _RemoteDataset(self, self.request("GET", _build_path("datasets", dataset_id)))

    def submit(
        self,
        dataset: Dataset | str,
        formulas: Mapping[str, str] | None = None,
        *,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Job:
        """Submit a fit without waiting for it. `formulas` and `options` are as for `Dataset.fit`."""
        body = {"dataset": convert_to_json(dataset, [])} | build_fit_request(formulas, options)
        return Job(self, self.transport.request_json("POST", "/v1/fits", idempotency_key, json=body))

    def job(self, fit_id: str) -> Job:
        return Job(self, self.request("GET", _build_path("fits", fit_id)))

    def latest(self, schedule_id: str) -> Fit:
        """Return a schedule's last usable fit, with a FindingWarning if it is stale."""
        latest = self.request("GET", _build_path("schedules", schedule_id, "latest"))
        if latest["stale"]:
            warnings.warn(f"The fit is stale. {latest['stale_reason']}", FindingWarning, stacklevel=2)
        return _RemoteFit(self, latest["fit"])

    def analyse(
        self, kind: str, /, *, progress: bool | ProgressCallback | None = None, **request: Any
    ) -> Answer:
        """Run `comparisons`, `designs` or `simulations`. `request` accepts a fit or a dataset for an id."""
        return call_analysis(partial(_run_remote_analysis, self, ()), kind, request, progress)

    def items(
        self, kind: str, /, most: int | None = None, *, status: str | None = None, dataset: str | None = None
    ) -> list[Json]:
        """List up to `most` of `datasets`, `fits`, `analyses` or `schedules`, newest first.

        `status` and `dataset` filter fits and analyses.
        """

        def iterate_items() -> Iterator[Json]:
            query: dict[str, Any] = {"limit": min(most or PAGE_SIZE, PAGE_SIZE)}
            query |= {name: value for name, value in (("status", status), ("dataset", dataset)) if value}
            while True:
                page = self.request("GET", _build_path(kind), **query)
                yield from page["items"]
                if page["next"] is None:
                    return
                query["cursor"] = page["next"]

        return list(islice(iterate_items(), most))

    def request(self, method: str, path: str, body: Any = None, /, **query: Any) -> Any:
        """Send an arbitrary JSON request to the API, with the client's retries and exceptions."""
        return self.transport.request_json(
            method.upper(), path, json=convert_to_json(body, []), params=query or None
        )


class Job:
    """A fit job, which may still be running. `state` is the last job record received from the service."""

    def __init__(self, client: Client, state: Json) -> None:
        self._client, self.state = client, state
        self.id: str = state["id"]

    @property
    def status(self) -> str:
        return str(self.state["status"])

    @property
    def is_finished(self) -> bool:
        return self.status not in ACTIVE_STATUSES

    def wait(self, progress: bool | ProgressCallback | None = None) -> Fit:
        """Return the fit, or raise JobError. Interrupting the wait leaves the job running."""
        with track_progress(progress) as report_progress:
            fit = self._wait_for_fit(report_progress)
        warn_if_unusable(fit.result["verdict"])
        return fit

    def cancel(self) -> None:
        self.state = self._client.request("POST", _build_path("fits", self.id, "cancel"))

    def __repr__(self) -> str:
        return f"<Job {self.id} {self.status}>"

    def _wait_for_fit(self, report_progress: ProgressCallback) -> Fit:
        self.state = _wait_for_job(self._client, "fits", self.state, report_progress)
        return _RemoteFit(self._client, _require_success(self.state))


class _RemoteDataset(Dataset):
    def __init__(self, client: Client, summary: Json) -> None:
        super().__init__(summary["id"], summary)
        self._client = client

    def _fit_model(self, request: Json, report_progress: ProgressCallback) -> Fit:
        return self._client.submit(self, **request)._wait_for_fit(report_progress)


class _RemoteFit(Fit):
    def __init__(self, client: Client, job: Json) -> None:
        super().__init__(job["id"], job["result"])
        self._client = client

    def _run_analysis(self, call: AnalysisCall, report_progress: ProgressCallback) -> Answer:
        return _run_remote_analysis(self._client, ("fits", self.id), call, report_progress)

    def _export_draws(self, draw_format: DrawFormat, species: str | None) -> bytes:
        return _download_bytes(
            self._client, _build_path("fits", self.id, "draws"), format=draw_format, species=species
        )

    def _export_parameters_csv(self) -> bytes:
        return _download_bytes(self._client, _build_path("fits", self.id, "parameters"), format="csv")

    def _render_report(self, report_progress: ProgressCallback) -> bytes:
        path = _build_path("fits", self.id, "report")
        while (
            response := self._client.transport.send_request("GET", path, params={"wait": 0})
        ).status_code == 202:
            _require_success(_wait_for_job(self._client, "analyses", response.json(), report_progress))
        return response.content


def _run_remote_analysis(
    client: Client, parent_segments: tuple[str, ...], call: AnalysisCall, report_progress: ProgressCallback
) -> Answer:
    form_files = {"rows": call.rows_file, "options": json.dumps(call.request).encode()}
    body: Json = {"files": form_files} if call.rows_file else {"json": call.request}
    job = client.transport.request_json(
        "POST", _build_path(*parent_segments, call.kind), params={"wait": POLL_INTERVAL_SECONDS}, **body
    )
    result = _require_success(_wait_for_job(client, "analyses", job, report_progress))["result"]
    tables = {
        name: _read_parquet(
            _download_bytes(client, _build_path("analyses", job["id"], name), format="parquet")
        )
        for name in result["tables"]
    }
    return Answer(result, tables, client.dataset(result["dataset"]) if result.get("dataset") else None)


def _read_parquet(parquet: bytes) -> pd.DataFrame:
    # Arrow's threads release the buffer asynchronously, which aborts an interpreter that exits meanwhile.
    table = pyarrow.parquet.ParquetFile(io.BytesIO(parquet), pre_buffer=False).read(use_threads=False)
    return pd.DataFrame(table.to_pandas())


def _wait_for_job(client: Client, kind: str, job: Json, report_progress: ProgressCallback) -> Json:
    while job["status"] in ACTIVE_STATUSES:
        report_progress(job["phase"] or job["status"], job["progress"])
        job = client.request("GET", _build_path(kind, job["id"]), wait=POLL_INTERVAL_SECONDS)
    return job


def _require_success(job: Json) -> Json:
    if job["status"] == "cancelled":
        raise JobError(f"Job {job['id']} was cancelled.", "cancelled")
    if job["status"] != "succeeded":
        raise JobError(f"Job {job['id']} failed. {job['error']['message']}", job["error"]["code"])
    return job


def _download_bytes(client: Client, path: str, **query: str | None) -> bytes:
    parameters = {name: value for name, value in query.items() if value is not None}
    return client.transport.send_request("GET", path, params=parameters).content


def _build_path(*segments: str) -> str:
    """Join `segments` under /v1, percent-encoding each so that an id cannot alter the path."""
    if not all(segment.strip(".") for segment in segments):
        raise ValueError("An id must not be empty or consist only of dots.")
    return "/v1/" + "/".join(quote(segment, safe="") for segment in segments)
