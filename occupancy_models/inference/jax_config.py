"""Process-wide JAX configuration. Importing this module enables double precision."""

import os

import jax


def enable_double_precision() -> None:
    jax.config.update("jax_enable_x64", True)


enable_double_precision()
# By default, JAX preallocates most of a GPU's memory on first use, even for a fit that runs on the CPU.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
# Each chain has a dedicated thread. Asynchronous dispatch would queue its work behind the other chains'.
jax.config.update("jax_cpu_enable_async_dispatch", False)
