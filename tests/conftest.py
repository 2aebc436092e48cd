import os

import pytest
from hypothesis import settings

from occupancy_models.inference.compilation_cache import enable_disk_cache
from tests.support.compilation import CACHE_DIRECTORY, FAST_STARTUP_SETTINGS
from tests.support.deployments import DEPLOYMENT_PARAMETERS, start_deployment
from tests.support.surveys import EXAMPLE_TABLES

settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
settings.load_profile("repeatable")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Report skipped tests as failures in CI, where every external program is installed."""
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Tests must not be skipped in CI. {report.longrepr[2]}"
    return report


@pytest.fixture(scope="session")
def fast_startup_settings():
    return FAST_STARTUP_SETTINGS


@pytest.fixture(scope="session", autouse=True)
def enable_compilation_cache():
    enable_disk_cache(CACHE_DIRECTORY)


@pytest.fixture(scope="session")
def get_deployment(fast_startup_settings, request):
    """Return a function that starts each kind of deployment at most once, for non-destructive tests."""
    deployments = {}

    def get_or_start_deployment(kind):
        if kind not in deployments:
            context_manager = start_deployment(kind, **fast_startup_settings)
            deployments[kind] = context_manager.__enter__()
            request.addfinalizer(lambda: context_manager.__exit__(None, None, None))
        return deployments[kind]

    return get_or_start_deployment


@pytest.fixture(params=DEPLOYMENT_PARAMETERS)
def client(request, get_deployment):
    return get_deployment(request.param).client


@pytest.fixture
def dataset(client):
    return client.upload_dataset(EXAMPLE_TABLES, responses="wren")
