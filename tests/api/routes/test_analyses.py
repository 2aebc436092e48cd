import io
import json
import re
import xml.etree.ElementTree as ElementTree

import pandas as pd
import pytest

from occupancy_api.openapi_examples import ANALYSIS_EXAMPLES
from tests.support.surveys import EXAMPLE_MODEL, EXAMPLE_TABLES


@pytest.fixture
def fit_id(client, dataset):
    return client.run_fit(dataset, model=EXAMPLE_MODEL)["id"]


def test_analysis_is_stored_reused_and_deleted_with_its_fit(client, fit_id, dataset):
    body = {"quantity": "occupied_sites"}
    response = client.post(f"/v1/fits/{fit_id}/states", params={"wait": 60}, json=body)
    job = response.json()
    assert (response.status_code, job["kind"], job["fits"], job["result"]["usable"]) == (
        202,
        "states",
        [fit_id],
        True,
    )
    assert client.get(response.headers["Location"]).json() == job
    assert client.post(f"/v1/fits/{fit_id}/states", json=body | {"interval": 0.95}).json() == job
    other_job = client.run_analysis(f"/v1/fits/{fit_id}/states", **body, interval=0.5)
    assert [
        analysis["id"] for analysis in client.get("/v1/analyses", params={"fit": fit_id}).json()["items"]
    ] == [
        other_job["id"],
        job["id"],
    ]
    assert client.get(f"/v1/fits/{job['id']}").status_code == 404

    assert client.delete(f"/v1/fits/{fit_id}").status_code == 204
    assert client.get(response.headers["Location"]).status_code == 404
    assert client.post(f"/v1/fits/{fit_id}/states", json=body).status_code == 404
    assert client.delete(f"/v1/datasets/{dataset}").status_code == 204


@pytest.mark.slow
def test_predictions_for_uploaded_table_are_truncated_inline_and_downloadable_in_full(client, fit_id):
    table = b"elev\n" + b"".join(b"%d\n" % (600 + row_index % 400) for row_index in range(100_010))
    mle_fit_id = client.run_fit(
        client.upload_dataset(EXAMPLE_TABLES, responses="wren"), model=EXAMPLE_MODEL, method={"name": "mle"}
    )["id"]
    options = {"options": json.dumps({"predictor": "occupancy"})}
    job = client.post(
        f"/v1/fits/{mle_fit_id}/predictions", params={"wait": 60}, files={"rows": table}, data=options
    ).json()
    result = job["result"]
    assert (result["tables"], len(result["rows"]), result["findings"][0]["code"]) == (
        {"rows": 100_010},
        100_000,
        "truncated",
    )
    csv_bytes, parquet_bytes = (
        client.get(f"/v1/analyses/{job['id']}/rows", params={"format": file_format}).content
        for file_format in ("csv", "parquet")
    )
    full_table = pd.read_parquet(io.BytesIO(parquet_bytes))
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(csv_bytes)), full_table)
    assert (len(full_table), full_table.iloc[7].to_dict()) == (100_010, result["rows"][7])
    assert "Did you mean 'rows'" in client.get(f"/v1/analyses/{job['id']}/row").json()["detail"]


@pytest.mark.parametrize(
    ("path", "body_json", "expected_message"),
    [
        ("/v1/fits/FIT/predictions", '{"rows": [{"elev": "high"}]}', "'high'"),
        ("/v1/fits/FIT/predictions", '{"rows": [{"elev": 1e999}]}', "elev"),
        ("/v1/fits/FIT/predictions", '{"row": []}', "Did you mean 'rows'"),
        ("/v1/fits/FIT/curves", '{"covariate": "elev", "at": {"wind": NaN}}', "wind"),
        ("/v1/fits/FIT/states", '{"quantity": "trend"}', "several seasons"),
        ("/v1/comparisons", '{"fits": ["FIT", "nothing\\u0000"]}', "no fit with this id"),
        ("/v1/designs", '{"question": "detect"}', "Give either a fit"),
        ("/v1/simulations", '{"parameters": {}, "dataset": "nothing"}', "no dataset"),
    ],
)
def test_invalid_analysis_request_is_rejected_before_enqueueing(
    client, fit_id, path, body_json, expected_message
):
    response = client.post(
        path.replace("FIT", fit_id),
        content=body_json.replace("FIT", fit_id),
        headers={"Content-Type": "application/json"},
    )
    assert (response.status_code, expected_message in response.text) == (422, True), response.text
    assert client.get("/v1/analyses", params={"fit": fit_id}).json()["items"] == []


@pytest.mark.slow
def test_analysis_rejects_unfinished_fit_and_flags_unusable_fit(client, dataset):
    running_job = client.submit_fit(dataset, method={"draws": 1_000_000})
    assert client.post(f"/v1/fits/{running_job['id']}/scores", json={}).status_code == 409
    assert client.get(f"/v1/fits/{running_job['id']}/report").status_code == 409
    client.post(f"/v1/fits/{running_job['id']}/cancel")
    short_fit_id = client.run_fit(dataset, method={"draws": 30, "extra_seconds": 0})["id"]
    result = client.run_analysis(f"/v1/fits/{short_fit_id}/states", quantity="occupied_sites")["result"]
    assert (result["usable"], result["findings"][0]["code"]) == (False, "fit_not_usable")


def test_simulation_creates_dataset_whose_fit_recovers_parameters(client):
    request = ANALYSIS_EXAMPLES["simulations"] | {
        "design": ANALYSIS_EXAMPLES["simulations"]["design"] | {"sites": 2000}
    }
    job = client.run_analysis("/v1/simulations", **request)
    dataset_id = job["result"]["dataset"]
    assert client.get(f"/v1/datasets/{dataset_id}").json()["counts"]["visits"] == 6000
    for row in client.run_fit(dataset_id, model=request["model"], method={"name": "mle"})["result"][
        "parameters"
    ]:
        assert abs(row["estimate"] - request["parameters"][row["name"]]) < 3 * row["sd"] < 1
    assert client.run_analysis("/v1/simulations", **request)["result"]["dataset"] != dataset_id


def test_report_is_generated_once_and_figures_are_downloadable(client, fit_id):
    pending_response = client.get(f"/v1/fits/{fit_id}/report", params={"wait": 0})
    assert (pending_response.status_code, pending_response.json()["kind"]) == (202, "report")
    page = client.get(f"/v1/fits/{fit_id}/report")
    assert (page.status_code, page.headers["content-type"]) == (200, "text/html; charset=utf-8")
    assert "default-src 'none'" in page.headers["content-security-policy"]
    figure_names = re.findall(r"<code>(.*?)</code>", page.text)
    assert {"traces.svg", "curves-occupancy.svg", "check.svg", "visits.svg", "sites.svg"} < set(figure_names)
    for name in figure_names:
        assert ElementTree.fromstring(client.get(f"/v1/fits/{fit_id}/report/{name}").content).tag.endswith(
            "svg"
        )
    assert client.get(f"/v1/fits/{fit_id}/report/trace.svg").status_code == 404
    assert len(client.get("/v1/analyses", params={"fit": fit_id}).json()["items"]) == 1
