import pytest

from occupancy_core.database.connection import Database
from occupancy_core.database.migrator import upgrade_schema
from occupancy_core.settings import Settings
from tests.support.servers import PostgresServer


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def empty_database(request, tmp_path):
    is_postgres = request.param == "postgres"
    url = (
        request.getfixturevalue("postgres").create_database()
        if is_postgres
        else f"sqlite:///{tmp_path}/test.db"
    )
    database = Database(Settings(database_url=url))
    yield database
    database.engine.dispose()


@pytest.fixture
def database(empty_database):
    upgrade_schema(empty_database)
    return empty_database
