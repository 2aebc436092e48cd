import io

import numpy as np
import pandas as pd
import pytest

from examples.simulate import encode_csv, simulate_community
from occupancy_models.families.registry import FAMILIES

SPECIES = ["kite", "=owl", "wren, winter"]
TABLES = simulate_community(SPECIES, 60, 3, ["forest"], ["wind"], seed=2, years=[2019, 2020, 2022])
TABLES["visits"]["observer"] = np.random.default_rng(0).choice(["A", "B", "C", "D", "E", "F"], 540)


def upload_community(client, **additional_species):
    tables = TABLES | {"visits": TABLES["visits"] | additional_species}
    files = {role: encode_csv(columns) for role, columns in tables.items()}
    return client.upload_dataset(files, responses=[*SPECIES, *additional_species], season="year")


def download_draws(client, job, **query):
    response = client.get(f"/v1/fits/{job['id']}/draws", params={"format": "parquet", **query})
    return pd.read_parquet(io.BytesIO(response.raise_for_status().content))


def test_list_families_describes_formulas_priors_and_features(client):
    families = {family["name"]: family for family in client.get("/v1/families").json()["items"]}
    assert list(families) == list(FAMILIES)
    dynamic_family = families["dynamic"]
    assert [formula["name"] for formula in dynamic_family["formulas"]] == [
        "occupancy",
        "colonisation",
        "extinction",
        "detection",
    ]
    assert {prior["on"]: prior["prior"] for prior in dynamic_family["default_priors"]}[
        "intercept"
    ] == "logistic(0, 1)"
    assert list(families["binomial"]["refuses"]) == ["correlated_intercepts", "confirmations"]

    [selection] = [feature for feature in dynamic_family["combines_with"] if feature["name"] == "selection"]
    dataset_id = upload_community(client)
    body = {"dataset": dataset_id, "model": {"family": "dynamic", "selection": {}}, "method": {"name": "mle"}}
    response = client.post("/v1/fits", json=body)
    assert (response.status_code, response.json()["errors"][0]["field"]) == (422, selection["field"])
    assert selection["not_with"]["mle"] in response.json()["errors"][0]["message"]
    assert client.get("/v1/fits", params={"dataset": dataset_id}).json()["items"] == []


@pytest.mark.slow
def test_dynamic_community_with_observer_effect_is_usable_by_default(get_deployment):
    client = get_deployment("production").client
    model = {
        "family": "dynamic",
        "formulas": {"occupancy": "~ forest", "detection": "~ wind + (1 | observer)"},
        "community": {"shared_groups": "observer"},
    }
    job = client.run_fit(upload_community(client), model=model)
    result = job["result"]
    assert result["verdict"]["usable"]
    assert pd.DataFrame(result["parameters"])["kind"].value_counts().to_dict() == {
        "coefficient": 6,
        "sd": 7,
        "species": 18,
        "effect": 6,
    }
    assert list(download_draws(client, job))[3:] == [row["name"] for row in result["parameters"]]


def test_unpooled_fit_matches_single_species_fit(client):
    first_year_only = np.where(TABLES["visits"]["year"] == 2019, TABLES["visits"]["kite"], "")
    dataset_id = upload_community(client, absent=np.zeros(540, dtype=int), early=first_year_only)
    formulas = {"occupancy": "~ forest + year", "detection": "~ wind"}
    single_species_job = client.run_fit(dataset_id, model={"formulas": formulas, "species": "=owl"})
    job = client.run_fit(dataset_id, model={"formulas": formulas, "pooling": "none"})
    result = job["result"]
    assert [species_fit["usable"] for species_fit in result["by_species"]] == [True, True, True, False, False]
    assert not result["verdict"]["usable"]
    blocking_findings = {
        (finding["species"], finding["code"])
        for finding in result["verdict"]["findings"]
        if finding["blocking"]
    }
    assert blocking_findings >= {("absent", "no_detections"), ("early", "not_fitted")}
    assert {species for species, _ in blocking_findings} == {"absent", "early"}
    assert result["provenance"]["executables_built"] == 0

    np.testing.assert_allclose(
        download_draws(client, job, species="=owl"), download_draws(client, single_species_job), rtol=1e-9
    )
    assert len(download_draws(client, job).columns) == 3 + 4 * 5
    with pytest.raises(Exception, match="422"):
        download_draws(client, job, species="early")
