"""Template rendering, security headers and redirects for the web pages."""

from datetime import datetime
from importlib.metadata import version
from typing import Any
from urllib.parse import urlencode

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from occupancy_api.error_handlers import ProblemDetails
from occupancy_api.middleware.authentication import METRICS_PATH, SAFE_METHODS, SIGN_IN_PATH
from occupancy_api.pages.forms import substitute_control_labels
from occupancy_models.data.readers.json_tables import format_cell
from occupancy_models.errors import format_list
from occupancy_models.reports.components import format_estimate

PAGE_SIZE = 50
PAGE_SECURITY_HEADERS = {
    # Allow only same-origin resources, and forbid framing.
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def _format_timestamp(timestamp: datetime | None) -> str:
    return f"{timestamp:%Y-%m-%d %H:%M} UTC" if timestamp else ""


_environment = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters |= {
    "format_list": format_list,
    "substitute_control_labels": substitute_control_labels,
    "format_estimate": format_estimate,
    "format_cell": format_cell,
    "format_timestamp": _format_timestamp,
    "format_count": "{:,}".format,
}
_environment.globals["version"] = version("occupancy")


def render_page(
    request: Request, template_name: str, status: int = 200, **template_variables: Any
) -> Response:
    principal = getattr(request.state, "principal", None)
    html = _environment.get_template(f"{template_name}.html").render(
        path=request.url.path,
        principal=principal,
        can_write=principal is not None and not principal.read_only,
        is_signed_in=getattr(request.state, "is_signed_in", False),
        **template_variables,
    )
    # The upload page contains no project data, and caching it preserves the form on back navigation.
    return HTMLResponse(
        html,
        status,
        PAGE_SECURITY_HEADERS | ({"Cache-Control": "private, no-cache"} if template_name == "upload" else {}),
    )


def redirect_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def render_error_page(request: Request, problem_details: ProblemDetails) -> Response | None:
    """Return an HTML error page for a browser, or None for an API client, which gets problem details.

    The Accept header alone is insufficient, because some API clients always accept HTML.
    """
    path = request.scope["path"]
    is_navigation = request.headers.get("sec-fetch-mode") == "navigate" or not path.startswith("/v1/")
    if not (is_navigation and "text/html" in request.headers.get("accept", "")):
        return None
    if problem_details.status == 401 and path != METRICS_PATH:
        return_path = f"{path}?{request.url.query}" if request.url.query else path
        if request.method not in SAFE_METHODS:
            return_path = request.headers.get("referer", "/").removeprefix(request.headers.get("origin", ""))
        return redirect_to(f"{SIGN_IN_PATH}?{urlencode({'then': return_path})}")
    return render_page(request, "error", problem_details.status, problem_details=problem_details)
