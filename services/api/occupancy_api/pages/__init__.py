"""Web pages, which convert form submissions to API operations and render the results."""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from occupancy_api.middleware.authentication import STATIC_PREFIX
from occupancy_api.pages import datasets, docs, fits, login, schedules, upload
from occupancy_api.pages.rendering import render_error_page


def register_pages(app: FastAPI) -> None:
    for page_module in (upload, datasets, fits, schedules, login, docs):
        app.include_router(page_module.router, include_in_schema=False)
    # fastapi_offline bundles Swagger UI, which would otherwise load from a CDN.
    app.mount(STATIC_PREFIX, StaticFiles(packages=[(__name__, "static"), ("fastapi_offline", "static")]))
    app.state.render_error_page = render_error_page
