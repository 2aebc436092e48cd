"""File download responses."""

from fastapi import Response


def build_download_response(content: bytes, media_type: str, file_name: str) -> Response:
    """Return `content` as an attachment. `file_name` is not escaped, so it must not contain user input."""
    return Response(
        content, media_type=media_type, headers={"Content-Disposition": f'attachment; filename="{file_name}"'}
    )
