"""Start, communicate with and kill one compute subprocess."""

import contextlib
import os
import queue
import subprocess
import sys
import threading
from functools import partial
from multiprocessing import Pipe
from multiprocessing.connection import Connection

import psutil

from occupancy_core.settings import Settings
from occupancy_worker.compute.protocol import (
    Attachments,
    Configure,
    Message,
    ProcessExited,
    ProcessReady,
    RunJob,
    read_message,
    write_message,
)


class ComputeProcess:
    """The supervisor's handle on a compute subprocess."""

    def __init__(self, settings: Settings) -> None:
        self.ready_event, self.has_gpu = threading.Event(), False
        self._messages: queue.Queue[Message] = queue.Queue()
        # Omit the variables that may contain secrets, which the subprocess does not need.
        inherited_environment = {
            name: value for name, value in os.environ.items() if not name.startswith(("OCCUPANCY_", "PG"))
        }
        child_input, self._input = Pipe(duplex=False)
        output, child_output = Pipe(duplex=False)
        # Do not fork, which deadlocks once JAX has run. -P keeps the working directory off the import path. A
        # new session shields the process from Ctrl-C, so that its job is requeued and not counted as a crash.
        with child_input, child_output:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "occupancy_worker.compute.main"],
                stdin=child_input.fileno(),
                stdout=child_output.fileno(),
                env={"MPLCONFIGDIR": str(settings.cache_dir / "matplotlib")} | inherited_environment,
                start_new_session=True,
            )
        threading.Thread(target=self._read_messages, args=[output], daemon=True).start()
        self.send_message(
            Configure(
                limits=settings.limits, cache_dir=settings.cache_dir, compile_ahead=settings.compile_ahead
            )
        )

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    @property
    def memory_mb(self) -> float:
        try:
            return float(psutil.Process(self._process.pid).memory_info().rss) / 2**20
        except psutil.NoSuchProcess:
            return 0

    def send_message(self, header: Configure | RunJob, attachments: Attachments | None = None) -> None:
        # If the process has exited, `receive_message` reports it.
        with contextlib.suppress(OSError):
            write_message(self._input, header, attachments)

    def receive_message(self, timeout_seconds: float) -> Message | None:
        """Return the next message, ProcessExited once the process has exited, or None on timeout."""
        try:
            return self._messages.get(timeout=max(timeout_seconds, 0))
        except queue.Empty:
            return None

    def kill(self) -> None:
        """Send SIGKILL. A Python signal handler would not run until the compiled loop returned."""
        self._process.kill()
        self._process.wait()
        self._input.close()

    def _read_messages(self, output: Connection) -> None:
        try:
            with output:
                for message in iter(partial(read_message, output), None):
                    if isinstance(header := message[0], ProcessReady):
                        self.has_gpu = header.has_gpu
                        self.ready_event.set()
                    self._messages.put(message)
        finally:
            # Also reached after malformed output, from which the stream cannot recover.
            self._process.kill()
            self._process.wait()
            self._messages.put((ProcessExited(), {}))
