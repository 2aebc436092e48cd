"""Planning, serialised tasks, and merging."""

import numpy as np
import pytest

from examples.simulate import encode_csv, simulate_community
from occupancy_models.limits import Limits
from occupancy_models.pipeline.fitting import run_fit
from occupancy_models.pipeline.merging import merge_results
from occupancy_models.pipeline.planning import estimate_cost, plan_fit
from occupancy_models.pipeline.task_runner import run_task
from occupancy_models.pipeline.tasks import FitTask, create_tasks
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import read_test_survey

SPECIES = ["crake", "rail", "snipe"]


def create_plan(**method):
    tables = simulate_community(SPECIES, 150, 4, ["reeds"], ["dusk"], seed=5)
    survey = read_test_survey(
        {"responses": SPECIES}, **{role: encode_csv(table) for role, table in tables.items()}
    )
    model = {"pooling": "none", "formulas": {"occupancy": "~ reeds"}}
    return plan_fit(survey, FitRequest(model=model, method=method), Limits())


@pytest.mark.parametrize("use_gpu_plan", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_serialised_tasks_run_alone_in_reverse_order_give_the_same_draws(use_gpu_plan):
    method = {"draws": 200, "extra_seconds": 0, "seed": 7}
    plan = create_plan(**method)
    results = {}
    for task in reversed(create_tasks(plan, use_gpu_plan)):
        restored_task = FitTask.model_validate_json(task.model_dump_json())
        assert restored_task == task
        results[task.species] = run_task(create_plan(**method), restored_task)
    merged, expected = merge_results(plan, results), run_fit(plan, use_gpu_plan=use_gpu_plan)
    np.testing.assert_equal(merged.arrays, expected.arrays)
    assert merged.result.parameters == expected.result.parameters


def test_merging_reports_a_failed_task_and_raises_only_if_all_failed():
    plan = create_plan(name="mle")
    errors = {species: np.linalg.LinAlgError(species) for species in reversed(SPECIES)}
    with pytest.raises(np.linalg.LinAlgError, match="crake"):
        merge_results(plan, errors)
    merged = merge_results(plan, errors | {"rail": run_task(plan, create_tasks(plan)[1])})
    assert [row.usable for row in merged.result.by_species] == [False, True, False]


@pytest.mark.parametrize(
    ("model", "expected_cost"),
    [({}, 500), ({"species": ["crake", "rail"]}, 200), ({"community": {"max_species": 30}}, 3000)],
)
def test_cost_is_visits_times_modelled_species(model, expected_cost):
    assert estimate_cost(FitRequest(model=model), visit_count=100, species_count=5) == expected_cost
