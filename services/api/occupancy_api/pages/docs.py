"""Interactive API documentation (Swagger UI)."""

from fastapi import APIRouter, Request, Response

from occupancy_api.pages.rendering import render_page

router = APIRouter()


@router.get("/docs")
def show_docs(request: Request) -> Response:
    return render_page(request, "docs")
