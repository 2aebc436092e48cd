"""What a job computes, and its mapping to the columns of the `jobs` table."""

import hashlib
import json
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationInfo, field_serializer, field_validator

from occupancy_models.analyses.base import AnalysisRequest
from occupancy_models.matrices.model_matrix import FitTransformState
from occupancy_models.pipeline.analysis import ALL_REQUEST_TYPES
from occupancy_models.spec.request import FitRequest

_PACKAGE_VERSION = version("occupancy")
_REQUEST_TYPES_BY_KIND = {request_type.kind: request_type for request_type in ALL_REQUEST_TYPES}


class FitPayload(BaseModel):
    """A fit. Only a scheduled fit has `transform_state`, and `previous_fit_id` for its warm start."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    kind: Literal["fit"] = "fit"
    dataset_id: str
    request: FitRequest
    transform_state: FitTransformState | None = None
    previous_fit_id: str | None = None

    def to_columns(self) -> dict[str, Any]:
        request = self.request.model_dump(mode="json", include=set(FitRequest.model_fields))
        if self.transform_state is not None:
            request |= {"scalings": self.transform_state, "tuned_by": self.previous_fit_id}
        return {"kind": self.kind, "dataset_id": self.dataset_id, "request": request, "fits": []}


class AnalysisPayload(BaseModel):
    """An analysis or report. `analysis` is the `kind` of the request class."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    kind: Literal["analysis"] = "analysis"
    analysis: str
    request: AnalysisRequest
    fit_ids: list[str]
    dataset_id: str | None = None

    @field_validator("request", mode="before")
    @classmethod
    def _parse_request(cls, request: object, info: ValidationInfo) -> AnalysisRequest:
        if (analysis := info.data.get("analysis")) not in _REQUEST_TYPES_BY_KIND:
            raise ValueError(f"analysis={analysis!r} is not supported by this release.")
        return _REQUEST_TYPES_BY_KIND[analysis].model_validate(request)

    @field_serializer("request")
    def _serialise_request(self, request: AnalysisRequest) -> dict[str, Any]:
        return request.model_dump(mode="json")

    def to_columns(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"fit_ids"}) | {"fits": self.fit_ids}

    def compute_digest(self, table_bytes: bytes = b"") -> str:
        """Hash the request and its inputs. Equal digests imply equal results."""
        hashed_fields = [self.analysis, self.fit_ids, self.request.model_dump(mode="json"), _PACKAGE_VERSION]
        canonical_json = json.dumps(hashed_fields, sort_keys=True)
        return hashlib.sha256(canonical_json.encode() + b"\0" + table_bytes).hexdigest()


JobPayload = FitPayload | AnalysisPayload


def parse_payload(columns: Mapping[str, Any]) -> JobPayload:
    """Invert `to_columns`. Raise ValidationError if this release does not accept the stored request."""
    if columns["kind"] == "analysis":
        return AnalysisPayload.model_validate({**columns, "fit_ids": columns["fits"]})
    request = dict(columns["request"])
    return FitPayload(
        dataset_id=columns["dataset_id"],
        transform_state=request.pop("scalings", None),
        previous_fit_id=request.pop("tuned_by", None),
        request=FitRequest.model_validate(request),
    )
