import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.migrator import require_current_schema, upgrade_schema
from occupancy_core.database.tables import metadata
from occupancy_core.datasets.repository import delete_dataset_record, get_latest_dataset_version, load_survey
from occupancy_core.errors import ConfigurationError, ConflictError
from occupancy_core.jobs.leases import claim_job
from occupancy_core.jobs.repository import JobKind, delete_job, get_job
from tests.support.surveys import read_test_survey


def test_migrations_match_declared_tables(empty_database):
    with pytest.raises(ConfigurationError, match="occupancy migrate"):
        require_current_schema(empty_database)
    for _ in range(2):
        upgrade_schema(empty_database)
    require_current_schema(empty_database)
    with empty_database.open_connection() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        constraint_names = {check["name"] for check in sa.inspect(connection).get_check_constraints("jobs")}
    assert constraint_names == {
        constraint.name
        for constraint in metadata.tables["jobs"].constraints
        if isinstance(constraint, sa.CheckConstraint)
    }


def test_migrator_rejects_newer_schema(database):
    with database.begin_transaction() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    for action in (upgrade_schema, require_current_schema):
        with pytest.raises(ConfigurationError, match="newer release"):
            action(database)


def test_upgrade_preserves_existing_rows(empty_database):
    database, survey = empty_database, read_test_survey(histories=[[1, 0]])
    upgrade_schema(database, "0001")
    old_metadata = sa.MetaData()
    old_metadata.reflect(database.engine)
    dataset_id, fit_id, analysis_id = (digit * 32 for digit in "123")
    job_columns = {
        "created_at": 1,
        "time_limit": 60,
        "attempt": 0,
        "max_attempts": 3,
        "progress": 0,
        "request": {},
    }
    rows = [
        (
            "datasets",
            {"id": dataset_id, "created_at": 1, "summary": survey.build_summary().model_dump(mode="json")},
        ),
        ("dataset_chunks", {"owner_id": dataset_id, "position": 0, "content": survey.to_bytes()}),
        (
            "jobs",
            job_columns
            | {
                "id": fit_id,
                "kind": "fit",
                "dataset_id": dataset_id,
                "fits": [],
                "status": "succeeded",
                "result": {"verdict": {"usable": False}},
            },
        ),
        ("job_chunks", {"owner_id": fit_id, "position": 0, "content": b"draws"}),
        (
            "jobs",
            job_columns
            | {
                "id": analysis_id,
                "kind": "analysis",
                "analysis": "report",
                "fits": [fit_id],
                "status": "queued",
            },
        ),
        ("job_fits", {"job_id": analysis_id, "fit_id": fit_id}),
        ("upload_chunks", {"owner_id": analysis_id, "position": 0, "content": b"rows"}),
    ]
    with database.begin_transaction() as connection:
        for table, values in rows:
            connection.execute(old_metadata.tables[table].insert().values(values))

    upgrade_schema(database)
    project = ProjectScope(database, "default")
    assert (
        load_survey(project, get_latest_dataset_version(project, dataset_id).id).fingerprint
        == survey.fingerprint
    )
    assert [
        get_job(project, *job_key).usable for job_key in (("fit", fit_id), ("analysis", analysis_id))
    ] == [
        False,
        None,
    ]
    assert claim_job(database, 60).load_inputs().attachments == {
        dataset_id: survey.to_bytes(),
        fit_id: b"draws",
        "table": b"rows",
    }
    with pytest.raises(ConflictError):
        delete_dataset_record(project, dataset_id)
    delete_job(project, JobKind.FIT, fit_id)
    with database.open_connection() as connection:
        assert [
            connection.execute(old_metadata.tables[table].select()).all()
            for table in ("job_fits", "job_chunks")
        ] == [
            [],
            [],
        ]
