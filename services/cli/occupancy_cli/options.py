"""Conversion of `occupancy fit` options to a layout and a fit request."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from occupancy_models.data.readers.format_detection import decode_text
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.validation import merge_overrides, parse_json_object


def build_layout(
    layout_option: str | None, responses: Sequence[str], **column_options: str | None
) -> dict[str, Any]:
    """Merge the column options into the `--layout` JSON. The options take precedence."""
    trials = column_options.pop("trials")
    parsed_trials = int(trials) if trials and trials.isascii() and trials.isdecimal() else trials
    return merge_overrides(
        _load_json_option(layout_option, "--layout"),
        {"responses": list(responses) or None, "trials": parsed_trials, **column_options},
    )


def build_fit_request(
    request_option: str | None, formulas: Sequence[str], fields: Mapping[str, Any]
) -> dict[str, Any]:
    """Merge `formulas` and `fields` into the `--request` JSON. The options take precedence."""
    formulas_by_predictor = _parse_pairs(
        formulas, "~", "--formula", "Write the predictor first, as in 'occupancy ~ scale(elev)'."
    )
    model = {
        "formulas": {predictor: f"~ {formula}" for predictor, formula in formulas_by_predictor.items()}
        or None
    }
    request = merge_overrides(
        _load_json_option(request_option, "--request"), merge_overrides(dict(fields), {"model": model})
    )
    if "dataset" in request:
        raise InputError(
            ErrorDetail(
                field="--request",
                message="The request must not contain a `dataset` field.",
                advice="Use --dataset.",
            )
        )
    return request


def parse_matrix_paths(arguments: Sequence[str]) -> dict[str, Path]:
    paths = _parse_pairs(arguments, "=", "--visit-covariate", "Write NAME=FILE, as in wind=wind.csv.")
    for name, path in paths.items():
        if not Path(path).expanduser().is_file():
            raise InputError(
                ErrorDetail(field="--visit-covariate", value=name, message=f"The file {path} does not exist.")
            )
    return {name: Path(path) for name, path in paths.items()}


def _parse_pairs(arguments: Sequence[str], separator: str, option: str, advice: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for argument in arguments:
        name, _, value = map(str.strip, argument.partition(separator))
        if not (name and value):
            raise InputError(
                ErrorDetail(
                    field=option,
                    value=argument,
                    message=f"The value must have text before and after {separator!r}.",
                    advice=advice,
                )
            )
        if name in pairs:
            raise InputError(ErrorDetail(field=option, value=name, message="The name is specified twice."))
        pairs[name] = value
    return pairs


def _load_json_option(json_or_path: str | None, option: str) -> dict[str, Any]:
    """Parse `json_or_path`, which is a JSON object or the path of a file that contains one."""
    if json_or_path is None or json_or_path.lstrip().startswith("{"):
        return parse_json_object(json_or_path or "", option)
    try:
        return parse_json_object(decode_text(option, Path(json_or_path).expanduser().read_bytes()), option)
    except OSError as error:
        message = f"The value is neither a JSON object nor a readable file: {error.strerror}."
        raise InputError(ErrorDetail(field=option, value=json_or_path, message=message)) from None
