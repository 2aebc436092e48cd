import io
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import arviz as az
import numpy as np
import pandas as pd
import pytest

from tests.support.deployments import DEPLOYMENT_KINDS
from tests.support.surveys import EXAMPLE_MODEL, EXAMPLE_TABLES


def download_table(client, job, table="draws", **query):
    return client.get(f"/v1/fits/{job['id']}/{table}", params=query)


def test_example_fit_recovers_true_parameters(client, dataset):
    response = client.post("/v1/fits", params={"wait": 60}, json={"dataset": dataset, "model": EXAMPLE_MODEL})
    job = response.json()
    assert (response.status_code, job["status"], job["progress"], job["error"]) == (202, "succeeded", 1, None)
    assert client.get(response.headers["Location"]).json() == job
    result = job["result"]
    assert result["verdict"] == {"usable": True, "findings": []}
    for row, true_value in zip(result["parameters"], [0.4, -1.0, 2.4, -0.2], strict=True):
        assert abs(row["estimate"] - true_value) < 3 * row["sd"] < 2
    provenance = result["provenance"]
    assert provenance["fingerprint"] == client.get(f"/v1/datasets/{dataset}").json()["fingerprint"]
    assert (provenance["model"]["species"], provenance["seed"], len(provenance["priors"])) == (["wren"], 1, 4)
    assert provenance["executables_built"] == 0
    assert {"jax", "numpyro", "occupancy"} <= set(provenance["versions"])


@pytest.mark.slow
def test_draws_are_identical_across_deployments(get_deployment):
    clients = [get_deployment(kind).client for kind in DEPLOYMENT_KINDS]
    jobs = [
        client.run_fit(client.upload_dataset(EXAMPLE_TABLES, responses="wren"), model=EXAMPLE_MODEL)
        for client in clients
    ]
    embedded_csv, production_csv = (
        download_table(client, job, format="csv").text for client, job in zip(clients, jobs, strict=True)
    )
    assert embedded_csv == production_csv
    assert embedded_csv.count("\n") == 4001


def test_draws_agree_across_netcdf_parquet_and_csv(client, dataset, tmp_path):
    # The draw count spans several storage chunks.
    job = client.run_fit(dataset, model=EXAMPLE_MODEL, method={"chains": 2, "draws": 15_001})
    rows = job["result"]["parameters"]
    (tmp_path / "draws.nc").write_bytes(download_table(client, job).content)
    inference_data = az.from_netcdf(tmp_path / "draws.nc")
    summary = az.summary(inference_data, round_to="none")
    assert list(summary.index) == [row["name"] for row in rows]
    np.testing.assert_allclose(summary["mean"], [row["estimate"] for row in rows])
    assert (
        inference_data.sample_stats["diverging"].shape,
        inference_data.sample_stats["diverging"].dtype,
    ) == ((2, 15_001), bool)

    parquet_table = pd.read_parquet(io.BytesIO(download_table(client, job, format="parquet").content))
    csv_table = pd.read_csv(io.BytesIO(download_table(client, job, format="csv").content), dtype=str).astype(
        float
    )
    assert list(parquet_table) == list(csv_table) == [".chain", ".iteration", ".draw", *summary.index]
    assert np.array_equal(parquet_table, csv_table)
    assert parquet_table.iloc[15_001, :3].tolist() == [2, 1, 15_002]
    assert parquet_table.loc[15_001, "detection[wind]"] == inference_data.posterior["detection"][1, 0].sel(
        detection_term="wind"
    )


def test_maximum_likelihood_fit_has_criteria_and_parameters_but_no_draws(client, dataset):
    job = client.run_fit(dataset, model=EXAMPLE_MODEL, method={"name": "mle"}, where={"elev": {"min": 700}})
    result = job["result"]
    assert result["criteria"]["aic"] == pytest.approx(8 - 2 * result["criteria"]["log_likelihood"])
    assert result["data"]["sites"] == (pd.read_csv(io.BytesIO(EXAMPLE_TABLES["sites"]))["elev"] >= 700).sum()
    assert download_table(client, job, "parameters").json() == result["parameters"]
    table = pd.read_csv(io.StringIO(download_table(client, job, "parameters", format="csv").text))
    np.testing.assert_allclose(table["p_value"], [row["p_value"] for row in result["parameters"]])
    assert download_table(client, job).status_code == 409


@pytest.mark.parametrize(
    ("body", "expected_field", "expected_message"),
    [
        ({"dataset": "nothing"}, "dataset", "no dataset"),
        ({"modle": {}}, "modle", "Did you mean 'model'"),
        ({"model": {"formula": {}}}, "model.formula", "Did you mean 'formulas'"),
        ({"model": {"family": "ocupancy"}}, "model.family", "Did you mean 'occupancy'"),
        ({"model": {"formulas": {"detect": "~ 1"}}}, "model", "Did you mean 'detection'"),
        ({"model": {"formulas": {"detection": "~ eval(1)"}}}, "model.formulas.detection", "'eval'"),
        ({"model": {"formulas": {"detection": "~ wnd"}}}, "model.formulas.detection", "Did you mean 'wind'"),
        ({"model": {"priors": [{"on": "slope", "prior": "normal(0)"}]}}, "model.priors.0.prior", "location"),
        (
            {"model": {"priors": [{"on": "intercept", "prior": "normal(0, 1)"}]}, "method": {"name": "mle"}},
            None,
            "no priors",
        ),
        ({"method": {"chain": 2}}, "method.chain", "Did you mean 'chains'"),
        ({"method": {"chains": 0}}, "method.chains", "greater than or equal to 1"),
        ({"method": {"name": "gibbs"}}, "method", "'nuts', 'mle'"),
        ({"where": {"elev": {"minimum": 1}}}, "where.elev.minimum", "Did you mean 'min'"),
        ({"time_limit": 1e9}, "time_limit", "OCCUPANCY_JOB_SECONDS"),
    ],
)
def test_invalid_fit_request_is_rejected_before_enqueueing(
    client, dataset, body, expected_field, expected_message
):
    response = client.post("/v1/fits", json={"dataset": dataset} | body)
    assert response.status_code == 422
    assert any(
        error_detail.get("field") == expected_field and expected_message in str(error_detail)
        for error_detail in response.json()["errors"]
    ), response.text
    assert client.get("/v1/fits", params={"dataset": dataset}).json()["items"] == []


@pytest.mark.parametrize(
    "json_fragment",
    [
        '"interval": NaN',
        '"where": {"elev": Infinity}',
        '"where": {"\\ud800": 1}',
        '"\\ud800": 1',
        '"a": [',
        '"method": 1e999',
    ],
)
def test_non_standard_json_is_rejected(client, dataset, json_fragment):
    body = f'{{"dataset": "{dataset}", {json_fragment}}}'
    assert (
        client.post("/v1/fits", content=body, headers={"Content-Type": "application/json"}).status_code == 422
    )


def test_missing_json_content_type_is_named_in_error(client, dataset):
    assert "Content-Type" in client.post("/v1/fits", data={"dataset": dataset}).json()["detail"]


def test_requests_with_same_idempotency_key_create_one_job(client, dataset):
    headers = {"Idempotency-Key": str(uuid.uuid4())}

    def post_fit(seed):
        body = {"dataset": dataset, "method": {"name": "mle", "seed": seed}}
        return client.post("/v1/fits", params={"wait": 60}, json=body, headers=headers)

    with ThreadPoolExecutor(6) as pool:
        jobs = [response.json() for response in pool.map(post_fit, [1] * 6)]
    assert {(job["id"], job["status"], job["attempts"]) for job in jobs} == {(jobs[0]["id"], "succeeded", 1)}
    assert len(client.get("/v1/fits", params={"dataset": dataset}).json()["items"]) == 1
    assert post_fit(2).status_code == 422


@pytest.mark.slow
def test_fit_reports_progress_and_is_cancellable_when_running_or_queued(client, dataset):
    running_job = client.submit_fit(dataset, method={"draws": 1_000_000}, wait=0.2)
    queued_job = client.submit_fit(dataset)
    assert (running_job["result"], queued_job["status"]) == (None, "queued")
    initial_progress = client.wait_for_job_state(running_job, phase="sampling")["progress"]
    while (current_progress := client.get_job(running_job)["progress"]) == initial_progress:
        time.sleep(0.1)
    assert initial_progress < current_progress < 1
    assert download_table(client, running_job).status_code == 409
    assert [job["id"] for job in client.get("/v1/fits", params={"status": "running"}).json()["items"]] == [
        running_job["id"]
    ]

    for job in (queued_job, running_job):
        assert client.post(f"/v1/fits/{job['id']}/cancel").json()["status"] == "cancelled"
    finished_job = client.run_fit(dataset)
    assert (client.get_job(queued_job)["attempts"], client.get_job(running_job)["status"]) == (0, "cancelled")
    assert client.post(f"/v1/fits/{finished_job['id']}/cancel").json() == finished_job


@pytest.mark.slow
def test_fit_exceeding_time_limit_fails_without_retry(client, dataset):
    job = client.submit_fit(dataset, method={"draws": 1_000_000}, time_limit=0.5, wait=120)
    assert (job["status"], job["error"]["code"], job["attempts"]) == ("failed", "time_limit", 1)
    assert client.run_fit(dataset)["attempts"] == 1
