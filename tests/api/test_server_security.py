import subprocess
import sys

import pytest

from tests.support.deployments import OCCUPANCY_EXECUTABLE, ServiceClient
from tests.support.processes import ManagedProcess, find_free_port
from tests.support.surveys import EXAMPLE_TABLES

API_KEY = "a-key-for-this-test-only"


@pytest.mark.parametrize(
    ("headers", "expected_status"),
    [
        ({"Host": "localhost:1234"}, 200),
        ({"Host": "[::1]:1234", "Origin": "http://[::1]:1234"}, 200),
        ({"Host": "survey.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://survey.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Authorization": "Bearer occ_of_another_database"}, 401),
    ],
)
def test_server_without_keys_accepts_only_local_requests(get_deployment, headers, expected_status):
    assert (
        get_deployment("embedded").client.get("/v1/datasets", headers=headers).status_code == expected_status
    )


@pytest.mark.slow
def test_server_enforces_api_key_upload_limit_and_database_lock(tmp_path, fast_startup_settings):
    port = find_free_port()
    settings = {
        "OCCUPANCY_API_KEY": API_KEY,
        "OCCUPANCY_MAX_UPLOAD_BYTES": 1000,
        "OCCUPANCY_CACHE_DIR": fast_startup_settings["cache_dir"],
    }
    with (
        ManagedProcess(
            [OCCUPANCY_EXECUTABLE, "serve", "--port", port, "--data-dir", tmp_path], settings
        ) as api,
        ServiceClient(port) as client,
    ):
        api.wait_until(client.is_ready)
        for authorization in ("", "Bearer wrong", f"Basic {API_KEY}"):
            assert client.get("/v1/datasets", headers={"Authorization": authorization}).status_code == 401
        client.headers["Authorization"] = f"Bearer {API_KEY}"
        assert client.get("/v1/datasets", headers={"Host": "survey.example"}).status_code == 200

        chunked_response = client.post(
            "/v1/datasets", content=iter([b" " * 600] * 2), headers={"Content-Type": "application/json"}
        )
        for response in (chunked_response, client.post_dataset_files(EXAMPLE_TABLES, {})):
            assert (response.status_code, "OCCUPANCY_MAX_UPLOAD_BYTES" in response.text) == (413, True)
        assert API_KEY not in api.read_log()

        with ManagedProcess(
            [OCCUPANCY_EXECUTABLE, "serve", "--port", find_free_port(), "--data-dir", tmp_path]
        ) as second_server:
            assert (second_server.popen.wait(60), "Another server" in second_server.read_log()) == (1, True)
    assert (tmp_path / "occupancy.sqlite3").stat().st_mode & 0o077 == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "settings", "expected_message"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "OCCUPANCY_API_KEY"),
        (["serve"], {"OCCUPANCY_API_KEY": "secret"}, "at least 16"),
        (["serve"], {"OCCUPANCY_BROKER_URL": "redis://:secret@127.0.0.1"}, "OCCUPANCY_DATABASE_URL"),
        (["migrate"], {"OCCUPANCY_DATABASE_URL": "mysql://user:secret@127.0.0.1/x"}, "postgresql://"),
        (["worker"], {}, "OCCUPANCY_BROKER_URL"),
        (["serve"], {"OCCUPANCY_SOURCES_FILE": "absent.toml"}, "OCCUPANCY_SOURCES_FILE"),
        (["serve"], {"OCCUPANCY_HEALTH_FILE": "absent/health"}, "OCCUPANCY_HEALTH_FILE"),
        (["keys", "revoke", "0000"], {}, "no key"),
    ],
)
def test_configuration_error_is_one_line_without_secrets(tmp_path, arguments, settings, expected_message):
    with ManagedProcess(
        [OCCUPANCY_EXECUTABLE, *arguments], settings | {"OCCUPANCY_DATA_DIR": tmp_path}
    ) as command:
        assert command.popen.wait(60) == 1
        assert (
            expected_message in command.read_log(),
            "secret" in command.read_log(),
            command.read_log().count("\n"),
        ) == (
            True,
            False,
            1,
        )


def test_api_does_not_import_jax():
    script = "import sys, occupancy_cli.commands.serve; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
