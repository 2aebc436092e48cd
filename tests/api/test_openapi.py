import json
import re

import yaml

from tests.support.openapi import OPENAPI_PATH, generate_openapi_yaml

OPENAPI_DOCUMENT = yaml.safe_load(OPENAPI_PATH.read_text(encoding="utf-8"))


def get_request_examples(path):
    body = OPENAPI_DOCUMENT["paths"][path]["post"]["requestBody"]["content"]["application/json"]
    return [example["value"] for example in body["examples"].values()]


def test_openapi_file_matches_application():
    assert OPENAPI_PATH.read_text(encoding="utf-8") == generate_openapi_yaml(), "Run: make openapi"


def test_openapi_references_match_schemas():
    referenced_schemas = set(
        re.findall(r"#/components/schemas/([\w-]+)", OPENAPI_PATH.read_text(encoding="utf-8"))
    )
    assert referenced_schemas == set(OPENAPI_DOCUMENT["components"]["schemas"])


def test_openapi_document_is_served_and_examples_succeed(get_deployment):
    client = get_deployment("embedded").client
    assert client.get("/openapi.json").json() == OPENAPI_DOCUMENT
    fit_jobs = [
        client.run_fit(
            **request | {"dataset": client.post("/v1/datasets", json=upload).raise_for_status().json()["id"]}
        )
        for upload in get_request_examples("/v1/datasets")
        for request in get_request_examples("/v1/fits")
    ]
    assert len(fit_jobs) == 6
    [schedule] = get_request_examples("/v1/schedules")
    assert client.post_json("/v1/schedules", **schedule | {"dataset": fit_jobs[0]["dataset"]})["next_run_at"]
    [edits] = get_request_examples("/v1/datasets/{dataset_id}/versions")
    assert client.post_json(f"/v1/datasets/{fit_jobs[-1]['dataset']}/versions", **edits)["version"] == 2
    fit_ids = {"FIT_ID": fit_jobs[1]["id"], "OTHER_FIT_ID": fit_jobs[0]["id"]}
    for path, methods in OPENAPI_DOCUMENT["paths"].items():
        operation = methods.get("post", {})
        if "analyses" in operation.get("tags", []) and "requestBody" in operation:
            body_json = re.sub(
                r"\w*FIT_ID", lambda match: fit_ids[match[0]], json.dumps(get_request_examples(path)[0])
            )
            assert client.run_analysis(path.format(fit_id=fit_ids["FIT_ID"]), **json.loads(body_json))[
                "result"
            ]["rows"]
