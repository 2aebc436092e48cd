"""FastAPI dependencies and parameter types shared by the routes."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Self

from fastapi import Depends, Header, Query, Request
from pydantic import BaseModel, Field

from occupancy_core.auth.projects import ID_PATTERN, ProjectScope
from occupancy_core.context import ProjectContext, ServiceState


@dataclass(frozen=True)
class AppState(ServiceState):
    """State shared by all requests."""

    is_loopback_only: bool
    shutdown_event: threading.Event = field(default_factory=threading.Event)


@dataclass(frozen=True, kw_only=True)
class RequestContext(AppState, ProjectContext):
    """The application state and the project of the authenticated principal."""


async def _get_app_state(request: Request) -> AppState:
    app_state: AppState = request.app.state.app_state
    return app_state


async def _build_request_context(request: Request) -> RequestContext:
    app_state = await _get_app_state(request)
    return RequestContext(
        **vars(app_state), project=ProjectScope(app_state.database, request.state.principal.project)
    )


class Page[Item](BaseModel):
    items: list[Item] = Field(description="Ordered from newest to oldest.")
    next: str | None = Field(description="The `cursor` of the next page, if there is one.")

    @classmethod
    def from_records(cls, records: Sequence[object], next_cursor: str | None) -> Self:
        return cls.model_validate({"items": records, "next": next_cursor})


AppStateDependency = Annotated[AppState, Depends(_get_app_state)]
RequestContextDependency = Annotated[RequestContext, Depends(_build_request_context)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        min_length=1,
        max_length=255,
        description="Repeating a request with the same key returns the resource that was first created.",
    ),
]
PageLimit = Annotated[int, Query(ge=1, le=500)]
OptionalId = Annotated[str | None, Query(pattern=ID_PATTERN)]
