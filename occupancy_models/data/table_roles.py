"""Table roles, and the valid combinations of roles and layout keys."""

from collections.abc import Collection
from enum import StrEnum

from pydantic import TypeAdapter, ValidationError

from occupancy_models.data.layout import Layout, Name
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name

MATRIX_ROLE_PREFIX = "visit_covariate."
ROLE_DESCRIPTIONS = {
    "visits": "One row per visit.",
    "histories": "One row per site and one column per occasion, or a PRESENCE or MARK file.",
    "detections": "One row per species record. Every other completed visit is a non-detection.",
    "effort": "A matrix shaped like `histories`. Zero effort means that there was no visit.",
    "sites": "One row per site: covariates, joined by id.",
    "site_seasons": "One row per site and season: covariates, joined by both ids.",
    "species": "One row per species: traits, joined by id.",
    "deployments": "One row per camera deployment. The camera records are sent as `detections`.",
    "archive": "A zip file: a Camtrap DP package, a Wildlife Insights download, or a dataset's tables.",
}
_NAME_ADAPTER: TypeAdapter[str] = TypeAdapter(Name)
CAMERA_LAYOUT_KEYS = ("occasion_days", "occasion_start", "time_zone", "keep")


class InputFormat(StrEnum):
    """The format of the table that defines the visits. The values appear in error messages."""

    LONG = "a visits table"
    WIDE = "a histories table"
    CAMERAS = "camera data"


def get_matrix_covariate(role: str) -> str | None:
    """Return the name of the covariate if `role` is a site-by-occasion matrix, else None."""
    if role == "effort":
        return role
    return (role.removeprefix(MATRIX_ROLE_PREFIX) or None) if role.startswith(MATRIX_ROLE_PREFIX) else None


def validate_roles(roles: Collection[str]) -> None:
    raise_if_errors(
        ErrorDetail(
            field=role[:200],
            message="This is not a table role.",
            advice=suggest_name(role, [*ROLE_DESCRIPTIONS, f"{MATRIX_ROLE_PREFIX}NAME", "layout"]),
        )
        for role in roles
        if role not in ROLE_DESCRIPTIONS and not _is_valid_name(get_matrix_covariate(role))
    )


def _is_valid_name(text: str | None) -> bool:
    try:
        return _NAME_ADAPTER.validate_python(text) == text
    except ValidationError:
        return False


def resolve_primary_role(roles: Collection[str], layout: Layout) -> tuple[str, InputFormat]:
    """Return the role and format of the table that defines the visits, and validate `layout` for it."""
    matrix_roles = sorted(filter(get_matrix_covariate, roles))
    candidate_roles = [role for role in ("visits", "histories", "deployments") if role in roles]
    if not candidate_roles and "detections" in roles:
        candidate_roles = matrix_roles[:1] or ["detections"]
    if len(candidate_roles) != 1 or (candidate_roles == ["deployments"] and "detections" not in roles):
        raise InputError(
            ErrorDetail(
                message="A dataset needs exactly one table of visits.",
                advice="Send visits (one row per visit), histories (one row per site), "
                "deployments with detections, or an archive.",
            )
        )
    primary_role = candidate_roles[0]
    has_records_by_occasion = bool(layout.visit_covariates or matrix_roles) and "detections" in roles
    if primary_role == "deployments":
        input_format = InputFormat.CAMERAS
    else:
        input_format = (
            InputFormat.WIDE
            if primary_role == "histories" or (has_records_by_occasion and primary_role != "detections")
            else InputFormat.LONG
        )
    _validate_applicable_fields(roles, matrix_roles, input_format, layout)
    return primary_role, input_format


def _validate_applicable_fields(
    roles: Collection[str], matrix_roles: list[str], input_format: InputFormat, layout: Layout
) -> None:
    has_records = "detections" in roles
    inapplicable_keys = {
        InputFormat.LONG: ["visit_covariates", "occasions_per_season", *CAMERA_LAYOUT_KEYS],
        InputFormat.WIDE: [*CAMERA_LAYOUT_KEYS],
        InputFormat.CAMERAS: ["visit", "visit_covariates", "occasions_per_season"],
    }[input_format]
    if input_format is InputFormat.WIDE and not has_records:
        inapplicable_keys += ["visit"] if "site_seasons" in roles else ["visit", "season"]
    if has_records:
        inapplicable_keys.append("trials")
    elif "species" not in roles:
        inapplicable_keys.append("species")
    default_layout = Layout()
    invalid_fields = [
        f"layout.{key}" for key in inapplicable_keys if getattr(layout, key) != getattr(default_layout, key)
    ]
    raise_if_errors(
        ErrorDetail(
            field=name,
            message=f"This does not apply to {input_format}{' with detections' if has_records else ''}.",
            advice="Remove it.",
        )
        for name in invalid_fields + (matrix_roles if input_format is not InputFormat.WIDE else [])
    )
