"""Fits a prepared model by NUTS or maximum likelihood."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache

import jax
import numpy as np
from threadpoolctl import ThreadpoolController

from occupancy_models.arrays import FloatArray
from occupancy_models.design.basis_refinement import refine_basis
from occupancy_models.design.hessian_structure import find_hessian_blocks
from occupancy_models.design.model import PreparedModel, SeparateModels
from occupancy_models.engine.devices import DevicePlan, select_device
from occupancy_models.engine.padding import select_common_bucket
from occupancy_models.engine.shape_buckets import COMMON_FAMILIES, ShapeBucket, list_common_buckets
from occupancy_models.engine.target_builder import build_placeholder_target, build_target
from occupancy_models.errors import InputError
from occupancy_models.inference.compilation_cache import compilation_statistics
from occupancy_models.inference.jax_config import enable_double_precision
from occupancy_models.inference.mcmc.chains import ChainRunner
from occupancy_models.inference.mcmc.convergence_loop import SamplingBudget, sample_posterior
from occupancy_models.inference.mcmc.sampler import SamplerConfig
from occupancy_models.inference.optimisation.maximum_likelihood import maximise_likelihood
from occupancy_models.inference.progress import ProgressListener, ProgressReporter
from occupancy_models.pipeline.warm_start import load_warm_start, save_warm_start
from occupancy_models.results.checks.verdict import check_data_support, compute_verdict
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.results.draw_recorder import DrawRecorder
from occupancy_models.results.estimates import EstimationOutput
from occupancy_models.results.fit_builder import build_stored_fit, merge_species_fits
from occupancy_models.results.mle_summary import summarise_mle
from occupancy_models.results.posterior_summary import summarise_posterior
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.spec.request import NutsOptions

# Draws beyond the requested number are thinned to about this many values, to bound memory use.
MAX_RETAINED_VALUE_COUNT = 10_000_000
MIN_RETAINED_DRAW_COUNT = 1000
# An independently fitted species may use this multiple of an equal fraction of the job's remaining time.
SPECIES_TIME_BUDGET_FACTOR = 4
MAX_REFINEMENT_COUNT = 3
# A fit restarts with a refined basis only if the remaining time is this multiple of the elapsed time.
REFINEMENT_TIME_FACTOR = 10


@dataclass(frozen=True)
class _FitContext:
    device_plan: DevicePlan
    deadline: float  # on the monotonic clock
    listener: ProgressListener | None
    previous_fit: StoredFit | None
    bucket: ShapeBucket | None = None
    model_count: int = 1  # the number of independently fitted species


def fit_model(
    model: PreparedModel | SeparateModels,
    listener: ProgressListener | None = None,
    *,
    time_limit_seconds: float = math.inf,
    previous_fit: StoredFit | None = None,
    use_gpu_plan: bool | None = None,
) -> StoredFit:
    """Fits `model`, and reports the progress to `listener`.

    Sampling beyond the requested draws stops in time to return within `time_limit_seconds`. The sampler is
    warm-started from `previous_fit`. `use_gpu_plan` overrides the device selection.
    """
    # Other code in the same process, such as a notebook, may have disabled it.
    enable_double_precision()
    entries = model.models.values() if isinstance(model, SeparateModels) else [model]
    device_plan = select_device(
        [entry for entry in entries if isinstance(entry, PreparedModel)], use_gpu_plan
    )
    context = _FitContext(device_plan, time.monotonic() + time_limit_seconds, listener, previous_fit)
    # Idle BLAS threads busy-wait, and would compete with the chains for cores.
    with _get_threadpool_controller().limit(limits=1, user_api="blas"):
        if isinstance(model, SeparateModels):
            return _fit_separate_models(model, context)
        return _fit_single_model(model, context)


def _fit_separate_models(separate: SeparateModels, context: _FitContext) -> StoredFit:
    models = {
        species: entry for species, entry in separate.models.items() if isinstance(entry, PreparedModel)
    }
    context = replace(context, bucket=select_common_bucket(list(models.values())), model_count=len(models))
    previous_fits = context.previous_fit.species_fits if context.previous_fit else {}
    concurrency = context.device_plan.concurrent_species_count
    fractions, progress_lock, cancellation = np.zeros(len(models)), threading.Lock(), threading.Event()

    def fit_species(index: int, species: str) -> StoredFit | Exception:
        def report_progress(phase: str, fraction: float) -> None:
            if cancellation.is_set():
                raise CancelledError
            with progress_lock:
                fractions[index] = fraction
                if context.listener:
                    context.listener(phase, float(fractions.mean()))

        remaining_batch_count = (len(models) - 1 - index) // concurrency
        time_fraction = SPECIES_TIME_BUDGET_FACTOR / (SPECIES_TIME_BUDGET_FACTOR + remaining_batch_count)
        now = time.monotonic()
        deadline = now + time_fraction * (context.deadline - now)
        try:
            with context.device_plan.executor.register_fit():
                species_context = replace(
                    context,
                    deadline=deadline,
                    listener=report_progress,
                    previous_fit=previous_fits.get(species),
                )
                return _fit_single_model(models[species], species_context)
        except (InputError, np.linalg.LinAlgError) as error:
            return error
        finally:
            fractions[index] = 1

    executor = ThreadPoolExecutor(concurrency, thread_name_prefix="species")
    try:
        results = dict(zip(models, executor.map(fit_species, range(len(models)), models), strict=True))
    finally:
        # After an interrupt, the running fits stop at their next block of transitions.
        cancellation.set()
        executor.shutdown(wait=False, cancel_futures=True)
    if not any(isinstance(result, StoredFit) for result in results.values()):
        raise next(result for result in results.values() if isinstance(result, Exception))
    validation_errors = {
        species: entry for species, entry in separate.models.items() if not isinstance(entry, PreparedModel)
    }
    return merge_species_fits(
        separate, {species: (results | validation_errors)[species] for species in separate.models}
    )


class _BasisResolutionError(Exception):
    """A Gaussian process's basis does not match its estimated range. `refined_model` has a new basis."""

    def __init__(self, refined_model: PreparedModel) -> None:
        self.refined_model = refined_model


def _fit_single_model(model: PreparedModel, context: _FitContext) -> StoredFit:
    progress = ProgressReporter(context.listener)
    initial_executable_count = compilation_statistics.executable_count
    start_time, refinement_count = time.monotonic(), 0

    def check_basis(global_parameters: FloatArray) -> None:
        remaining_seconds = context.deadline - time.monotonic()
        has_time = remaining_seconds > REFINEMENT_TIME_FACTOR * (time.monotonic() - start_time)
        if (
            refinement_count < MAX_REFINEMENT_COUNT
            and has_time
            and (refined_model := refine_basis(model, global_parameters))
        ):
            raise _BasisResolutionError(refined_model)

    device = context.device_plan.device
    while True:
        try:
            with jax.default_device(device):
                estimates = _estimate_parameters(model, context, progress, check_basis)
        except _BasisResolutionError as error:
            model = error.refined_model
            refinement_count += 1
        else:
            return build_stored_fit(
                model,
                estimates,
                device.device_kind,
                compilation_statistics.executable_count - initial_executable_count,
                dict(progress.timings),
            )


def _estimate_parameters(
    model: PreparedModel,
    context: _FitContext,
    progress: ProgressReporter,
    check_basis: Callable[[FloatArray], None],
) -> EstimationOutput:
    method, chain_count = model.request.method, context.device_plan.chain_count
    with progress.time_phase("packing"):
        target = build_target(model, include_priors=isinstance(method, NutsOptions), bucket=context.bucket)
        quantities = ReportedQuantities.from_model(model)
    if not isinstance(method, NutsOptions):
        with progress.time_phase("optimisation"):
            optimum = maximise_likelihood(
                target, method, find_hessian_blocks(model) if model.random_effects else None
            )
        check_basis(optimum.parameters)
        with progress.time_phase("summary"):
            return summarise_mle(model, quantities, optimum)
    values_per_draw = chain_count * model.parameter_count
    memory_draw_limit = max(MAX_RETAINED_VALUE_COUNT // values_per_draw, MIN_RETAINED_DRAW_COUNT)
    storage_draw_limit = model.limits.max_draw_values // (context.model_count * values_per_draw)
    config = SamplerConfig(
        executor=context.device_plan.executor,
        chain_count=chain_count,
        max_retained_draw_count=max(method.draws, min(memory_draw_limit, storage_draw_limit)),
        warm_start=load_warm_start(model, context.previous_fit) if context.previous_fit else None,
        check_early_draws=check_basis,
    )
    # Extra sampling cannot make a fit usable if its data have a blocking finding.
    budget = SamplingBudget(
        method.extra_seconds if compute_verdict(check_data_support(model)).usable else 0, context.deadline
    )
    sample, warm_start = sample_posterior(
        target, method, config, DrawRecorder(model, quantities), budget, progress
    )
    with progress.time_phase("summary"):
        estimates = summarise_posterior(model, sample)
        return replace(
            estimates, arrays=estimates.arrays | (save_warm_start(model, warm_start) if warm_start else {})
        )


def precompile_executables() -> Iterator[ShapeBucket]:
    """Compiles the executables of the common shape buckets lazily, and yields each bucket when it is done."""
    for family in COMMON_FAMILIES:
        for bucket in list_common_buckets(len(family.predictors)):
            # Fits of these sizes run on the CPU.
            with jax.default_device(jax.devices("cpu")[0]):
                target = build_placeholder_target(family, bucket)
                target.compute_value_and_gradient(target.initial_position)
                ChainRunner.compile_kernel(target)
            yield bucket


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    return ThreadpoolController()
