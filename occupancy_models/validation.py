"""Converts pydantic errors to error details that use the request's field names and omit input values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import from_json

from occupancy_models.errors import MAX_ERROR_COUNT, ErrorDetail, InputError, suggest_name


def validate_model[Request: BaseModel](
    model: type[Request], value: object, field_name: str | None = None
) -> Request:
    """Validate `value` as `model`, or raise InputError. `field_name` prefixes each error's field path."""
    try:
        return model.model_validate(value)
    except ValidationError as error:
        details = convert_validation_errors(error.errors(include_input=False), model)
    for detail in details:
        detail.field = ".".join(filter(None, [field_name, detail.field])) or None
    raise InputError(*details)


def validate_json[Request: BaseModel](
    model_class: type[Request], json_bytes: bytes, field_name: str | None = None
) -> Request:
    # Validating the raw bytes directly would hold a second copy of a large table in memory.
    return validate_model(model_class, parse_json(json_bytes, field_name), field_name)


def parse_json(text: bytes | str, field_name: str | None = None) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        raise InputError(
            ErrorDetail(field=field_name, message=f"The text is not valid JSON: {error}.")
        ) from None


def parse_json_object(text: str, field_name: str) -> dict[str, Any]:
    """Parse `text` as a JSON object. Blank text gives an empty object."""
    if not isinstance(value := parse_json(text.strip() or "{}", field_name), dict):
        raise InputError(ErrorDetail(field=field_name, message="The value must be a JSON object, in braces."))
    return value


def merge_overrides(base: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Recursively merge `overrides` (form values or options) into a copy of `base`, skipping None."""
    merged = dict(base)
    for name, value in overrides.items():
        if isinstance(value, dict):
            base_value = merged.get(name, {})
            # A base value of the wrong type is kept, so that validation reports its field.
            value = (
                merge_overrides(base_value or {}, value) or None
                if isinstance(base_value, dict | None)
                else base_value
            )
        if value is not None:
            merged[name] = value
    return merged


def convert_validation_errors(errors: Sequence[Mapping[str, Any]], model: object) -> list[ErrorDetail]:
    """Return one error detail for each field, merging the errors of a union's members."""
    details: dict[str, ErrorDetail] = {}
    for error in errors[: 10 * MAX_ERROR_COUNT]:
        detail = _convert_error(error, model)
        first_detail = details.setdefault(detail.field or "", detail)
        if first_detail is not detail and detail.message not in first_detail.message:
            first_detail.message += f" Or: {detail.message}"
    return list(details.values())[:MAX_ERROR_COUNT]


def _convert_error(error: Mapping[str, Any], model: object) -> ErrorDetail:
    location = list(error["loc"])
    if location[:1] in (["body"], ["query"], ["header"], ["path"]):
        del location[0]
    if error["type"] == "json_invalid":
        return ErrorDetail(message=f"The text is not valid JSON: {error['ctx']['error']}.")
    if not location and error["type"] != "value_error":
        return ErrorDetail(
            message="The body must be a JSON object.",
            advice="Send it with the header Content-Type: application/json.",
        )
    path, parent_models = _resolve_location(location, model)
    if error["type"] == "extra_forbidden":
        field_names = list(dict.fromkeys(name for parent in parent_models for name in parent.model_fields))
        return ErrorDetail(
            field=".".join(path),
            message="Unknown field.",
            advice=suggest_name(str(location[-1]), field_names),
        )
    message = error["msg"].removeprefix("Value error, ")
    return ErrorDetail(
        field=".".join(path) or None, message=message if message[-1] in ".?" else f"{message}."
    )


def _resolve_location(location: list[str | int], model: object) -> tuple[list[str], list[type[BaseModel]]]:
    """Return `location` without pydantic's union member tags, and the models that own its last field."""
    path, parent_models = [], list(_find_nested_models(model))
    for index, segment in enumerate(map(str, location)):
        is_last = index == len(location) - 1
        union_members = [
            parent for parent in parent_models if segment in (parent.__name__, *_get_union_tags(parent))
        ]
        if union_members and not any(segment in parent.model_fields for parent in parent_models):
            parent_models = union_members
        elif "[" not in segment and segment not in (
            "bool",
            "float",
            "str",
            "constrained-str",
            "constrained-float",
        ):
            path.append(segment)
            annotations = [
                parent.model_fields[segment].annotation
                for parent in parent_models
                if segment in parent.model_fields
            ]
            if annotations and not is_last:
                parent_models = [
                    nested_model
                    for annotation in annotations
                    for nested_model in _find_nested_models(annotation)
                ]
    return path, parent_models


def _get_union_tags(model: type[BaseModel]) -> tuple[str, ...]:
    return get_args(model.model_fields["name"].annotation) if "name" in model.model_fields else ()


def _find_nested_models(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for type_argument in get_args(annotation):
        yield from _find_nested_models(type_argument)
