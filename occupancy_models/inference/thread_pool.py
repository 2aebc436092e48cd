"""The process-wide thread pool for chains, optimiser starts and diagnostics."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache


@cache
def get_core_count() -> int:
    return os.process_cpu_count() or 1


@cache
def get_thread_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(get_core_count(), thread_name_prefix="chain")
