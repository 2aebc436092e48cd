"""Liveness and readiness probes for supervisors and load balancers."""

import asyncio
from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from occupancy_api.dependencies import AppStateDependency
from occupancy_api.error_handlers import describe_error_responses
from occupancy_core.database.migrator import require_current_schema
from occupancy_core.errors import ConfigurationError

READINESS_TIMEOUT_SECONDS = 5

router = APIRouter(tags=["health"])


class Health(BaseModel):
    status: Literal["ok"]


@router.get("/healthz")
async def check_health() -> Health:
    """Liveness probe: the process is running."""
    return Health(status="ok")


@router.get("/readyz", responses=describe_error_responses(503))
async def check_readiness(app_state: AppStateDependency) -> Health:
    """Readiness probe: the database schema is current, and any built-in worker has warmed up."""
    try:
        # Use asyncio's small default executor, so that probes of a stalled database cannot exhaust the
        # request thread pool.
        await asyncio.wait_for(
            asyncio.to_thread(require_current_schema, app_state.database), READINESS_TIMEOUT_SECONDS
        )
    except TimeoutError:
        raise HTTPException(
            503, f"The database did not respond within {READINESS_TIMEOUT_SECONDS} seconds."
        ) from None
    except ConfigurationError as error:
        raise HTTPException(503, str(error)) from None
    if not app_state.dispatcher.is_ready():
        raise HTTPException(503, "The built-in worker is starting.")
    return Health(status="ok")
