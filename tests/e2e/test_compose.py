"""Run the commands of docker-compose.yml and the Dockerfile as local processes, without a Docker engine."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.deployments import ServiceClient
from tests.support.processes import (
    ManagedProcess,
    build_clean_environment,
    find_free_port,
    require_executable,
)
from tests.support.servers import PostgresServer, is_command_successful
from tests.support.surveys import EXAMPLE_MODEL, EXAMPLE_TABLES, REPOSITORY_ROOT

SECRETS = {"POSTGRES_PASSWORD": "p@ss/word", "REDIS_PASSWORD": "feedbeef", "OCCUPANCY_API_KEY": "k" * 32}
DOCKERFILE_STAGES = dict(
    re.findall(
        r"^FROM \S+ AS (\S+)\n(.*?)(?=^FROM|\Z)", (REPOSITORY_ROOT / "Dockerfile").read_text(), re.M | re.S
    )
)


def run_compose_config(secrets):
    has_compose_plugin = shutil.which("docker") and is_command_successful("docker", "compose", "version")
    program = ["docker", "compose"] if has_compose_plugin else [require_executable("docker-compose")]
    command = [*program, "--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    environment = {name: value for name, value in build_clean_environment().items() if name not in SECRETS}
    return subprocess.run(
        command, cwd=REPOSITORY_ROOT, env=environment | secrets, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def services():
    config = run_compose_config(SECRETS)
    assert config.returncode == 0, config.stderr
    return json.loads(config.stdout.replace("$$", "$"))["services"]


@pytest.mark.parametrize("secret", SECRETS)
def test_compose_requires_every_secret(secret):
    config = run_compose_config(SECRETS | {secret: ""})
    assert (config.returncode != 0, secret in config.stderr) == (True, True)


def test_compose_services_are_non_root_and_only_api_publishes_ports(services):
    assert "\nUSER occupancy\n" in DOCKERFILE_STAGES["runtime"]
    for name, service in services.items():
        if "build" in service:
            assert (
                f"FROM runtime AS {service['build']['target']}\n"
                in (REPOSITORY_ROOT / "Dockerfile").read_text()
            )
        else:
            assert service["user"] == name
        assert ("ports" in service, "healthcheck" in service) == (name == "api", name != "migrate")
    assert services["gpu-worker"]["profiles"] == ["gpu"]


def install_target(target, directory):
    """Reproduce the Dockerfile's COPY instructions and its install command for `target` in `directory`."""
    source_directory = directory / f"{target}-source"
    source_directory.mkdir()
    for line in re.findall(r"^COPY (.*) \S+$", DOCKERFILE_STAGES["source"], re.M):
        for name in line.split():
            assert f"!{name}\n" in (REPOSITORY_ROOT / ".dockerignore").read_text()
            (shutil.copytree if (REPOSITORY_ROOT / name).is_dir() else shutil.copy)(
                REPOSITORY_ROOT / name, source_directory / name
            )
    build_stage = re.search(r"COPY --from=(\S+)", DOCKERFILE_STAGES[target])[1]
    _, *arguments = shlex.split(re.search(r"^RUN (uv .*)", DOCKERFILE_STAGES[build_stage], re.M)[1])
    environment = os.environ | {
        "UV_PROJECT_ENVIRONMENT": str(directory / target),
        "UV_PYTHON": sys.executable,
    }
    uv = os.environ.get("UV") or require_executable("uv")
    subprocess.run([uv, *arguments], cwd=source_directory, env=environment, check=True, capture_output=True)
    shutil.rmtree(source_directory)


@pytest.mark.slow
def test_compose_commands_fit_model(services, tmp_path, fast_startup_settings):
    require_executable("redis-server")
    for target in ("api", "worker"):
        install_target(target, tmp_path)
    assert not is_command_successful(tmp_path / "api/bin/python", "-c", "import jax")

    with ExitStack() as exit_stack:
        settings = services["postgres"]["environment"]
        postgres = exit_stack.enter_context(PostgresServer(settings["POSTGRES_PASSWORD"]))
        postgres.create_database(settings["POSTGRES_USER"])
        ports = {"5432": postgres.port, "6379": find_free_port(), "8000": find_free_port()}
        replacements = {
            "@postgres:": "@127.0.0.1:",
            "@redis:": "@127.0.0.1:",
            "0.0.0.0": "127.0.0.1",
            "/tmp/": f"{tmp_path}/",
        }

        def localise_addresses(text):
            """Replace container hosts, ports and paths with loopback, free ports and `tmp_path`."""
            return re.sub(
                "|".join(map(re.escape, ports | replacements)),
                lambda match: str((ports | replacements)[match[0]]),
                text,
            )

        def build_environment(service):
            bin_directory = tmp_path / service.get("build", {}).get("target", "") / "bin"
            return {name: localise_addresses(value) for name, value in service["environment"].items()} | {
                "PATH": os.pathsep.join(
                    map(str, [bin_directory, postgres.bin_directory, os.environ["PATH"]])
                ),
                "OCCUPANCY_CACHE_DIR": str(fast_startup_settings["cache_dir"]),
            }

        def is_healthy(service):
            kind, *test_command = map(localise_addresses, service["healthcheck"]["test"])
            return is_command_successful(
                *(["sh", "-c"] if kind == "CMD-SHELL" else []), *test_command, env=build_environment(service)
            )

        assert is_healthy(services["postgres"])
        for name in ("redis", "migrate", "api", "worker"):
            service = services[name]
            assert name == "migrate" or not is_healthy(service)
            extra_arguments = ["--bind", "127.0.0.1"] if name == "redis" else []
            command = [*map(localise_addresses, service["command"]), *extra_arguments]
            process = exit_stack.enter_context(
                ManagedProcess(command, build_environment(service), cwd=tmp_path)
            )
            if name == "migrate":
                assert process.popen.wait() == 0, process.read_log()
            else:
                process.wait_until(lambda service=service: is_healthy(service))

        client = exit_stack.enter_context(ServiceClient(ports["8000"]))
        assert client.get("/v1/fits").status_code == 401
        client.headers["Authorization"] = f"Bearer {SECRETS['OCCUPANCY_API_KEY']}"
        job = client.run_fit(
            client.upload_dataset(EXAMPLE_TABLES, responses="wren"),
            model={"formulas": EXAMPLE_MODEL["formulas"] | {"occupancy": "~ bs(elev)"}},
        )
        assert job["result"]["verdict"]["usable"]
        assert client.get(f"/v1/fits/{job['id']}/draws").content.startswith(b"\x89HDF")
        assert SECRETS["REDIS_PASSWORD"] not in process.read_log()
