"""Start temporary processes on loopback, and stop only those processes."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress

import psutil
import pytest


def require_executable(*programs, path=None):
    """Return the path of the first installed program in `programs`. Skip the test if there is none."""
    for program in programs:
        if executable_path := shutil.which(program, path=path):
            return executable_path
    return pytest.skip(f"{programs[0]} is not installed")


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_seconds=90, describe_state=lambda: ""):
    """Poll `condition` and return its first truthy value. Fail after `timeout_seconds`."""
    deadline = time.monotonic() + timeout_seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout_seconds} s\n{describe_state()}"
        time.sleep(0.05)
    return value


def build_clean_environment():
    """Return the environment without service settings, so that no test uses a developer's database."""
    return {name: value for name, value in os.environ.items() if not name.startswith(("OCCUPANCY_", "PG"))}


class ManagedProcess:
    """A subprocess with captured output. As a context manager, it is stopped on exit."""

    def __init__(self, command, environment=None, stop_signal=signal.SIGTERM, **options):
        self._log_file = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        self._stop_signal = stop_signal
        self.popen = subprocess.Popen(
            list(map(str, command)),
            env=build_clean_environment() | {name: str(value) for name, value in (environment or {}).items()},
            stdin=subprocess.DEVNULL,
            stdout=self._log_file,
            stderr=self._log_file,
            **options,
        )

    def read_log(self):
        self._log_file.seek(0)
        return self._log_file.read().decode(errors="replace")

    def find_log_entries(self, **expected_fields):
        """Return the JSON log entries that contain `expected_fields`."""
        entries = (
            json.loads(line)
            for line in self.read_log().splitlines(keepends=True)
            if line[:2] + line[-2:] == '{"}\n'
        )
        return [entry for entry in entries if expected_fields.items() <= entry.items()]

    def wait_until(self, condition):
        def check_condition():
            assert self.popen.poll() is None, self.read_log()
            return condition()

        return wait_until(check_condition, describe_state=self.read_log)

    def wait_for_compute_process(self):
        """Wait for a live compute subprocess and return it."""

        def find_compute_process():
            for child in psutil.Process(self.popen.pid).children():
                with suppress(psutil.NoSuchProcess):
                    if is_process_alive(child) and "occupancy_worker.compute.main" in child.cmdline():
                        return child
            return None

        return wait_until(find_compute_process)

    def stop(self):
        self.popen.send_signal(signal.SIGCONT)
        self.popen.send_signal(self._stop_signal)
        try:
            return self.popen.wait(30)
        finally:
            self.popen.kill()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def is_process_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
