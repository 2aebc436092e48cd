"""Tests of the HTTP client against a real service, and of the library, which has the same interface."""

import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import arviz
import httpx
import numpy as np
import pandas as pd
import pytest

import occupancy_models
from occupancy_client import Client, FindingWarning, JobError, RefusedError, ServiceError, UnusableWarning
from occupancy_models.errors import InputError
from tests.support.processes import find_free_port
from tests.support.surveys import EXAMPLE_MODEL, EXAMPLE_TABLES

DATA_FRAMES = {role: pd.read_csv(BytesIO(content)) for role, content in EXAMPLE_TABLES.items()}
LAYOUT = {"responses": "wren"}


@pytest.fixture
def client(get_deployment):
    with Client(str(get_deployment("embedded").client.base_url)) as client:
        yield client


@pytest.fixture(params=["client", "library"])
def interface(request, fast_startup_settings, monkeypatch):
    """The functions that create a dataset and run a standalone analysis."""
    if request.param == "client":
        client = request.getfixturevalue("client")
        return client.upload, client.analyse
    monkeypatch.setenv("OCCUPANCY_CACHE_DIR", str(fast_startup_settings["cache_dir"]))
    return occupancy_models.read, occupancy_models.analyse


def test_interface_returns_estimates_predictions_and_draws(interface, tmp_path):
    read, analyse = interface
    dataset, phases = read(**DATA_FRAMES, layout=LAYOUT), []
    assert dataset.summary["fingerprint"] == read(**EXAMPLE_TABLES, layout=LAYOUT).summary["fingerprint"]
    fit = dataset.fit(EXAMPLE_MODEL["formulas"], progress=lambda phase, _: phases.append(phase))
    assert (fit.usable, bool(phases), "Verdict: usable" in repr(fit)) == (True, True, True)

    slopes = fit.draws().posterior["occupancy"].sel(occupancy_term="scale(elev)")
    assert float(slopes.mean()) == pytest.approx(fit.parameters.loc["occupancy[scale(elev)]", "estimate"])
    assert len(arviz.summary(fit.draws())) == 4
    assert len(pd.read_parquet(fit.write_draws(tmp_path / "new" / "draws.parquet"))) == 4000

    grid = pd.DataFrame({"elev": [1000, np.nan, 600]}, index=[7, 3, 5])
    with pytest.warns(FindingWarning, match="1 rows were empty or had a missing covariate"):
        predictions = fit.predict(grid, missing="drop")
    assert predictions.index.tolist() == fit.predict(grid["elev"].dropna()).index.tolist() == [7, 5]
    assert predictions["estimate"].tolist() == pytest.approx([0.22, 0.86], abs=0.03)
    assert fit.analyse("states", quantity="occupied_sites").rows["observed"].tolist() == [111]

    null_fit = dataset.fit()
    ranking = analyse("comparisons", fits=[null_fit, fit]).rows.sort_values("rank")
    assert ranking["fit"].tolist() == [fit.id, null_fit.id]
    assert 0.5 < null_fit.predict()["estimate"].item() < 0.7
    assert len(fit.predict(grid.dropna(), average={fit: 1, null_fit: np.float64(1)})) == 2
    parameters = {"occupancy[(Intercept)]": 9, "detection[(Intercept)]": 30}
    simulated_dataset = analyse("simulations", parameters=parameters, dataset=dataset).dataset
    assert simulated_dataset.counts["detections"] > 790


def test_interface_rejects_invalid_input_and_warns_of_unusable_fit(interface):
    read, _ = interface
    dataset = read(**DATA_FRAMES, layout=LAYOUT)
    for call, expected_message in [
        (lambda: read(vists=DATA_FRAMES["visits"]), "Did you mean 'visits'"),
        (lambda: read(**DATA_FRAMES, layout={"response": "wren"}), "Did you mean 'responses'"),
        (lambda: dataset.fit({"detection": "~ wnd"}), "Did you mean 'wind'"),
        (lambda: dataset.fit(famly="dynamic"), "Did you mean 'family'"),
    ]:
        with pytest.raises((RefusedError, InputError), match=expected_message):
            call()
    with pytest.warns(UnusableWarning, match="not_converged") as warning_records:
        fit = dataset.fit(method={"draws": 20, "extra_seconds": 0})
    assert (fit.usable, warning_records[0].filename) == (False, __file__)
    with pytest.warns(UnusableWarning):
        fit.predict()
    with pytest.raises(ValueError, match="has no draws"):
        dataset.fit(method="mle").draws()


def test_read_aligns_data_frames_by_index():
    histories = pd.DataFrame(
        [[1, 0], [0, 0], [np.nan, np.nan], [1, 1]], columns=["y1", "y2"], index=[4, 2, 9, 6]
    )
    sites = pd.DataFrame({"elev": [1.234, 2.345, 3.456, 4.567]}, index=histories.index)
    survey = occupancy_models.read(histories=histories, sites=sites.sort_index()).survey
    assert dict(zip(survey.sites, survey.site_covariates["elev"].values, strict=True)) == {
        f"row {site}": elev for site, elev in sites["elev"].items()
    }
    multi_index, duplicate_index = pd.MultiIndex.from_product([["n", "s"], [0, 1]]), pd.Index([0, 1, 0, 1])
    for index in (multi_index, pd.RangeIndex(4)):
        survey = occupancy_models.read(
            histories=histories.set_axis(index), sites=sites.set_axis(index)[::-1]
        ).survey
        assert survey.get_variable("elev").values.tolist() == [1.234, 1.234, 2.345, 2.345, 4.567, 4.567]
    for tables in [
        {"histories": histories, "sites": sites.reset_index(drop=True)},
        {"histories": histories.set_axis(duplicate_index), "sites": sites.set_axis(duplicate_index)[::-1]},
        {"visits": pd.DataFrame({"site": [2, 2, 4], "wren": [1, 0, 0]}), "sites": sites},
    ]:
        with pytest.raises(InputError):
            occupancy_models.read(**tables)
    soil = pd.DataFrame({"soil": pd.Categorical([1, 2, 10, 1])}, index=histories.index)
    with pytest.raises(InputError, match=r"factor\(soil\)"):
        occupancy_models.read(histories=histories, sites=soil).fit({"occupancy": "~ soil"})

    visits = DATA_FRAMES["visits"]
    matrices = {name: visits.pivot(index="site", columns="visit", values=name) for name in ("wren", "wind")}
    read = occupancy_models.read
    for wren, wind, sites in [
        (*matrices.values(), DATA_FRAMES["sites"].set_index("site")[::-1]),
        (
            *(matrix.to_numpy() for matrix in matrices.values()),
            {"elev": DATA_FRAMES["sites"]["elev"].to_numpy()},
        ),
    ]:
        survey = read(histories=wren, visit_covariates={"wind": wind}, sites=sites).survey
        products = (
            survey.get_variable("elev").values
            * survey.get_variable("wind").values
            * survey.get_detections()[0]
        )
        merged = visits.merge(DATA_FRAMES["sites"])
        assert products.sum() == pytest.approx((merged.elev * merged.wind * merged.wren).sum())


def test_load_restores_saved_fit(tmp_path, fast_startup_settings, monkeypatch):
    monkeypatch.setenv("OCCUPANCY_CACHE_DIR", str(fast_startup_settings["cache_dir"]))
    fit = occupancy_models.read(**DATA_FRAMES, layout=LAYOUT).fit(EXAMPLE_MODEL["formulas"])
    fit.save(tmp_path / "wren.fit")
    loaded_fit = occupancy_models.load(tmp_path / "wren.fit")
    assert (loaded_fit.result, loaded_fit.predict({"elev": [700]}).equals(fit.predict({"elev": [700]}))) == (
        fit.result,
        True,
    )


def test_client_lists_retrieves_and_cancels_job(client):
    job = client.submit(client.upload(**EXAMPLE_TABLES, layout=LAYOUT), method={"draws": 1_000_000})
    assert client.items("fits", most=1)[0]["id"] == job.id
    client.job(job.id).cancel()
    with pytest.raises(JobError, match="cancelled"):
        job.wait()
    with pytest.raises(ServiceError, match="no fit") as error_info:
        client.job("?a#b")
    assert error_info.value.status == 404


def test_retry_after_lost_response_creates_no_duplicates(get_deployment, client):
    service_client, idempotency_keys = get_deployment("embedded").client, []

    class UnreliableProxyHandler(BaseHTTPRequestHandler):
        """Forwards each POST, but drops the first response and replaces the second with a 502."""

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            response = service_client.post(self.path, content=body, headers=dict(self.headers))
            idempotency_keys.append(self.headers["Idempotency-Key"])
            if idempotency_keys.count(idempotency_keys[-1]) > 1:
                response = (
                    response
                    if idempotency_keys.count(idempotency_keys[-1]) > 2
                    else httpx.Response(502, json={})
                )
                self.send_response(response.status_code)
                self.send_header("Content-Type", response.headers["Content-Type"])
                self.end_headers()
                self.wfile.write(response.content)

    initial_counts = [len(client.items(kind)) for kind in ("datasets", "fits")]
    with ThreadingHTTPServer(("127.0.0.1", 0), UnreliableProxyHandler) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        proxied_client = Client(f"127.0.0.1:{proxy.server_port}")
        proxied_client.submit(proxied_client.upload(**DATA_FRAMES, layout=LAYOUT))
        proxy.shutdown()
    assert (len(idempotency_keys), len(set(idempotency_keys))) == (6, 2)
    assert [len(client.items(kind)) - 1 for kind in ("datasets", "fits")] == initial_counts


def test_connection_error_names_url():
    port = find_free_port()
    with pytest.raises(ServiceError, match=f"{port} is unreachable"):
        Client(f"http://127.0.0.1:{port}", retry_seconds=0).items("fits")


def test_client_does_not_import_library_or_jax():
    program = "import sys, occupancy_client; sys.exit(bool({'occupancy_models', 'jax'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
