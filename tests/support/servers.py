"""Temporary Postgres and Redis servers."""

import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import psutil
import psycopg

from tests.support.processes import ManagedProcess, find_free_port, require_executable


def is_command_successful(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, **options).returncode == 0


def limit_file_size(pid, max_bytes, **options):
    """Make the writes of process `pid` fail beyond `max_bytes`, which simulates a full disk."""
    is_command_successful(require_executable("prlimit"), "--pid", pid, f"--fsize={max_bytes}:", **options)


class PostgresServer:
    def __init__(self, password=None):
        # Debian does not install the server executables on the PATH.
        search_directories = [
            os.environ["PATH"],
            *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)),
        ]
        self.bin_directory = (
            Path(require_executable("initdb", path=os.pathsep.join(search_directories))).resolve().parent
        )
        self.port, self.password = find_free_port(), password or secrets.token_hex()
        self._directory = Path(tempfile.mkdtemp(prefix="occupancy-postgres-"))
        (self._directory / "password").write_text(self.password)
        self._process_options = {"cwd": self._directory}
        if os.geteuid() == 0:
            # Postgres does not run as root.
            shutil.chown(self._directory, "nobody")
            shutil.chown(self._directory / "password", "nobody")
            self._process_options["user"] = "nobody"
        initdb_command = [
            self.bin_directory / "initdb",
            "-D",
            "data",
            "-U",
            "occupancy",
            "-E",
            "UTF8",
            "--no-sync",
        ]
        subprocess.run(
            [*initdb_command, "-A", "scram-sha-256", "--pwfile=password"],
            check=True,
            capture_output=True,
            **self._process_options,
        )
        self.start()

    def start(self):
        command = [
            self.bin_directory / "postgres",
            "-D",
            "data",
            "-h",
            "127.0.0.1",
            "-p",
            self.port,
            "-k",
            "",
        ]
        self._process = ManagedProcess(command, stop_signal=signal.SIGINT, **self._process_options)
        self._process.wait_until(
            lambda: is_command_successful(
                self.bin_directory / "pg_isready", "-h", "127.0.0.1", "-p", self.port
            )
        )

    def stop(self):
        self._process.stop()

    def simulate_full_disk(self):
        """Make the server's writes fail until it is restarted."""
        for process in self._list_processes():
            limit_file_size(process.pid, 1, **self._process_options)

    @contextmanager
    def suspend_processes(self):
        def broadcast_signal(signal_number):
            for process in self._list_processes():
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal_number)

        broadcast_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            broadcast_signal(signal.SIGCONT)

    def _list_processes(self):
        server = psutil.Process(self._process.popen.pid)
        return [server, *server.children()]

    def create_database(self, name=None):
        name = name or f"test_{secrets.token_hex(6)}"
        server_url = f"postgresql://occupancy:{quote(self.password, safe='')}@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server_url}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server_url}/{name}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._directory)


class RedisServer:
    def __init__(self):
        self._executable, self.port = require_executable("redis-server"), find_free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        self._process = ManagedProcess(
            [self._executable, "--bind", "127.0.0.1", "--port", self.port, "--save", ""]
        )
        self._process.wait_until(lambda: "Ready to accept" in self._process.read_log())

    def stop(self):
        self._process.stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
