"""Selects the device, the chain executor and the concurrency of a fit."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax

from occupancy_models.design.model import PreparedModel
from occupancy_models.inference.mcmc.executors import (
    BatchedChainExecutor,
    ThreadedChainExecutor,
    VectorisedChainExecutor,
    get_core_count,
)
from occupancy_models.spec.request import MIN_CHAIN_COUNT, NutsOptions

# In visits times species. Below this, GPU kernel launches take longer than a whole gradient on a CPU.
MIN_GPU_WORKLOAD = 100_000
# In visits times species times chains. This workload needs a few gigabytes of GPU memory.
MAX_GPU_WORKLOAD = 2**26
MAX_GPU_CHAIN_COUNT, MAX_SPECIES_BATCH_SIZE = 32, 64


@dataclass(frozen=True)
class DevicePlan:
    """The device on which a fit runs, and how its chains and species are parallelised."""

    device: jax.Device
    executor: ThreadedChainExecutor
    chain_count: int
    concurrent_species_count: int  # applies to species that are fitted independently


def has_gpu() -> bool:
    return jax.default_backend() != "cpu"


def select_device(models: Sequence[PreparedModel], use_gpu_plan: bool | None = None) -> DevicePlan:
    """Selects a plan from the workload. `use_gpu_plan` overrides the selection, and also works on a CPU."""
    first_model = models[0]
    method = first_model.request.method
    workload = max(map(_compute_workload, models))
    requested_chain_count = method.chains if isinstance(method, NutsOptions) else 1
    chain_count = requested_chain_count or MIN_CHAIN_COUNT
    if use_gpu_plan is None:
        use_gpu_plan = has_gpu() and workload * min(len(models), MAX_SPECIES_BATCH_SIZE) >= MIN_GPU_WORKLOAD
    if not use_gpu_plan:
        # While one species is set up or summarised in Python, the chains of another keep the cores busy.
        species_count = min(len(models), get_core_count() if workload < MIN_GPU_WORKLOAD else 1)
        return DevicePlan(jax.devices("cpu")[0], ThreadedChainExecutor(), chain_count, species_count)

    chain_capacity = max(MAX_GPU_WORKLOAD // workload, 1)
    if len(models) > 1:
        species_count = min(len(models), MAX_SPECIES_BATCH_SIZE, max(chain_capacity // chain_count, 1))
        return DevicePlan(jax.devices()[0], BatchedChainExecutor(species_count), chain_count, species_count)
    storable_chain_count = (
        first_model.limits.max_draw_values // (first_model.parameter_count * method.draws)
        if isinstance(method, NutsOptions)
        else 1
    )
    chain_count = requested_chain_count or max(
        min(MAX_GPU_CHAIN_COUNT, chain_capacity, storable_chain_count // 4), MIN_CHAIN_COUNT
    )
    return DevicePlan(jax.devices()[0], VectorisedChainExecutor(), chain_count, 1)


def _compute_workload(model: PreparedModel) -> int:
    species_count = model.total_species_count
    return species_count * len(model.visit_subset) * model.family.state_process.relative_cost
