"""Renders the report in a headless browser."""

import html
import json
import re
import subprocess

import pytest

from examples.simulate import simulate_community
from occupancy_models.analyses.base import AnalysisInputs, ExecutionContext
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.reports.renderer import render_report
from tests.support.analyses import fit_test_model
from tests.support.processes import require_executable
from tests.support.surveys import build_test_survey

SPECIES_NAMES = ['<img src=x onerror="document.title=1">', "$x^$ & _wren", "鷦鷯"]
# The report's content security policy forbids scripts, so a parent page takes the measurements.
PROBE_HTML = """<iframe style="width: 420px" srcdoc="PAGE"></iframe><script>onload = () => {
  const page = document.querySelector("iframe").contentDocument;
  document.body.textContent = JSON.stringify({
    widths: [...page.images].map(image => image.naturalWidth),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    headings: [...page.querySelectorAll("h2")].map(heading => heading.textContent),
    text: page.body.textContent});
}</script>"""


@pytest.mark.slow
def test_report_renders_figures_escapes_names_and_fits_narrow_viewport(tmp_path):
    browser = require_executable("chromium", "chromium-browser", "google-chrome")
    tables = simulate_community(SPECIES_NAMES, 60, 3, ["<b>elev"], [], seed=2, years=[2020, 2021, 2022])
    survey = build_test_survey(tables, responses=SPECIES_NAMES, season="year")
    page, figures = render_report(
        AnalysisInputs([fit_test_model(survey, "~ `<b>elev` + year", model={"pooling": "none"})]),
        ExecutionContext(fit_model),
    )
    assert not re.search(rb"(src|href)=\"(?!data:|#)", page)

    (tmp_path / "probe.html").write_text(
        '<meta charset="utf-8">' + PROBE_HTML.replace("PAGE", html.escape(page.decode())), "utf-8"
    )
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-background-networking",
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    process = subprocess.run(
        [browser, *options, "--dump-dom", (tmp_path / "probe.html").as_uri()],
        capture_output=True,
        check=True,
        timeout=120,
    )
    measurements = json.loads(html.unescape(re.search("<body>(.*)</body>", process.stdout.decode(), re.S)[1]))
    assert (len(measurements["widths"]), min(measurements["widths"]) > 300, measurements["overflow"]) == (
        len(figures),
        True,
        0,
    )
    assert {"Trend", "Sites occupied", "Covariates", "Convergence", "Methods"} < set(measurements["headings"])
    assert all(name in measurements["text"] for name in SPECIES_NAMES)
    assert "could not be computed" not in measurements["text"]
