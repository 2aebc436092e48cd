"""Runs one task: estimation by NUTS or maximum likelihood, restarted while the basis needs refinement."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import jax

from occupancy_models.arrays import FloatArray
from occupancy_models.design.basis_refinement import refine_basis
from occupancy_models.design.hessian_structure import find_hessian_blocks
from occupancy_models.design.model import PreparedModel
from occupancy_models.engine.target_builder import build_target
from occupancy_models.inference.compilation_cache import compilation_statistics
from occupancy_models.inference.jax_config import enable_double_precision
from occupancy_models.inference.mcmc.convergence_loop import SamplingBudget, sample_until_converged
from occupancy_models.inference.mcmc.executors import ThreadedChainExecutor
from occupancy_models.inference.mcmc.sampler import Sampler, SamplerConfig
from occupancy_models.inference.optimisation.maximum_likelihood import maximise_likelihood
from occupancy_models.inference.progress import ProgressListener, ProgressReporter
from occupancy_models.inference.target import TargetDensity
from occupancy_models.pipeline.planning import FitPlan
from occupancy_models.pipeline.tasks import FitTask
from occupancy_models.pipeline.warm_start import load_warm_start, save_warm_start
from occupancy_models.results.checks.verdict import check_data_support, compute_verdict
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.results.draw_recorder import DrawRecorder
from occupancy_models.results.estimates import EstimationOutput
from occupancy_models.results.fit_builder import build_stored_fit
from occupancy_models.results.mle_summary import summarise_mle
from occupancy_models.results.posterior_summary import build_diagnostic_masks, summarise_posterior
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.spec.request import NutsOptions

# Draws beyond the requested number are thinned to about this many values, to bound memory use.
MAX_RETAINED_VALUE_COUNT = 10_000_000
MIN_RETAINED_DRAW_COUNT = 1000
MAX_REFINEMENT_COUNT = 3
# A fit restarts with a refined basis only if the remaining time is this multiple of the elapsed time.
REFINEMENT_TIME_FACTOR = 10


@dataclass(frozen=True, eq=False)
class _TaskContext:
    task: FitTask
    executor: ThreadedChainExecutor
    deadline: float  # on the monotonic clock
    progress: ProgressReporter
    previous_fit: StoredFit | None


@dataclass(frozen=True, eq=False)
class _PausedEstimation:
    """Early estimates, which suffice to assess the basis, and the function that completes the estimation."""

    global_parameters: FloatArray  # (..., parameters)
    finish_estimation: Callable[[], EstimationOutput]


def run_task(
    plan: FitPlan,
    task: FitTask,
    listener: ProgressListener | None = None,
    *,
    time_limit_seconds: float = math.inf,
    previous_fit: StoredFit | None = None,
    executor: ThreadedChainExecutor | None = None,
) -> StoredFit:
    """Fits the model of `task`, and reports the progress to `listener`.

    Sampling beyond the requested draws stops in time to return within `time_limit_seconds`. The sampler is
    warm-started from `previous_fit`, an earlier fit of the same species. Concurrent tasks may share an
    `executor` from their device plan. The caller should limit BLAS to one thread, as `run_fit` does.
    """
    # Other code in the same process, such as a notebook, may have disabled it.
    enable_double_precision()
    executor, device = executor or task.device_plan.create_executor(), task.device_plan.get_device()
    deadline = time.monotonic() + time_limit_seconds
    context = _TaskContext(task, executor, deadline, ProgressReporter(listener), previous_fit)
    initial_executable_count = compilation_statistics.executable_count
    with executor.register_fit(), jax.default_device(device):
        model, estimates = _estimate_with_refinement(plan.task_models[task.species], context)
    executable_count = compilation_statistics.executable_count - initial_executable_count
    timings = dict(context.progress.timings)
    return build_stored_fit(model, estimates, device.device_kind, executable_count, timings)


def _estimate_with_refinement(
    model: PreparedModel, context: _TaskContext
) -> tuple[PreparedModel, EstimationOutput]:
    """Restarts while a Gaussian process's basis does not match its estimated range."""
    start_time = time.monotonic()
    estimation = _start_estimation(model, context)
    for _ in range(MAX_REFINEMENT_COUNT):
        now = time.monotonic()
        has_time = context.deadline - now > REFINEMENT_TIME_FACTOR * (now - start_time)
        if not has_time or (refined_model := refine_basis(model, estimation.global_parameters)) is None:
            break
        del estimation  # releases its device arrays before the next model allocates its own
        model, estimation = refined_model, _start_estimation(refined_model, context)
    return model, estimation.finish_estimation()


def _start_estimation(model: PreparedModel, context: _TaskContext) -> _PausedEstimation:
    method = model.request.method.model_copy(update={"seed": context.task.seed})
    with context.progress.time_phase("packing"):
        target = build_target(
            model, include_priors=isinstance(method, NutsOptions), bucket=context.task.bucket
        )
        quantities = ReportedQuantities.from_model(model)
    if isinstance(method, NutsOptions):
        return _start_sampling(model, quantities, target, method, context)
    with context.progress.time_phase("optimisation"):
        optimum = maximise_likelihood(
            target, method, find_hessian_blocks(model) if model.random_effects else None
        )

    def summarise_optimum() -> EstimationOutput:
        with context.progress.time_phase("summary"):
            return summarise_mle(model, quantities, optimum)

    return _PausedEstimation(optimum.parameters, summarise_optimum)


def _start_sampling(
    model: PreparedModel,
    quantities: ReportedQuantities,
    target: TargetDensity,
    method: NutsOptions,
    context: _TaskContext,
) -> _PausedEstimation:
    chain_count = context.task.device_plan.chain_count
    values_per_draw = chain_count * model.parameter_count
    memory_draw_limit = max(MAX_RETAINED_VALUE_COUNT // values_per_draw, MIN_RETAINED_DRAW_COUNT)
    storage_draw_limit = context.task.max_draw_value_count // values_per_draw
    config = SamplerConfig(
        executor=context.executor,
        chain_count=chain_count,
        recorder=DrawRecorder(model, quantities),
        masks=build_diagnostic_masks(quantities),
        max_retained_draw_count=max(method.draws, min(memory_draw_limit, storage_draw_limit)),
        warm_start=load_warm_start(model, context.previous_fit) if context.previous_fit else None,
    )
    sampler = Sampler(target, method, config, context.progress)

    def finish_sampling() -> EstimationOutput:
        # Extra sampling cannot make a fit usable if its data have a blocking finding.
        extra_seconds = method.extra_seconds if compute_verdict(check_data_support(model)).usable else 0
        sample = sample_until_converged(sampler, SamplingBudget(extra_seconds, context.deadline))
        with context.progress.time_phase("summary"):
            estimates = summarise_posterior(model, quantities, sample)
            if warm_start := sampler.build_warm_start():
                return replace(estimates, arrays=estimates.arrays | save_warm_start(model, warm_start))
            return estimates

    return _PausedEstimation(sampler.draw_early_samples(), finish_sampling)
