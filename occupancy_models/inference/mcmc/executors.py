"""Chain executors: a thread per chain on a CPU; on a GPU, vectorised over chains and also over species."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from occupancy_models.inference.compilation_cache import compute_signature, get_executable
from occupancy_models.inference.mcmc.numpyro_adapter import HostArray
from occupancy_models.inference.mcmc.nuts_kernel import ChainState, TransitionBlock, run_transitions
from occupancy_models.inference.target import LogDensity
from occupancy_models.inference.thread_pool import get_thread_pool

type _HostOutput = tuple[ChainState[HostArray], TransitionBlock[HostArray]]
type _DeviceOutput = tuple[ChainState[jax.Array], TransitionBlock[jax.Array]]


class ThreadedChainExecutor:
    """Runs a thread per chain. On a CPU, vectorised chains share one core and wait for the deepest tree."""

    def run_transitions(
        self, log_density: LogDensity, chains: ChainState[HostArray], *arguments: Any
    ) -> _HostOutput:
        """Applies the kernel's `run_transitions` along the leading axis of `chains`. Returns NumPy arrays."""
        states = [_index_pytree(chains, index) for index in range(len(chains.rng_key))]
        executable = get_executable(run_transitions, log_density, states[0], *arguments)
        return combine_pytrees(
            list(get_thread_pool().map(lambda state: _copy_to_host(executable(state, *arguments)), states)),
            np.stack,
        )

    def register_fit(self) -> AbstractContextManager[None]:
        """Returns a context that each concurrent fit must hold while it runs."""
        return nullcontext()


class VectorisedChainExecutor(ThreadedChainExecutor):
    """Runs all chains of a fit in one vectorised call."""

    def run_transitions(
        self, log_density: LogDensity, chains: ChainState[HostArray], *arguments: Any
    ) -> _HostOutput:
        executable = get_executable(_run_vectorised_chains, log_density, chains, *arguments)
        return _copy_to_host(executable(chains, *arguments))


class BatchedChainExecutor(ThreadedChainExecutor):
    """Synchronises up to `batch_size` fits, each on a separate thread, and runs their chains in one call.

    Every batch is padded to `batch_size`, so a fit's draws do not depend on the other fits in its batch.
    """

    def __init__(self, batch_size: int) -> None:
        self._batch_size, self._active_fit_count, self._lock = batch_size, 0, threading.Lock()
        self._pending_calls: list[tuple[LogDensity, tuple[Any, ...], Future[_HostOutput]]] = []

    def run_transitions(
        self, log_density: LogDensity, chains: ChainState[HostArray], *arguments: Any
    ) -> _HostOutput:
        future: Future[_HostOutput] = Future()
        with self._lock:
            self._pending_calls.append((log_density, (chains, *arguments), future))
            self._run_batch_if_complete()
        return future.result()

    @contextmanager
    def register_fit(self) -> Iterator[None]:
        with self._lock:
            self._active_fit_count += 1
        try:
            yield
        finally:
            with self._lock:
                self._active_fit_count -= 1
                self._run_batch_if_complete()

    def _run_batch_if_complete(self) -> None:
        if len(self._pending_calls) < self._active_fit_count:
            return
        pending_calls, self._pending_calls = self._pending_calls, []
        calls_by_signature = defaultdict(list)
        for log_density, arguments, future in pending_calls:
            calls_by_signature[log_density, compute_signature(arguments)].append((arguments, future))
        for (log_density, _), calls in calls_by_signature.items():
            call_arguments, futures = zip(*calls, strict=True)
            try:
                batch = combine_pytrees(
                    [call_arguments[index % len(call_arguments)] for index in range(self._batch_size)],
                    jnp.stack,
                )
                results = _copy_to_host(get_executable(_run_batched_fits, log_density, *batch)(*batch))
            except Exception as error:
                for future in futures:
                    future.set_exception(error)
            else:
                for index, future in enumerate(futures):
                    future.set_result(_index_pytree(results, index))


def _run_vectorised_chains(
    log_density: LogDensity, chains: ChainState[jax.Array], *arguments: Any
) -> _DeviceOutput:
    return jax.vmap(lambda chain: run_transitions(log_density, chain, *arguments))(chains)


def _run_batched_fits(log_density: LogDensity, *batch: Any) -> _DeviceOutput:
    return jax.vmap(partial(_run_vectorised_chains, log_density))(*batch)


def combine_pytrees[Tree](trees: Sequence[Tree], combine_leaves: Callable[..., Any]) -> Tree:
    """Applies `combine_leaves` to each tuple of corresponding leaves of `trees`."""
    combined: Tree = jax.tree.map(lambda *leaves: combine_leaves(leaves), *trees)
    return combined


def _index_pytree[Tree](tree: Tree, index: int) -> Tree:
    element: Tree = jax.tree.map(lambda leaf: leaf[index], tree)
    return element


def _copy_to_host(outputs: _DeviceOutput) -> _HostOutput:
    state, block = jax.tree.map(np.asarray, outputs)
    return state, block
