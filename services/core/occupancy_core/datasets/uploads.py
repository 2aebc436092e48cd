"""An uploaded dataset, and its parsing into tables keyed by role."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, create_model

from occupancy_models.data.layout import Layout
from occupancy_models.data.raw_tables import RawTables
from occupancy_models.data.readers.json_tables import JsonTable
from occupancy_models.data.table_roles import ROLE_DESCRIPTIONS
from occupancy_models.limits import Limits
from occupancy_models.validation import validate_json


class _DatasetUploadBase(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, JsonTable]

    layout: Layout = Field(default_factory=Layout)


_TABLE_FIELDS: dict[str, Any] = {
    role: (JsonTable | None, Field(None, description=description))
    for role, description in ROLE_DESCRIPTIONS.items()
    if role != "archive"
}
DatasetUpload = create_model(
    "DatasetUpload",
    __base__=_DatasetUploadBase,
    __doc__="Tables by role. Each `visit_covariate.NAME` is a matrix shaped like `histories`.",
    **_TABLE_FIELDS,
)


@dataclass(frozen=True)
class Upload:
    """The unparsed body of a dataset upload."""

    content: bytes | dict[str, bytes]  # a JSON body, or files by role

    @property
    def idempotency_parts(self) -> list[bytes]:
        """The request content without the multipart boundary, which differs between retries."""
        if isinstance(self.content, bytes):
            return [self.content]
        return [chunk for role in sorted(self.content) for chunk in (role.encode(), self.content[role])]

    @classmethod
    def from_files(cls, files: dict[str, bytes], layout: dict[str, Any]) -> Upload:
        return cls(files | {"layout": json.dumps(layout).encode()})

    @property
    def byte_count(self) -> int:
        return sum(map(len, self.idempotency_parts))

    def parse_tables(self, limits: Limits) -> RawTables:
        """Parse the tables. This is slow for a large body, so do not call it on the event loop."""
        return RawTables.from_upload(
            *(
                _parse_json_upload(self.content)
                if isinstance(self.content, bytes)
                else _parse_multipart_upload(self.content)
            ),
            limits,
        )


def _parse_json_upload(body: bytes) -> tuple[dict[str, Any], Layout]:
    upload = validate_json(DatasetUpload, body)
    return {role: table for role, table in upload if role != "layout" and table is not None}, upload.layout


def _parse_multipart_upload(files: dict[str, bytes]) -> tuple[dict[str, Any], Layout]:
    layout = validate_json(Layout, files.get("layout", b"").strip() or b"{}", "layout")
    return {role: content for role, content in files.items() if role != "layout"}, layout
