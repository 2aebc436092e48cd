"""Splits a plan into serialisable tasks."""

from pydantic import ConfigDict

from occupancy_models.engine.devices import DevicePlan, select_device
from occupancy_models.engine.padding import select_common_bucket
from occupancy_models.engine.shape_buckets import ShapeBucket
from occupancy_models.pipeline.planning import FitPlan
from occupancy_models.spec.request import StrictModel


class FitTask(StrictModel):
    """One model of a plan, with every setting that depends on the other models or on the planning host.

    Its draws therefore do not depend on the order of the tasks, or on which others run in the same process.
    """

    model_config = ConfigDict(frozen=True)

    species: str | None  # None unless the plan fits its species independently
    seed: int
    bucket: ShapeBucket | None  # shared by independent species; None if the model alone determines it
    device_plan: DevicePlan
    max_draw_value_count: int  # this task's share of the limit `max_draw_values`


def create_tasks(plan: FitPlan, use_gpu_plan: bool | None = None) -> list[FitTask]:
    """Creates a task for each of `plan.task_models`. `use_gpu_plan` overrides the device selection."""
    models = list(plan.task_models.values())
    bucket = None if None in plan.task_models else select_common_bucket(models)
    device_plan = select_device(models, plan.max_task_cost, use_gpu_plan)
    return [
        FitTask(
            species=species,
            seed=plan.request.method.seed,
            bucket=bucket,
            device_plan=device_plan,
            max_draw_value_count=model.limits.max_draw_values // len(models),
        )
        for species, model in plan.task_models.items()
    ]
