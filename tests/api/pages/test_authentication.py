"""Authentication and authorisation of the web pages."""

import re

import pytest

from occupancy_api.pages import datasets, fits, schedules
from tests.support.deployments import DEPLOYMENT_PARAMETERS, ServiceClient, start_deployment
from tests.support.processes import wait_until
from tests.support.resource_fixtures import create_all_resources

OPERATOR_KEY = "a-key-for-this-test-only"
SAME_ORIGIN_HEADERS = {"Sec-Fetch-Site": "same-origin"}


@pytest.fixture(scope="module", params=DEPLOYMENT_PARAMETERS)
def deployment(request, fast_startup_settings):
    with start_deployment(request.param, **fast_startup_settings, api_key=OPERATOR_KEY) as deployment:
        deployment.owner_client = deployment.create_project_client("owls")
        deployment.resource_ids = create_all_resources(deployment.owner_client)
        yield deployment


def get_api_key(client):
    return client.headers["Authorization"].split()[1]


def create_browser_client(deployment, key, return_path="/", **headers):
    """Return a browser-like client that has submitted `key` to the sign-in form."""
    browser = ServiceClient(deployment.port, headers={"Accept": "text/html"})
    browser.sign_in_response = browser.post(
        "/sign-in", data={"key": key, "then": return_path}, headers=SAME_ORIGIN_HEADERS | headers
    )
    return browser


def list_resource_requests(resource_ids):
    """Return (method, path) for every page route with a path parameter."""
    routes = [
        route
        for page_module in (datasets, fits, schedules)
        for route in page_module.router.routes
        if "{" in route.path
    ]
    return [(*route.methods, route.path.format(**resource_ids, action="pause")) for route in routes]


def test_pages_return_404_to_other_projects_and_redirect_anonymous_users(deployment):
    other_browser = create_browser_client(deployment, get_api_key(deployment.create_project_client("newts")))
    anonymous_browser = create_browser_client(deployment, "wrong")
    assert (anonymous_browser.sign_in_response.status_code, len(anonymous_browser.cookies)) == (403, 0)
    for method, path in list_resource_requests(deployment.resource_ids):
        assert other_browser.request(method, path, headers=SAME_ORIGIN_HEADERS).status_code == 404, path
        assert (
            anonymous_browser.request(method, path, headers=SAME_ORIGIN_HEADERS)
            .headers["Location"]
            .startswith("/sign-in?then=")
        )
    owner_browser = create_browser_client(deployment, get_api_key(deployment.owner_client))
    for kind in ("dataset", "fit", "schedule"):
        is_listed = [
            deployment.resource_ids[f"{kind}_id"] in browser.get(f"/{kind}s").text
            for browser in (owner_browser, other_browser)
        ]
        assert is_listed == [True, False]
    assert anonymous_browser.get("/v1/fits").status_code == 401


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Origin": "http://127.0.0.1", "Host": "127.0.0.1"},
    ],
)
def test_session_cookie_is_rejected_for_cross_origin_posts(deployment, headers):
    owner_browser = create_browser_client(deployment, get_api_key(deployment.owner_client))
    post_requests = [
        (method, path) for method, path in list_resource_requests(deployment.resource_ids) if method == "POST"
    ]
    post_requests += [
        ("POST", path) for path in ("/sign-in", "/sign-out", "/upload", "/examples/wren", "/v1/datasets")
    ]
    assert {
        owner_browser.request(method, path, headers=headers).status_code for method, path in post_requests
    } == {403}
    assert (
        owner_browser.post(
            "/examples/wren", headers={"Origin": str(owner_browser.base_url).rstrip("/")}
        ).status_code
        == 303
    )


def test_read_only_session_allows_get_until_key_is_revoked(deployment):
    read_only_browser = create_browser_client(
        deployment, get_api_key(deployment.create_project_client("owls", "--read-only", "--label", "reader"))
    )
    for method, path in list_resource_requests(deployment.resource_ids):
        response = read_only_browser.request(method, path, headers=SAME_ORIGIN_HEADERS)
        assert response.status_code == (200 if method == "GET" else 403)
        assert re.findall(r'<form method="post" action="([^"]*)"', response.text) == ["/sign-out"]
    list_command = deployment.start_command("keys", "list")
    list_command.popen.wait()
    deployment.start_command("keys", "revoke", re.search(r"(\w+) .*reader", list_command.read_log())[1])
    wait_until(lambda: read_only_browser.get("/fits").status_code == 303)


def test_session_token_differs_from_key_and_expires_on_sign_out(deployment):
    browser = create_browser_client(deployment, OPERATOR_KEY, "//elsewhere.example")
    token, cookie = browser.cookies["occupancy"], browser.sign_in_response.headers["Set-Cookie"]
    assert (browser.sign_in_response.headers["Location"], "HttpOnly" in cookie, OPERATOR_KEY in cookie) == (
        "/",
        True,
        False,
    )
    assert deployment.client.get("/v1/fits", headers={"Authorization": f"Bearer {token}"}).status_code == 401
    assert browser.get("/v1/fits").headers["Cache-Control"] == "no-store"
    cookie_headers = {"Cookie": f"occupancy={token}"}
    assert deployment.client.get("/v1/fits", headers=cookie_headers).status_code == 200
    browser.post("/sign-out", headers=SAME_ORIGIN_HEADERS)
    assert deployment.client.get("/v1/fits", headers=cookie_headers).status_code == 401
    assert (
        "Secure"
        in create_browser_client(
            deployment, OPERATOR_KEY, Origin="https://lab.example"
        ).sign_in_response.headers["Set-Cookie"]
    )
