"""Data stored by each earlier release opens whole. `record_fixture.py` wrote the archives."""

import json
import zipfile
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import pytest
import sqlalchemy as sa

import occupancy_models
from occupancy_client import UnusableWarning
from occupancy_core.database.connection import Database
from occupancy_core.database.migrator import upgrade_schema
from occupancy_core.settings import Settings
from tests.support.deployments import start_deployment
from tests.support.servers import PostgresServer

ARCHIVES = sorted(Path(__file__).parent.glob("schema_*.zip"))


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.stem)
def archive(request):
    with zipfile.ZipFile(request.param) as opened_archive:
        yield opened_archive


@pytest.fixture(scope="module")
def expected(archive):
    return json.loads(archive.read("expected.json"))


def copy_database(source_url, target_url):
    """Create the source's schema revision in the target, and copy every row."""
    source, target = (Database(Settings(database_url=url)) for url in (source_url, target_url))
    with source.engine.connect() as reader:
        upgrade_schema(target, reader.scalar(sa.text("SELECT version_num FROM alembic_version")))
        source_schema, target_schema = sa.MetaData(), sa.MetaData()
        source_schema.reflect(reader)
        target_schema.reflect(target.engine)
        with target.engine.begin() as writer:
            for table in target_schema.sorted_tables:
                writer.execute(table.delete())
                for row in reader.execute(source_schema.tables[table.name].select()):
                    writer.execute(
                        table.insert().values(
                            {name: value for name, value in row._asdict().items() if value is not None}
                        )
                    )
    source.engine.dispose()
    target.engine.dispose()


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def upgraded_client(request, archive, tmp_path_factory, fast_startup_settings):
    url = f"sqlite:///{archive.extract('occupancy.db', tmp_path_factory.mktemp('released'))}"
    with ExitStack() as exit_stack:
        if request.param == "postgres":
            sqlite_url, url = url, exit_stack.enter_context(PostgresServer()).create_database()
            copy_database(sqlite_url, url)
        database = Database(Settings(database_url=url))
        upgrade_schema(database)
        database.engine.dispose()
        yield exit_stack.enter_context(
            start_deployment("embedded", database_url=url, **fast_startup_settings)
        ).client


def assert_contains(actual, expected):
    """A later release may add JSON fields, but must keep every released value."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(actual[key], value)
    elif isinstance(expected, list):
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_contains(actual_item, expected_item)
    else:
        assert actual == expected


def test_stored_resources_are_served_unchanged(upgraded_client, expected):
    for path, expected_text in expected["responses"].items():
        response = upgraded_client.get(path).raise_for_status()
        if response.headers["content-type"] == "application/json":
            assert_contains(response.json(), json.loads(expected_text))
        else:
            assert response.text == expected_text, path


def test_stored_fits_reproduce_their_predictions(upgraded_client, expected):
    jobs = [json.loads(text) for text in expected["responses"].values() if text.startswith("{")]
    predictions = [job for job in jobs if job.get("kind") == "predictions"]
    assert len(predictions) == len(expected["fits"])
    for fit_id, released_job in zip(expected["fits"].values(), predictions, strict=True):
        job = upgraded_client.run_analysis(
            f"/v1/fits/{fit_id}/predictions", predictor="occupancy", rows=expected["prediction_rows"]
        )
        assert job["result"]["rows"] == [pytest.approx(row) for row in released_job["result"]["rows"]]


@pytest.mark.slow
def test_stored_schedule_refits_from_its_warm_start(upgraded_client, expected):
    run = upgraded_client.trigger_run({"id": expected["schedule"]}, force=True)
    assert run["status"] == "published"
    assert upgraded_client.get_job({"id": run["fit"]})["result"]["diagnostics"]["inherited_tuning"]


def test_saved_fit_loads_and_predicts(archive, expected, tmp_path):
    fit = occupancy_models.load(archive.extract("community.fit", tmp_path))
    assert_contains(fit.result, expected["saved_fit"]["result"])
    # The fixture has too few draws to converge.
    with pytest.warns(UnusableWarning):
        prediction = fit.predict(pd.DataFrame(expected["prediction_rows"]))
    assert prediction["estimate"].tolist() == pytest.approx(expected["saved_fit"]["prediction"])
