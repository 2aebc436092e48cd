"""Routes for /v1/families."""

from fastapi import APIRouter

from occupancy_api.dependencies import Page
from occupancy_api.error_handlers import describe_error_responses
from occupancy_models.families.registry import FAMILIES
from occupancy_models.spec.compatibility import FamilyInfo, describe_family

router = APIRouter(
    prefix="/v1/families", tags=["families"], responses=describe_error_responses(401, 403, 429, 503)
)


@router.get("")
def list_families() -> Page[FamilyInfo]:
    """List each model family with its formulas, default priors and compatible features."""
    return Page(items=[describe_family(family) for family in FAMILIES.values()], next=None)
