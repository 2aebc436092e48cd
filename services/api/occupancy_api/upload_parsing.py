"""Reading of multipart and JSON request bodies."""

from fastapi import HTTPException, Request
from pydantic import BaseModel
from starlette.datastructures import UploadFile

from occupancy_core.datasets.uploads import Upload
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors
from occupancy_models.validation import validate_json


async def receive_upload(request: Request) -> Upload:
    return Upload(await _receive_body(request, "layout"))


async def receive_rows[Body: BaseModel](request: Request, model_class: type[Body]) -> tuple[Body, bytes]:
    """Return the validated request and the bytes of the `rows` file, which are empty if there is none.

    The body is either JSON, or multipart with a `rows` file and the other fields as JSON in `options`.
    """
    content = await _receive_body(request, "options")
    if isinstance(content, bytes):
        return validate_json(model_class, content), b""
    raise_if_errors(
        ErrorDetail(
            field=name,
            message="The multipart field is not recognised.",
            advice="Send the file as rows, and any other fields as JSON in options.",
        )
        for name in content
        if name not in ("rows", "options")
    )
    return validate_json(model_class, content.get("options", b"").strip() or b"{}", "options"), content.get(
        "rows", b""
    )


async def _receive_body(request: Request, json_field: str) -> bytes | dict[str, bytes]:
    """Return a JSON body, or the multipart files keyed by field name."""
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == "application/json":
        return await request.body()
    if media_type != "multipart/form-data":
        raise HTTPException(415, "Send multipart/form-data, as curl -F NAME=@FILE does, or application/json.")
    files: dict[str, bytes] = {}
    async with request.form() as form:
        for role, field_value in form.multi_items():
            if role in files:
                raise InputError(
                    ErrorDetail(
                        field=role,
                        message=f"The multipart field {role!r} was sent twice.",
                        advice="Send one table for each role.",
                    )
                )
            if isinstance(field_value, UploadFile):
                files[role] = await field_value.read()
            elif role == json_field or "\n" in field_value:
                files[role] = field_value.encode()
            else:
                advice = f"With curl, write -F {role}=@FILE."
                raise InputError(
                    ErrorDetail(
                        field=role, message=f"The multipart field {role!r} is not a file.", advice=advice
                    )
                )
    return files
