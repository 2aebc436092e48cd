"""Run a function in a subprocess, which can be killed on timeout and releases its memory on exit."""

import multiprocessing
import os
import threading
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection

from occupancy_core.errors import DataSourceError, SubprocessCrashError
from occupancy_models.errors import InputError

# Below this size, parsing takes about as long as starting a process.
SUBPROCESS_THRESHOLD_BYTES = 2**23


def run_in_subprocess_if_large[Result](
    size_bytes: int, function: Callable[..., Result], *arguments: object
) -> Result:
    """Call `function`, in a subprocess if `size_bytes` is at least SUBPROCESS_THRESHOLD_BYTES.

    Parsing a large body holds the GIL for seconds, which blocks all other requests.
    """
    return (
        function(*arguments)
        if size_bytes < SUBPROCESS_THRESHOLD_BYTES
        else run_in_subprocess(function, *arguments)
    )


def run_in_subprocess[Result](
    function: Callable[..., Result], *arguments: object, timeout_seconds: float | None = None
) -> Result:
    """Return `function(*arguments)`, computed in a spawned subprocess.

    Raises TimeoutError after `timeout_seconds`, and SubprocessCrashError if the subprocess dies. InputError
    and DataSourceError propagate; any other exception becomes a RuntimeError.
    """
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_run_and_send_result, args=(sender, function, arguments), daemon=True)
    with receiver, sender:
        process.start()
        sender.close()
        try:
            if not receiver.poll(timeout_seconds):
                raise TimeoutError
            result: Result | Exception = receiver.recv()
        except EOFError, ConnectionError:
            raise SubprocessCrashError(
                "The subprocess that reads the data crashed, probably because it ran out of memory."
            ) from None
        finally:
            process.kill()
            process.join()
    if isinstance(result, Exception):
        raise result
    return result


def _run_and_send_result(
    sender: Connection, function: Callable[..., object], arguments: tuple[object, ...]
) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    try:
        result = function(*arguments)
    except (InputError, DataSourceError) as error:
        result = error
    except Exception:
        result = RuntimeError(traceback.format_exc())
    sender.send(result)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
