"""The phases of a schedule run: read the data, fit, analyse, and publish if the fit is usable."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database import tables
from occupancy_core.database.queries import build_resource_columns, generate_id, get_resource_row
from occupancy_core.database.tables import JobStatus
from occupancy_core.datasets.repository import get_latest_dataset_version, insert_dataset, load_survey
from occupancy_core.datasets.snapshots import take_snapshot
from occupancy_core.datasets.sources import DataSourceRegistry
from occupancy_core.errors import DataSourceError, NotFoundError, SubprocessCrashError
from occupancy_core.jobs.payloads import FitPayload
from occupancy_core.jobs.repository import (
    MAX_ATTEMPTS,
    JobKind,
    JobRecord,
    JobSubmission,
    get_job,
    get_succeeded_job,
)
from occupancy_core.jobs.submission import build_analysis_payload, build_fit_submission
from occupancy_core.schedules.definition import ScheduleDefinition, compute_run_digest
from occupancy_core.schedules.run_leases import RunLease
from occupancy_core.schedules.runs import RunChanges, RunOptions, RunStatus, get_run_record
from occupancy_core.settings import Settings
from occupancy_models.data.survey import Survey, SurveySummary
from occupancy_models.data.versioning.diff import diff_surveys, find_reencoded_covariates
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.matrices.model_matrix import POOLED_KEY, FitTransformState, select_transform_state
from occupancy_models.pipeline.planning import plan_fit
from occupancy_models.results.estimate_changes import compute_estimate_changes
from occupancy_models.results.schema import FitResult
from occupancy_models.spec.formula import parse_formula

MAX_REPORTED_CAUSES = 3
RELEARN_ADVICE = 'If the data are correct, start a run with "relearn": true.'

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RunExecutor:
    """Executes the current phase of a leased run."""

    lease: RunLease
    settings: Settings
    sources: DataSourceRegistry

    def execute_phase(self) -> None:
        run = self.lease.run
        if run.lapses >= MAX_ATTEMPTS:
            return self._fail_run(
                f"The run was interrupted on every attempt at phase {run.phase}. See the log for the cause."
            )
        try:
            handlers = {
                "reading": self._read_data,
                "fitting": self._queue_analyses,
                "analysing": self._publish_run,
            }
            return handlers[run.phase]()
        except InputError as error:
            return self._fail_run(f"The data were rejected. {_format_causes(list(map(str, error.faults)))}")
        except DataSourceError as error:
            # Let the lease expire so that the phase is retried: the database may only be restarting.
            return (
                None
                if error.is_transient and run.lapses + 1 < MAX_ATTEMPTS
                else self._fail_run(error.message)
            )
        except SubprocessCrashError as error:
            return None if run.lapses + 1 < MAX_ATTEMPTS else self._fail_run(str(error))
        except (NotFoundError, ValidationError) as error:
            return self._fail_run(str(error))

    @property
    def _project(self) -> ProjectScope:
        return self.lease.project

    @cached_property
    def _definition(self) -> ScheduleDefinition:
        return ScheduleDefinition.model_validate(self.lease.run.definition)

    @cached_property
    def _options(self) -> RunOptions:
        return RunOptions(**self.lease.run.options)

    @cached_property
    def _schedule(self) -> sa.Row[Any]:
        return get_resource_row(self._project, tables.schedules, self.lease.run.schedule_id, "schedule")

    @cached_property
    def _published_run(self) -> dict[str, Any] | None:
        run_id = self._schedule.published_run
        return get_run_record(self._project, self._schedule.id, run_id) if run_id else None

    @property
    def _transform_state(self) -> FitTransformState:
        transform_state: FitTransformState = {} if self._options.relearn else self._schedule.scalings
        return transform_state

    @property
    def _time_limit(self) -> float:
        return self._definition.time_limit or self.settings.job_seconds

    def _read_data(self) -> None:
        """Take the snapshot or latest dataset version, and queue its fit unless the run can be skipped."""
        definition, project, snapshot = self._definition, self._project, None
        if definition.source is None:
            latest_version = get_latest_dataset_version(project, definition.dataset or "")
            summary: SurveySummary = latest_version
            dataset_id = latest_version.id
        else:
            source = self.sources.get_source(project.name, definition.source)
            snapshot = take_snapshot(definition.source, source, self.settings.limits)
            summary, dataset_id = SurveySummary.model_validate(snapshot.summary), generate_id()
        digest = compute_run_digest(self.lease.run.definition, summary.fingerprint)
        if not (self._options.force or self._options.relearn) and self._skip_if_unchanged(digest):
            return

        changes = None
        if self._published_run:
            survey = (
                Survey.from_bytes(snapshot.survey_bytes) if snapshot else load_survey(project, dataset_id)
            )
            published_survey = load_survey(project, self._published_run["dataset_id"])
            changes = RunChanges(
                since=self._published_run["id"], data=diff_surveys(published_survey, survey)
            ).model_dump(mode="json")
            self._require_same_encoding(published_survey, survey)

        def store_snapshot(connection: sa.Connection) -> None:
            if snapshot:
                snapshot_columns = {
                    "id": dataset_id,
                    "source": definition.source,
                    "schedule_id": self._schedule.id,
                }
                insert_dataset(connection, build_resource_columns(project) | snapshot_columns, snapshot)

        payload = self._build_fit_payload(dataset_id, summary.species)
        submission = build_fit_submission(payload, summary.counts, self._time_limit, self.settings)
        fit_id = generate_id()
        run_values = {"digest": digest, "dataset_id": dataset_id, "fit_id": fit_id, "changes": changes}
        self.lease.advance_phase("fitting", {fit_id: (submission, None)}, store_snapshot, **run_values)

    def _build_fit_payload(self, dataset_id: str, survey_species: Sequence[str]) -> FitPayload:
        # Stored job requests always list their species, whether scheduled or submitted directly.
        species = list(self._definition.model.species or survey_species)
        model = self._definition.model.model_copy(update={"species": species})
        # Species names in the model are case-insensitive.
        requested_species = {name.casefold() for name in species}
        state_keys = (
            [POOLED_KEY]
            if model.pooling == "partial"
            else [name for name in survey_species if name.casefold() in requested_species]
        )
        previous_run = None if self._options.relearn else self._published_run
        return FitPayload(
            dataset_id=dataset_id,
            request=self._definition.model_copy(update={"model": model}),
            transform_state=select_transform_state(state_keys, self._transform_state),
            previous_fit_id=previous_run["fit_id"] if previous_run else None,
        )

    def _require_same_encoding(self, previous_survey: Survey, current_survey: Survey) -> None:
        formulas = map(parse_formula, self._definition.model.formulas.values())
        used_names = {
            current_survey.resolve_name(name) for formula in formulas for name in formula.variable_names
        }
        raise_if_errors(
            ErrorDetail(
                column=name,
                message="The values now span New Year or midnight, "
                "which changes the numeric encoding of the earlier values.",
                advice=f"For dates, set layout.season_start. {RELEARN_ADVICE}",
            )
            for name in find_reencoded_covariates(previous_survey, current_survey)
            if name in used_names and not self._options.relearn
        )

    def _skip_if_unchanged(self, digest: str) -> bool:
        """Skip the run, and return True, if an earlier run with the same `digest` determines its outcome."""
        message_prefix = "The data and model are identical to those of run"
        if (
            (published_run := self._published_run)
            and published_run["digest"] == digest
            and not self._has_retryable_analyses(published_run)
        ):
            self._complete_run(
                RunStatus.SKIPPED,
                f"{message_prefix} {published_run['id']}, which stays published.",
                {"stale_reason": None},
            )
            return True
        table = tables.runs
        query = table.select().where(
            table.c.schedule_id == self._schedule.id,
            table.c.digest == digest,
            table.c.status == RunStatus.UNUSABLE,
        )
        with self._project.database.open_connection() as connection:
            unusable_run = connection.execute(query.order_by(table.c.id.desc())).first()
        if unusable_run:
            self._complete_run(
                RunStatus.SKIPPED,
                f"{message_prefix} {unusable_run.id}. {unusable_run.message}",
                {"stale_reason": unusable_run.message},
            )
        return unusable_run is not None

    def _has_retryable_analyses(self, run: dict[str, Any]) -> bool:
        unsuccessful_jobs = self._find_unsuccessful_analyses(run["analyses"]).values()
        return any(job.error is None or job.error.code != "bad_input" for job in unsuccessful_jobs)

    def _find_unsuccessful_analyses(self, analyses: dict[str, str]) -> dict[str, JobRecord]:
        jobs_by_name = {
            name: get_job(self._project, JobKind.ANALYSIS, job_id) for name, job_id in analyses.items()
        }
        return {name: job for name, job in jobs_by_name.items() if job.status != JobStatus.SUCCEEDED}

    def _queue_analyses(self) -> None:
        """Queue the scheduled analyses if the fit is usable. Otherwise complete the run."""
        job = get_job(self._project, JobKind.FIT, self.lease.run.fit_id)
        if job.status != JobStatus.SUCCEEDED:
            message = f"The fit did not succeed. {_describe_job_failure(job)}"
            is_rejected = job.error is not None and job.error.code == "bad_input"
            return self._fail_run(self._append_relearn_advice(message) if is_rejected else message)
        verdict = FitResult.model_validate(job.result).verdict
        if not verdict.usable:
            causes = [
                f"{finding.species}: {finding.message}" if finding.species else finding.message
                for finding in verdict.findings
                if finding.blocking
            ]
            message = self._append_relearn_advice(f"The fit is not usable. {_format_causes(causes)}")
            return self._complete_run(RunStatus.UNUSABLE, message, {"stale_reason": message})
        analysis_ids, new_jobs = {}, {}
        for name, analysis_request in self._definition.analysis_requests.items():
            payload = build_analysis_payload(analysis_request, job.id)
            analysis_ids[name] = generate_id()
            new_jobs[analysis_ids[name]] = JobSubmission(payload, self._time_limit), payload.compute_digest()
        self.lease.advance_phase("analysing", new_jobs, analyses=analysis_ids)
        return None

    def _append_relearn_advice(self, message: str) -> str:
        """Append RELEARN_ADVICE if the stored transform state is what invalidates the model of a species."""
        if not self._transform_state:
            return message
        survey = load_survey(self._project, self.lease.run.dataset_id)
        payload = self._build_fit_payload(self.lease.run.dataset_id, survey.species)

        def count_valid_models(transform_state: FitTransformState | None) -> int:
            try:
                return len(
                    plan_fit(survey, payload.request, self.settings.limits, transform_state).task_models
                )
            except InputError:
                return 0

        # The transform state has one key for each model. If all models are valid, skip the second build.
        valid_count, model_count = (
            count_valid_models(payload.transform_state),
            len(payload.transform_state or {}),
        )
        is_caused_by_state = valid_count < model_count and valid_count < count_valid_models(None)
        return f"{message} {RELEARN_ADVICE}" if is_caused_by_state else message

    def _publish_run(self) -> None:
        run = self.lease.run
        result, changes = self._load_fit_result(run.fit_id), None
        sentences = ["The first fit is published."]
        if self._published_run:
            changes = RunChanges.model_validate(run.changes)
            changes.estimates = compute_estimate_changes(
                self._load_fit_result(self._published_run["fit_id"]), result
            )
            sentences = ["The fit is published.", *_describe_changes(changes)]
        if self._options.relearn:
            sentences.append("Covariate scaling and factor levels were recomputed.")
        sentences += [
            f"The analysis {name} has no result. {_describe_job_failure(job)}"
            for name, job in self._find_unsuccessful_analyses(run.analyses).items()
        ]
        # Keep the transform state of species that are absent from this fit, in case they reappear.
        transform_state = {state_key: state for state_key, state in result.transform_state.items() if state}
        schedule_values = {
            "published_run": run.id,
            "stale_reason": None,
            "scalings": self._transform_state | transform_state,
        }
        self._complete_run(
            RunStatus.PUBLISHED,
            " ".join(sentences),
            schedule_values,
            changes=changes and changes.model_dump(mode="json"),
        )

    def _load_fit_result(self, fit_id: str) -> FitResult:
        return FitResult.model_validate(get_succeeded_job(self._project, JobKind.FIT, fit_id).result)

    def _fail_run(self, message: str) -> None:
        self._complete_run(RunStatus.FAILED, message, {"stale_reason": message})

    def _complete_run(
        self, status: RunStatus, message: str, schedule_values: dict[str, Any], **values: Any
    ) -> None:
        if self.lease.complete_run(status, message, schedule_values, **values):
            log.info("The run ended: %s", status)


def _describe_job_failure(job: JobRecord) -> str:
    return _format_causes(job.error.message.splitlines()) if job.error else "The job was cancelled."


def _format_causes(causes: list[str]) -> str:
    return " ".join(causes[:MAX_REPORTED_CAUSES]) + (
        " Further causes are omitted." if len(causes) > MAX_REPORTED_CAUSES else ""
    )


def _describe_changes(changes: RunChanges) -> list[str]:
    sentences = [
        f"In {role}, {diff.added.count} rows were added, "
        f"{diff.changed.count} changed and {diff.removed.count} removed."
        + (f" New columns: {format_list(diff.added_columns)}." if diff.added_columns else "")
        for role, diff in changes.data.items()
    ] or ["The data are unchanged."]
    if estimate_changes := changes.estimates:
        sentences.append(
            f"{estimate_changes.moved} of {estimate_changes.compared} estimates "
            "changed by more than Monte Carlo error."
        )
        if estimate_changes.added or estimate_changes.removed:
            sentences.append(
                f"{estimate_changes.added} estimates were added and {estimate_changes.removed} removed."
            )
    return sentences
