"""Sign-in and sign-out pages, which exchange an API key for a session cookie."""

import re

from fastapi import APIRouter, Request, Response

from occupancy_api.authentication import Authenticator
from occupancy_api.middleware.authentication import SESSION_COOKIE_NAME, SIGN_IN_PATH, SIGN_OUT_PATH
from occupancy_api.pages.forms import Form, FormDependency
from occupancy_api.pages.rendering import redirect_to, render_page
from occupancy_core.auth.sessions import SESSION_LIFETIME_SECONDS
from occupancy_models.errors import ErrorDetail

# Prevents open redirects: browsers interpret //host and /\host as other origins.
LOCAL_PATH_PATTERN = re.compile(r"/(?!/)[\w/.?=&%-]*", re.ASCII)

router = APIRouter()


@router.get(SIGN_IN_PATH)
async def show_sign_in(request: Request, then: str = "/") -> Response:
    if not await _get_authenticator(request).is_key_required():
        return redirect_to("/")
    return render_page(request, "sign_in", form=Form(), return_path=then)


@router.post(SIGN_IN_PATH)
async def sign_in(request: Request, form: FormDependency) -> Response:
    return_path = form.get_value("then") if LOCAL_PATH_PATTERN.fullmatch(form.get_value("then")) else "/"
    token = await _get_authenticator(request).create_session(form.get_value("key"))
    if token is None:
        form.field_errors["key"].append(ErrorDetail(message="The API key is invalid or has been revoked."))
        return render_page(request, "sign_in", 403, form=form, return_path=return_path)
    response = redirect_to(return_path)
    # Use the Origin header, because a TLS-terminating proxy hides the scheme from the service.
    is_secure = request.headers.get("origin", "").startswith("https:")
    response.set_cookie(
        SESSION_COOKIE_NAME, token, SESSION_LIFETIME_SECONDS, secure=is_secure, httponly=True, samesite="lax"
    )
    return response


@router.post(SIGN_OUT_PATH)
async def sign_out(request: Request) -> Response:
    await _get_authenticator(request).delete_session(request.cookies.get(SESSION_COOKIE_NAME, ""))
    response = redirect_to(SIGN_IN_PATH)
    response.delete_cookie(SESSION_COOKIE_NAME)
    return response


def _get_authenticator(request: Request) -> Authenticator:
    authenticator: Authenticator = request.app.state.authenticator
    return authenticator
