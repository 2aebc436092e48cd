import io
import json
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.surveys import EXAMPLE_TABLES, read_test_survey

WREN_LAYOUT = {"responses": "wren"}


def list_dataset_ids(client):
    return [item["id"] for item in client.get("/v1/datasets", params={"limit": 500}).json()["items"]]


def test_dataset_is_created_retrieved_and_deleted(client):
    create_response = client.post_dataset_files(EXAMPLE_TABLES, WREN_LAYOUT)
    assert create_response.status_code == 201
    assert (
        create_response.json()["fingerprint"] == read_test_survey(WREN_LAYOUT, **EXAMPLE_TABLES).fingerprint
    )
    assert (create_response.json()["counts"]["sites"], create_response.json()["counts"]["visits"]) == (
        200,
        800,
    )
    location = create_response.headers["Location"]
    assert client.get(location).json() == create_response.json()
    assert client.delete(location).status_code == 204
    assert client.get(location).status_code == client.delete(location).status_code == 404


def test_fingerprint_is_equal_for_json_and_csv_uploads(client):
    rows = [{"site": "007", "y": 1, "wind": 0.1}, {"site": 7, "y": False}, {"site": 7, "y": 1, "wind": 2.0}]
    json_dataset = client.post("/v1/datasets", json={"visits": rows, "layout": {"responses": "y"}}).json()
    csv_dataset = client.post_dataset_files(
        {"visits": b"site,y,wind\n007,1,0.1\n7,0,\n7,1,2\n"}, {"responses": "y"}
    ).json()
    assert json_dataset["fingerprint"] == csv_dataset["fingerprint"]
    assert json_dataset["counts"]["sites"] == 2


def test_dry_run_returns_preview_without_storing(client):
    initial_ids = list_dataset_ids(client)
    files = {"visits": b"Wrens\nsite;when;wren\nA;13.02.2024;2\nA;14.02.2024;0\n"}
    response = client.post_dataset_files(files, WREN_LAYOUT, params={"dry_run": True})
    assert (response.status_code, list_dataset_ids(client)) == (200, initial_ids)
    assert response.json()["tables"]["visits"][0] == {
        "site": "A",
        "season": 1,
        "visit": 1,
        "when": 44,
        "wren": 2,
    }
    stored_dataset = client.post_dataset_files(files, WREN_LAYOUT).json()
    assert all(stored_dataset[key] == value for key, value in response.json().items() if key != "tables")


def test_tidy_tables_round_trip_as_archive_and_as_files(client, dataset):
    path = f"/v1/datasets/{dataset}"
    archive = client.get(f"{path}/tables").content
    layout = json.loads(zipfile.ZipFile(io.BytesIO(archive)).read("layout.json"))
    files = {role: client.get(f"{path}/tables/{role}").content for role in ("visits", "sites")}
    responses = [
        client.post_dataset_files({"archive": archive}, {}),
        client.post_dataset_files(files, layout),
    ]
    assert {response.json()["fingerprint"] for response in responses} == {
        client.get(path).json()["fingerprint"]
    }
    assert client.get(f"{path}/tables/species").status_code == 404


@pytest.mark.slow
def test_large_upload_is_parsed_and_validated_like_small_upload(client):
    rows = b"site,remark,wren\n" + b"".join(b"S%d,%s,1\n" % (site, b"x" * 2000) for site in range(5000))
    assert (
        client.post_dataset_files({"visits": rows}, WREN_LAYOUT).json()["fingerprint"]
        == read_test_survey(WREN_LAYOUT, visits=rows).fingerprint
    )
    assert (
        client.post_dataset_files({"visits": rows + b"S,x,-1\n"}, WREN_LAYOUT).json()["errors"][0]["row"]
        == 5002
    )


def test_concurrent_edits_all_apply_to_latest_version(client):
    first_version = client.post(
        "/v1/datasets", json={"visits": [{"id": 0, "site": "A", "wren": 1}], "layout": WREN_LAYOUT}
    ).json()
    path = f"/v1/datasets/{first_version['id']}/versions"

    def add_visit(visit_id):
        return client.post_json(path, tables={"visits": {"add": [{"id": visit_id, "site": "A", "wren": 0}]}})

    with ThreadPoolExecutor(4) as pool:
        assert sorted(dataset["version"] for dataset in pool.map(add_visit, range(1, 5))) == [2, 3, 4, 5]
    assert client.post(path, json={"tables": {"visits": {"delete": [9]}}}).status_code == 422
    assert client.delete(f"/v1/datasets/{first_version['id']}").status_code == 204
    versions = [
        (dataset["version"], dataset["counts"]["visits"]) for dataset in client.get_json(path)["items"]
    ]
    assert versions == [(5, 5), (4, 4), (3, 3), (2, 2)]


def test_delete_dataset_conflicts_while_fit_exists(client, dataset):
    job = client.run_fit(dataset, method={"name": "mle"})
    assert client.delete(f"/v1/datasets/{dataset}").status_code == 409
    assert [item["id"] for item in client.get("/v1/fits", params={"dataset": dataset}).json()["items"]] == [
        job["id"]
    ]
    assert client.delete(f"/v1/fits/{job['id']}").status_code == 204
    assert client.delete(f"/v1/datasets/{dataset}").status_code == 204


def test_pagination_lists_each_dataset_once_newest_first(client):
    created_ids = [client.upload_dataset(EXAMPLE_TABLES, **WREN_LAYOUT) for _ in range(3)]
    listed_datasets, query = [], {"limit": 2}
    while (page := client.get("/v1/datasets", params=query).json())["next"]:
        listed_datasets += page["items"]
        query["cursor"] = page["next"]
    assert [item["id"] for item in listed_datasets + page["items"]] == list_dataset_ids(client)
    assert list_dataset_ids(client)[:3] == created_ids[::-1]


def test_invalid_upload_returns_problem_details_without_storing(client):
    initial_ids = list_dataset_ids(client)
    response = client.post_dataset_files({"visits": b"site,wren\nnorth,1\nsouth,-3\n"}, WREN_LAYOUT)
    assert (response.status_code, response.headers["Content-Type"]) == (422, "application/problem+json")
    expected_location = {"table": "visits", "row": 3, "site": "south", "column": "wren", "value": "-3"}
    assert expected_location.items() <= response.json()["errors"][0].items()
    assert list_dataset_ids(client) == initial_ids


JSON_HEADERS = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("options", "expected_status", "expected_message"),
    [
        ({"json": {"histories": [[1]], "layout": {"response": "y"}}}, 422, "Did you mean 'responses'"),
        ({"json": {"histories": [[1]], "site": [{"a": 1}]}}, 422, "Did you mean 'sites'"),
        ({"json": {"histories": [[1, {"a": 1}]]}}, 422, "[0, 1]"),
        ({"json": {"visits": "visits.csv"}}, 422, "array of row objects"),
        ({"json": []}, 422, "JSON object"),
        ({"content": b"{", "headers": JSON_HEADERS}, 422, "not valid JSON"),
        ({"content": b'{"histories": [[Infinity, 1]]}', "headers": JSON_HEADERS}, 422, "integer count"),
        ({"content": b"site,y\nA,1\n", "headers": {"Content-Type": "text/csv"}}, 415, "multipart"),
        ({"files": EXAMPLE_TABLES, "data": {"layout": "{responses: wren}"}}, 422, "'layout'"),
        ({"files": EXAMPLE_TABLES, "data": {"layout": '{"responses": 3}'}}, 422, "'layout.responses'"),
        ({"files": {"sites": b"a\n1\n"}, "data": {"visits": "visits.csv"}}, 422, "visits=@FILE"),
        ({"files": [("visits", b"y\n1\n"), ("visits", b"y\n0\n")]}, 422, "twice"),
    ],
)
def test_malformed_upload_error_names_cause(client, options, expected_status, expected_message):
    response = client.post("/v1/datasets", **options)
    assert (response.status_code, expected_message in response.json()["detail"]) == (expected_status, True), (
        response.text
    )


def test_uploads_with_same_idempotency_key_create_one_dataset(client):
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    initial_ids = list_dataset_ids(client)
    with ThreadPoolExecutor(6) as pool:
        created_ids = {
            *pool.map(
                lambda _: client.post_dataset_files(EXAMPLE_TABLES, WREN_LAYOUT, headers=headers).json()[
                    "id"
                ],
                range(6),
            )
        }
    assert len(created_ids) == 1
    assert list_dataset_ids(client) == [*created_ids, *initial_ids]
    mismatch_response = client.post_dataset_files(
        EXAMPLE_TABLES, WREN_LAYOUT | {"missing": [5]}, headers=headers
    )
    assert (mismatch_response.status_code, mismatch_response.json()["errors"][0]["field"]) == (
        422,
        "Idempotency-Key",
    )


@pytest.mark.parametrize("unknown_id", ["0" * 32, "%00", "a'--"])
def test_unknown_id_returns_404(client, unknown_id):
    for path in ("datasets/{}", "fits/{}", "fits/{}/draws", "fits/{}?wait=5"):
        assert client.get(f"/v1/{path.format(unknown_id)}").json()["status"] == 404
