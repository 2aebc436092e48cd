"""Timeout for graceful shutdown."""

import os
import threading

SHUTDOWN_TIMEOUT_SECONDS = 25


def schedule_forced_exit() -> None:
    """Exit after SHUTDOWN_TIMEOUT_SECONDS if shutdown hangs. Lease expiry recovers unfinished jobs."""
    timer = threading.Timer(SHUTDOWN_TIMEOUT_SECONDS, os._exit, [1])
    timer.daemon = True
    timer.start()
