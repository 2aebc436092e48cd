"""End-to-end tests of the web pages in Chromium. Set SCREENSHOTS to a directory to save screenshots."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from occupancy_models.examples import EXAMPLE_DATASETS
from tests.support.deployments import start_deployment
from tests.support.processes import require_executable
from tests.support.surveys import EXAMPLE_TABLES

pytestmark = pytest.mark.slow
expect.set_options(timeout=60_000)

HTML_INJECTION_TEXT = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    executable_path = require_executable("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path)


@pytest.fixture
def open_home_page(browser):
    """Yield a function that opens the home page. Fail on any external request, script error or dialog."""
    page_errors = []

    def open_page(deployment, **options):
        origin = str(deployment.client.base_url).rstrip("/")
        context = browser.new_context(base_url=origin, viewport={"width": 1100, "height": 800}, **options)
        context.route(
            lambda url: not url.startswith(origin), lambda route: page_errors.append(route.request.url)
        )
        page = context.new_page()
        page.on("pageerror", page_errors.append)
        page.on("dialog", page_errors.append)
        page.on(
            "console", lambda message: "Content Security" in message.text and page_errors.append(message.text)
        )
        page.goto("/")
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert page_errors == []


def check_layout(page, name):
    """Check that the page has no horizontal overflow at 400 px, and optionally save a screenshot."""
    if screenshot_directory := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=Path(screenshot_directory, f"{name}.png"), full_page=True)
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400, name
    page.set_viewport_size({"width": 1100, "height": 800})


def select_file(page, field, content, name="survey.csv"):
    page.set_input_files(f"#{field}", {"name": name, "mimeType": "text/csv", "buffer": content})


def click_button(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def wait_for_report(page):
    report = page.frame_locator("iframe.report")
    expect(report.get_by_role("heading", name="Methods")).to_be_attached()
    return report


def test_upload_to_report_workflow_recovers_from_input_errors(get_deployment, open_home_page):
    page = open_home_page(get_deployment("embedded"))
    client = get_deployment("embedded").client
    check_layout(page, "upload")
    select_file(page, "main", EXAMPLE_TABLES["visits"].replace(b"wren", HTML_INJECTION_TEXT.encode()))
    page.get_by_label(HTML_INJECTION_TEXT).select_option("responses")
    select_file(page, "sites", EXAMPLE_TABLES["sites"] + b"S001,5\n")
    click_button(page, "Import survey")
    expect(page.locator("#faults-sites")).to_contain_text("S001")
    check_layout(page, "upload_rejected")

    # The main file is still selected.
    select_file(page, "sites", EXAMPLE_TABLES["sites"])
    click_button(page, "Import survey")
    expect(page.locator(".counts")).to_contain_text("261")
    page.locator("#predictor-occupancy").get_by_label("elev").check()
    expect(page.locator("#predictor-colonisation")).to_be_hidden()
    page.fill("#formula-detection", "wnd")
    click_button(page, "Fit")
    expect(page.locator("#faults-formula-detection")).to_contain_text("Did you mean 'wind'?")
    check_layout(page, "model_rejected")

    page.fill("#formula-detection", "wind")
    click_button(page, "Fit")
    report = wait_for_report(page)
    expect(report.get_by_role("heading", level=1)).to_have_text(HTML_INJECTION_TEXT)
    expect(report.locator(".verdict")).to_contain_text("can be used")
    page.wait_for_function("() => document.querySelector('iframe').offsetHeight > 2000")
    check_layout(page, "report")
    model = client.get_job({"id": page.url.split("/")[-1].partition("#")[0]})["request"]["model"]
    assert model["formulas"] == {"occupancy": "~ scale(elev)", "detection": "~ wind"}
    with page.expect_download() as download:
        page.get_by_role("link", name="Estimates (CSV)").click()
    assert "occupancy[scale(elev)]" in download.value.path().read_text()

    page.get_by_role("link", name="Change the model").click()
    expect(page.locator("#predictor-occupancy").get_by_label("elev")).to_be_checked()
    expect(page.locator("#formula-detection")).to_have_value("wind")
    for name in ("Fits", "Datasets"):
        page.get_by_role("link", name=name, exact=True).click()
        expect(page.get_by_role("link", name=HTML_INJECTION_TEXT)).to_be_visible()
        check_layout(page, name.lower())


def test_column_mapping_groups_numbered_columns(get_deployment, open_home_page):
    page = open_home_page(get_deployment("embedded"))
    rows = [
        f"P{index},{index % 2},0,{index % 3 // 2},{index},2,{index % 4},{index / 7:.2f}"
        for index in range(20)
    ]
    select_file(page, "main", "\n".join(["pile,y.1,y.2,y.3,wind.1,wind.2,wind.3,forest", *rows]).encode())
    expect(page.get_by_text("Numbered columns")).to_be_visible()
    page.get_by_label("a site, with a column").check()
    expect(page.get_by_label("y.1 … y.3")).to_have_value("responses")
    page.get_by_label("pile").select_option("site")
    click_button(page, "Import survey")
    expect(page.locator("#faults-columns")).to_contain_text("wind.1")
    page.get_by_label("wind.1 … wind.3").select_option("visit_covariates")
    page.get_by_label("Species name").fill("beetle")
    check_layout(page, "histories")
    click_button(page, "Import survey")
    expect(page.get_by_role("heading", level=1)).to_have_text("beetle")
    expect(page.locator("#predictor-detection").get_by_label("wind")).to_be_visible()
    expect(page.locator("#predictor-occupancy").get_by_label("wind")).to_have_count(0)


def test_column_mapping_prompts_for_seasons_and_marks_response_range(get_deployment, open_home_page):
    page = open_home_page(get_deployment("embedded"))
    page.get_by_label("a site, with a column").check()
    select_file(page, "main", b"y2019_1,y2019_2,y2020_1,y2020_2\n1,0,0,0\n0,0,1,1\n")
    expect(page.get_by_label("y2019_1")).to_be_visible()
    click_button(page, "Import survey")
    expect(page.locator("#faults-seasons")).to_be_visible()
    page.fill("#seasons", "2019-2020")
    click_button(page, "Import survey")
    expect(page.locator(".counts")).to_contain_text("seasons2")

    page.goto("/")
    select_file(page, "main", EXAMPLE_DATASETS["woodland"].tables["visits"])
    for index, species in enumerate(("robin", "hawfinch")):
        page.locator("[data-range-end]").nth(index).select_option(species)
    click_button(page, "Mark this range as detections")
    click_button(page, "Import survey")
    expect(page.locator(".counts")).to_contain_text("species10")


def test_fit_page_shows_progress_and_cancels_fit(get_deployment, open_home_page):
    page = open_home_page(get_deployment("embedded"))
    page.get_by_role("button", name="Woodland").click()
    click_button(page, "None")
    click_button(page, "Fit")
    expect(page.locator("#faults-species")).to_be_visible()
    page.get_by_label("robin").check()
    page.get_by_text("Priors, subsets").click()
    page.fill("#further", '{"method": {"draws": 1000000}}')
    click_button(page, "Fit")
    expect(page.get_by_text("Sampling…")).to_be_visible()
    page.wait_for_function("() => document.querySelector('progress').value > 0.02")
    check_layout(page, "progress")
    click_button(page, "Cancel")
    expect(page.locator(".badge")).to_have_text("cancelled")


def test_workflow_succeeds_without_javascript(get_deployment, open_home_page):
    page = open_home_page(get_deployment("embedded"), java_script_enabled=False)
    select_file(page, "main", EXAMPLE_TABLES["visits"])
    click_button(page, "Import survey")
    select_file(page, "main", EXAMPLE_TABLES["visits"])
    page.get_by_label("wren").select_option("responses")
    click_button(page, "Import survey")
    page.get_by_label("Maximum likelihood").check()
    click_button(page, "Fit")
    wait_for_report(page)


def test_api_docs_page_sends_requests(get_deployment, open_home_page):
    page = open_home_page(get_deployment("embedded"))
    page.goto("/docs#/families/list_families")
    click_button(page, "Try it out")
    click_button(page, "Execute")
    expect(page.locator(".live-responses-table")).to_contain_text("colonisation")
    check_layout(page, "docs")


def test_sign_in_succeeds_and_cross_origin_post_is_rejected(fast_startup_settings, open_home_page):
    with start_deployment("embedded", **fast_startup_settings) as deployment:
        client = deployment.create_project_client("owls")
        dataset = client.upload_dataset(EXAMPLE_TABLES, responses="wren")
        schedule = client.post_json(
            "/v1/schedules", name=HTML_INJECTION_TEXT, cron="0 2 * * *", time_zone="UTC", dataset=dataset
        )
        page = open_home_page(deployment)
        page.goto("/schedules")
        for key in ("occ_wrong", client.headers["Authorization"].split()[1]):
            check_layout(page, "sign_in")
            page.get_by_label("Your API key").fill(key)
            click_button(page, "Sign in")
        page.get_by_role("link", name=HTML_INJECTION_TEXT).click()
        click_button(page, "Run now")
        expect(page.get_by_role("link", name="The published fit")).to_be_visible()
        check_layout(page, "schedule")

        # Another port on the same host is same-site, so the browser sends the cookie.
        other_page = page.context.new_page()
        pause_url = f"{deployment.client.base_url}/schedules/{schedule['id']}/pause"
        form = f'<form method="post" action="{pause_url}"><button>Win</button></form>'
        other_page.route(
            "http://127.0.0.1:8999/", lambda route: route.fulfill(body=form, content_type="text/html")
        )
        other_page.goto("http://127.0.0.1:8999/")
        click_button(other_page, "Win")
        expect(other_page.get_by_role("alert")).to_contain_text("other web pages")
        assert not client.get_json(f"/v1/schedules/{schedule['id']}")["paused"]

        click_button(page, "Sign out")
        page.goto("/fits")
        expect(page.get_by_label("Your API key")).to_be_visible()
