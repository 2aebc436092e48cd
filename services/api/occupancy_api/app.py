"""Application factory and OpenAPI document."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from occupancy_api import pages
from occupancy_api.authentication import Authenticator
from occupancy_api.dependencies import AppState
from occupancy_api.error_handlers import ProblemDetails, register_error_handlers
from occupancy_api.middleware.authentication import AuthenticationMiddleware
from occupancy_api.middleware.body_limit import BodyLimitMiddleware
from occupancy_api.middleware.request_logging import RequestLoggingMiddleware
from occupancy_api.routes import (
    analyses,
    datasets,
    families,
    fits,
    health,
    metrics,
    reports,
    runs,
    schedules,
    sources,
    webhooks,
)
from occupancy_core.datasets.uploads import DatasetUpload
from occupancy_models.analyses.predictions import PredictionRequest


class Application(FastAPI):
    """The routes, pages and error handlers, without the runtime state that `create_app` adds."""

    def __init__(self) -> None:
        super().__init__(
            title="occupancy",
            summary="Fits wildlife occupancy models.",
            version=version("occupancy"),
            # FastAPI's built-in documentation pages load scripts from third-party hosts.
            docs_url=None,
            redoc_url=None,
            generate_unique_id_function=lambda route: route.name,
        )
        for route_module in (
            datasets,
            families,
            fits,
            analyses,
            reports,
            sources,
            schedules,
            runs,
            webhooks,
            health,
            metrics,
        ):
            self.include_router(route_module.router)
        pages.register_pages(self)
        register_error_handlers(self)

    def openapi(self) -> dict[str, Any]:
        """Add what FastAPI cannot infer: schemas of manually parsed or serialised bodies, and bearer auth."""
        document = super().openapi()
        _, extra_schemas = models_json_schema(
            [
                (DatasetUpload, "validation"),
                (PredictionRequest, "validation"),
                (ProblemDetails, "validation"),
            ],
            ref_template="#/components/schemas/{model}",
        )
        components = document["components"]
        components["schemas"] = dict(sorted((extra_schemas["$defs"] | components["schemas"]).items()))
        components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]
        return document


def create_app(app_state: AppState) -> FastAPI:
    """Create the application with its shared state and middleware."""
    app = Application()
    app.state.app_state = app_state
    app.state.authenticator = Authenticator(app_state)
    app.state.metrics = metrics.Metrics(app_state.database)
    # The middleware added last is the outermost.
    app.add_middleware(BodyLimitMiddleware, settings=app_state.settings)
    app.add_middleware(AuthenticationMiddleware, app_state=app_state, authenticator=app.state.authenticator)
    app.add_middleware(RequestLoggingMiddleware, metrics=app.state.metrics)
    return app
