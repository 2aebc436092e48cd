"""Data sources are read as a consistent snapshot, within limits, and without write access."""

import pytest
import sqlalchemy as sa

from occupancy_core.datasets import snapshots
from occupancy_core.datasets.snapshots import read_source_tables, take_snapshot
from occupancy_core.datasets.sources import DataSource, DataSourceRegistry
from occupancy_core.errors import ConfigurationError, DataSourceError
from occupancy_models.limits import Limits
from tests.support.surveys import capture_input_error, read_test_survey

VISITS_QUERY = "SELECT site, day AS date, wind, y FROM visits WHERE site NOT LIKE '%:x' ORDER BY site, day;"


@pytest.fixture
def source_database(empty_database):
    with empty_database.begin_transaction() as connection:
        connection.exec_driver_sql("CREATE TABLE visits (site text, day date, wind numeric(5, 2), y boolean)")
        connection.exec_driver_sql(
            "INSERT INTO visits VALUES ('007', '2024-03-04', 1.50, true), ('007', '2024-03-05', NULL, false)"
        )
    return empty_database


def build_data_source(database, timeout_seconds=60, **queries):
    url = database.engine.url.render_as_string(hide_password=False)
    return DataSource(
        url=url,
        seconds=timeout_seconds,
        queries={"visits": VISITS_QUERY} | queries,
        layout={"responses": "y"},
    )


def count_visits(database):
    with database.open_connection() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM visits").scalar()


def test_snapshot_matches_equivalent_csv(source_database):
    expected = read_test_survey({"responses": "y"}, visits="site,date,wind,y\n007,64,1.5,1\n007,65,,0\n")
    assert (
        take_snapshot("frogs", build_data_source(source_database), Limits()).summary["fingerprint"]
        == expected.fingerprint
    )


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM visits RETURNING site",
        "SELECT 1; COMMIT; DELETE FROM visits; SELECT 1",
        "WITH gone AS (DELETE FROM visits RETURNING site) SELECT * FROM gone",
        "SELECT set_config('transaction_read_only', 'off', true)",
        "COMMIT",
        "ATTACH '{directory}/other.db' AS other",
        "VACUUM INTO '{directory}/other.db'",
    ],
)
def test_source_query_cannot_write(source_database, tmp_path, query):
    with pytest.raises(DataSourceError, match="query for sites failed") as exception_info:
        read_source_tables(
            build_data_source(source_database, sites=query.format(directory=tmp_path)), Limits()
        )
    assert (count_visits(source_database), (tmp_path / "other.db").exists()) == (2, False)
    assert "visits" not in exception_info.value.message


def test_source_tables_come_from_one_snapshot(source_database):
    def delete_visits_between_queries(connection, cursor, statement, *_):
        if "AS later" in statement:
            with source_database.begin_transaction() as other_connection:
                other_connection.exec_driver_sql("DELETE FROM visits")

    sa.event.listen(sa.Engine, "before_cursor_execute", delete_visits_between_queries)
    try:
        tables = read_source_tables(
            build_data_source(source_database, sites="SELECT site, 1 AS later FROM visits"), Limits()
        )
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", delete_visits_between_queries)
    assert (len(tables["sites"]), count_visits(source_database)) == (2, 0)


INFINITE_QUERY = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def test_snapshot_enforces_row_limit_and_timeout(source_database, monkeypatch):
    error_detail = capture_input_error(
        read_source_tables,
        build_data_source(source_database, sites=INFINITE_QUERY.format("i")),
        Limits(max_rows=100),
    )
    assert "OCCUPANCY_MAX_ROWS" in error_detail.advice
    monkeypatch.setattr(snapshots, "STARTUP_ALLOWANCE_SECONDS", 3)
    with pytest.raises(DataSourceError):
        take_snapshot(
            "frogs",
            build_data_source(source_database, timeout_seconds=0.2, sites=INFINITE_QUERY.format("max(i)")),
            Limits(),
        )


def test_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(DataSourceError, match="cannot be reached"):
        read_source_tables(
            DataSource(url=f"sqlite:///{tmp_path}/absent.db", queries={"visits": VISITS_QUERY}), Limits()
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("lines", "expected_message"),
    [
        ('url = "postgresql://u:secret@h/d"\nqueries.visit = "x"', "Did you mean 'visits'"),
        ('url = "secret"\nqueries.visits = "x"', "URL"),
        ('url = "mysql://u:secret@h/d"\nqueries.visits = "x"', "driver"),
        ('url_variable = "ABSENT_VARIABLE"\nqueries.visits = "x"', "ABSENT_VARIABLE"),
        ('url = "sqlite:///a"\npassword = "secret"\nqueries.visits = "x"', "sources.frogs.password"),
        ("url = secret", "line 2"),
    ],
)
def test_sources_file_error_names_cause_without_secrets(tmp_path_factory, lines, expected_message):
    sources_path = tmp_path_factory.mktemp("config") / "sources.toml"
    sources_path.write_text(f"[sources.frogs]\n{lines}\n")
    with pytest.raises(ConfigurationError) as exception_info:
        DataSourceRegistry.from_file(sources_path)
    assert (expected_message in str(exception_info.value), "secret" in str(exception_info.value)) == (
        True,
        False,
    )
