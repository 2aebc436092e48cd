"""Compiles each function once per argument signature, and caches the executable in memory and on disk."""

import ctypes
import hashlib
import os
import platform
import stat
import threading
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

MAX_DISK_CACHE_BYTES = 512 * 2**20
UNREADABLE_ENTRY_WARNING = "Error reading persistent compilation cache entry"
# These fusions increase a large survey's memory use by gigabytes, with no gain in speed.
CPU_COMPILER_OPTIONS = {"xla_cpu_experimental_ynn_fusion_type": ""}


@dataclass
class _CompilationStatistics(threading.local):
    """Thread-local, so that background precompilation is not attributed to a fit."""

    executable_count: int = 0
    elapsed_seconds: float = 0.0


compilation_statistics = _CompilationStatistics()
_executables: dict[Hashable, Callable[..., Any]] = {}
_locks: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)


def get_executable(
    function: Callable[..., Any], static_argument: Hashable, *arguments: Any
) -> Callable[..., Any]:
    """Returns `partial(function, static_argument)`, compiled for the shapes and dtypes of `arguments`."""
    key = function, static_argument, compute_signature(arguments), get_current_device()
    start_time = time.perf_counter()
    with _locks[key]:
        if key not in _executables:
            _executables[key] = _compile_function(partial(function, static_argument), arguments)
            compilation_statistics.executable_count += 1
            _trim_heap()
    compilation_statistics.elapsed_seconds += time.perf_counter() - start_time
    return _executables[key]


def compute_signature(arguments: Any) -> Hashable:
    """Returns the pytree structure of `arguments`, with the shape and dtype of each leaf."""
    leaves, structure = jax.tree.flatten(arguments)
    return structure, tuple((leaf.shape, leaf.dtype) for leaf in leaves)


def get_current_device() -> jax.Device:
    return jax.config.values["jax_default_device"] or jax.devices()[0]


def _compile_function(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Callable[..., Any]:
    is_cpu = get_current_device().platform == "cpu"
    # A GPU's default float32 matmul has three significant digits. A CPU always uses full precision, and
    # requesting it there triples the run time.
    with jax.default_matmul_precision(None if is_cpu else "highest"):
        lowered = jax.jit(function).lower(*arguments)
    try:
        return lowered.compile(_get_cpu_compiler_options() if is_cpu else {})
    except UserWarning as warning:
        if UNREADABLE_ENTRY_WARNING not in str(warning):
            raise
    # A killed process can leave a truncated entry, which JAX would always skip and never replace.
    for entry in Path(jax.config.values["jax_compilation_cache_dir"]).glob("*-cache"):
        entry.unlink(missing_ok=True)
    return lowered.compile(_get_cpu_compiler_options() if is_cpu else {})


def _trim_heap() -> None:
    """Releases the compiler's freed memory, hundreds of megabytes, which glibc would otherwise retain."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@cache
def _get_cpu_compiler_options() -> dict[str, Any]:
    """Omits the experimental options if the installed version of XLA rejects them."""
    try:
        jax.jit(lambda: 0).lower().compile(dict(CPU_COMPILER_OPTIONS))
    except jax.errors.JaxRuntimeError:
        return {}
    return CPU_COMPILER_OPTIONS


def has_disk_cache() -> bool:
    return bool(jax.config.values["jax_compilation_cache_dir"])


def enable_disk_cache(cache_root: Path) -> Path:
    """Enables JAX's persistent compilation cache in a subdirectory of `cache_root`, and returns that.

    Write access to the cache allows code execution, so `PermissionError` is raised if other users have it.
    """
    # An executable depends on the CPU's instruction sets, and several machines may share a home directory.
    extensions = np.show_config(mode="dicts")["SIMD Extensions"]
    cpu_digest = hashlib.sha256(repr(extensions).encode()).hexdigest()[:12]
    directory = cache_root / f"jax-{jax.__version__}-{platform.machine()}-{cpu_digest}"
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = directory.lstat()
    if os.name == "posix" and (
        status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    ):
        raise PermissionError(
            f"The compilation cache directory {directory} is writable by other users. Remove it."
        )
    # If a process is killed between writing an entry and its atime file, some JAX versions fail every
    # later write.
    for entry in directory.glob("*-cache"):
        entry.with_name(entry.name.removesuffix("cache") + "atime").touch()
    jax.config.update("jax_compilation_cache_dir", str(directory))
    jax.config.update("jax_compilation_cache_max_size", MAX_DISK_CACHE_BYTES)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
    warnings.filterwarnings("error", message=UNREADABLE_ENTRY_WARNING)
    return directory
