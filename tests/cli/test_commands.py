import json
import signal
import subprocess
import sys
from functools import partial

import pytest

from tests.support.deployments import OCCUPANCY_EXECUTABLE
from tests.support.processes import ManagedProcess, build_clean_environment, find_free_port, wait_until
from tests.support.surveys import EXAMPLE_TABLES

TABLE_OPTIONS = ["--visits", "visits.csv", "--sites", "sites.csv", "--responses", "wren"]
LONG_FIT_OPTIONS = ["--request", '{"method": {"draws": 1000000}}']


@pytest.fixture
def run_cli(tmp_path, fast_startup_settings):
    for role, content in EXAMPLE_TABLES.items():
        (tmp_path / f"{role}.csv").write_bytes(content)

    def run_command(*arguments, expected_code=0):
        environment = build_clean_environment() | {
            "OCCUPANCY_CACHE_DIR": str(fast_startup_settings["cache_dir"])
        }
        process = subprocess.run(
            [OCCUPANCY_EXECUTABLE, *map(str, arguments)],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert (process.returncode, "Traceback" in process.stderr) == (expected_code, False), process.stderr
        return json.loads(process.stdout) if "--json" in arguments else process.stdout + process.stderr

    return run_command


@pytest.fixture
def url_options(get_deployment):
    return ["--url", get_deployment("embedded").client.base_url]


@pytest.mark.slow
def test_fit_output_is_identical_locally_and_on_service(run_cli, url_options, tmp_path):
    fit_arguments = ["fit", *TABLE_OPTIONS, "-f", "detection ~ wind", "--json"]
    local_output, remote_output = (
        run_cli(*fit_arguments, "--out", "local"),
        run_cli(*fit_arguments, "--out", "remote", *url_options),
    )
    assert (local_output["usable"], local_output["result"]["parameters"]) == (
        True,
        remote_output["result"]["parameters"],
    )
    for name in ("parameters.csv", "draws.csv"):
        assert (tmp_path / "local" / name).read_bytes() == (tmp_path / "remote" / name).read_bytes()
    assert all(
        b"Methods" in (tmp_path / output["files"][-1]).read_bytes()
        for output in (local_output, remote_output)
    )

    assert "--overwrite" in run_cli("fit", *TABLE_OPTIONS, "--out", "local", expected_code=2)
    (tmp_path / "local" / "unrelated.txt").touch()
    run_cli(
        "fit", *TABLE_OPTIONS, "--out", "local", "--overwrite", "--method", "mle", "--no-report", *url_options
    )
    assert {path.name for path in (tmp_path / "local").iterdir()} == {
        "unrelated.txt",
        "parameters.csv",
        "result.json",
    }


@pytest.mark.slow
def test_stored_fit_is_listed_shown_downloaded_and_cancelled(run_cli, url_options):
    short_fit_options = ["--request", '{"method": {"draws": 20, "extra_seconds": 0}}']
    submission = run_cli("fit", *TABLE_OPTIONS, *short_fit_options, *url_options, "--no-wait", "--json")
    assert "NOT USABLE" in run_cli("show", submission["id"], "--wait", *url_options, expected_code=3)
    newest_row = run_cli("list", *url_options).splitlines()[1]
    assert (newest_row.split()[0], "NOT USABLE" in newest_row) == (submission["id"], True)
    files = run_cli(
        "download",
        submission["id"],
        "--draws",
        "netcdf",
        "--no-report",
        "--json",
        *url_options,
        expected_code=3,
    )["files"]
    assert files[-1].endswith("draws.nc")

    running_fit_id = run_cli(
        "fit",
        "--dataset",
        submission["dataset"]["id"],
        *LONG_FIT_OPTIONS,
        *url_options,
        "--no-wait",
        "--json",
    )["id"]
    assert run_cli("show", running_fit_id, "--json", *url_options, expected_code=4)["status"] in (
        "queued",
        "running",
    )
    run_cli("cancel", running_fit_id, *url_options)
    assert "cancelled" in run_cli("download", running_fit_id, *url_options, expected_code=1)
    assert "200 sites" in run_cli("list", "datasets", *url_options)


@pytest.mark.parametrize(
    ("arguments", "expected_code", "expected_message"),
    [
        ([*TABLE_OPTIONS, "-f", "detection ~ wnd\x1b[2J"], 2, "detection"),
        ([*TABLE_OPTIONS, "-f", "~ wind"], 2, "predictor first"),
        ([*TABLE_OPTIONS, "--layout", "{broken"], 2, "not valid JSON"),
        (["--visits", "visits.csv"], 2, "Choose from: wind, wren"),
        ([*TABLE_OPTIONS, "--url", f"127.0.0.1:{find_free_port()}"], 1, "is unreachable"),
    ],
    ids=["formula", "predictor", "layout", "responses", "address"],
)
def test_fit_error_has_message_and_exit_code(run_cli, arguments, expected_code, expected_message):
    message = run_cli("fit", *arguments, "--json", expected_code=expected_code)["error"]["message"]
    assert (expected_message in message, "\x1b" in message) == (True, False)


@pytest.mark.slow
def test_fit_exits_with_130_on_sigint(run_cli, tmp_path, fast_startup_settings):
    settings = {"OCCUPANCY_CACHE_DIR": fast_startup_settings["cache_dir"]}
    # A shell's background job ignores SIGINT, and child processes inherit that disposition.
    restore_sigint_handler = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with ManagedProcess(
        [OCCUPANCY_EXECUTABLE, "fit", *TABLE_OPTIONS, *LONG_FIT_OPTIONS],
        settings,
        cwd=tmp_path,
        preexec_fn=restore_sigint_handler,
    ) as command:
        wait_until(lambda: "200 sites" in command.read_log())
        command.popen.send_signal(signal.SIGINT)
        assert command.popen.wait(60) == 130


def test_cli_import_does_not_load_slow_dependencies():
    script = "import sys, occupancy_cli.main; print(*{'numpy', 'pydantic', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
