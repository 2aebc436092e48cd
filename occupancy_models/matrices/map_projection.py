"""Projects planar or geographic site coordinates to a plane on which distances are Euclidean."""

import re
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel, Field

from occupancy_models.arrays import FloatArray
from occupancy_models.spec.formula_parser import FormulaError

EARTH_RADIUS_KM = 6371.0
# At this radius the projection overstates distances by a sixth.
MAX_PROJECTION_RADIUS_KM = 6000
# Below this latitude, a degree of longitude is within 4% of a degree of latitude.
MIN_DISTORTING_LATITUDE = 15
ROTATION_ANGLES = np.radians(np.arange(0, 90, 5))
_NAME_TEMPLATE = r"(?:.*[\W_]|decimal|site)?(?:{})[\W_]*(?:{})?\W*"
LONGITUDE_PATTERN, LATITUDE_PATTERN = (
    re.compile(_NAME_TEMPLATE.format(stems, "dd|deg|degrees|wgs84"))
    for stems in ("lon|long|longitude|lng", "lat|latitude")
)
EASTING_PATTERN, NORTHING_PATTERN = (
    re.compile(_NAME_TEMPLATE.format(stems, "m|km|utm|coord"))
    for stems in ("x|utmx|east|easting", "y|utmy|north|northing")
)


class MapProjection(BaseModel):
    """Centres and rotates coordinates, after an azimuthal equidistant projection if they are degrees."""

    longitude: int | None = Field(
        description="The index of the longitude coordinate, if coordinates are degrees. Distances are then "
        "in km."
    )
    centre: tuple[float, float]
    turn: float = Field(0, description="The rotation, in radians, that minimises the sites' bounding box.")

    @classmethod
    def from_points(cls, names: Sequence[str], points: FloatArray, is_degrees: bool | None) -> Self:
        """Fit the projection to (rows, 2) `points`. If `is_degrees` is None, it is inferred from `names`."""
        longitude_index = _infer_longitude_index(names, points, is_degrees)
        centre = points.mean(axis=0)
        if longitude_index is not None:
            # Averaging unit vectors is also correct across the antimeridian.
            x, y, z = _convert_to_unit_vectors(points, longitude_index).mean(axis=0)
            centre = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
            centre = centre[::-1] if longitude_index else centre
        projection = cls(longitude=longitude_index, centre=tuple(centre))
        projected = projection.project_points(points)
        if (
            longitude_index is not None
            and not np.linalg.norm(projected, axis=1).max() <= MAX_PROJECTION_RADIUS_KM
        ):
            raise FormulaError(
                f"Some sites are over {MAX_PROJECTION_RADIUS_KM:,} km from the centre of all sites, which is "
                f"too far for a planar projection. Check {' and '.join(names)} for data-entry errors, "
                "such as a missing minus sign or a 0 for a missing value."
            )
        areas = [
            np.ptp(projected @ _build_rotation_matrix(angle), axis=0).prod() for angle in ROTATION_ANGLES
        ]
        return projection.model_copy(update={"turn": float(ROTATION_ANGLES[np.argmin(areas)])})

    def project_points(self, points: FloatArray) -> FloatArray:
        """Map (rows, 2) input coordinates to (rows, 2) planar coordinates."""
        if self.longitude is None:
            return np.asarray((points - self.centre) @ _build_rotation_matrix(self.turn))
        if np.abs(points[:, 1 - self.longitude]).max(initial=0) > 90:
            raise FormulaError("A latitude is outside the range -90 to 90 degrees.")
        centre_longitude = np.radians(self.centre[self.longitude])
        up = _convert_to_unit_vectors(np.array([self.centre]), self.longitude)[0]
        east = np.array([-np.sin(centre_longitude), np.cos(centre_longitude), 0])
        local_axes = np.array([east, np.cross(up, east), up])
        *horizontal, vertical = local_axes @ _convert_to_unit_vectors(points, self.longitude).T
        central_angle = np.arctan2(np.hypot(*horizontal), vertical)
        unrotated = (EARTH_RADIUS_KM * np.array(horizontal) / np.sinc(central_angle / np.pi)).T
        projected: FloatArray = unrotated @ _build_rotation_matrix(self.turn)
        return projected


def infer_coordinate_columns(names: Sequence[str]) -> list[str] | None:
    """Return the unique easting and northing among `names`, else the longitude and latitude, else None."""
    for patterns in ((EASTING_PATTERN, NORTHING_PATTERN), (LONGITUDE_PATTERN, LATITUDE_PATTERN)):
        axis_matches = [
            [name for name in names if pattern.fullmatch(name.casefold())] for pattern in patterns
        ]
        if all(len(matches) == 1 for matches in axis_matches):
            return [matches[0] for matches in axis_matches]
    return None


def _infer_longitude_index(names: Sequence[str], points: FloatArray, is_degrees: bool | None) -> int | None:
    """Return the longitude's column in `points`, or None for planar coordinates. Raise if ambiguous."""
    first_name, second_name = (name.casefold() for name in names)
    longitude_index = int(
        bool(LATITUDE_PATTERN.fullmatch(first_name) or LONGITUDE_PATTERN.fullmatch(second_name))
    )
    is_within_bounds = [bool((np.abs(points) <= bounds).all()) for bounds in ([360, 90], [90, 360])]
    has_geographic_name = bool(
        longitude_index or LONGITUDE_PATTERN.fullmatch(first_name) or LATITUDE_PATTERN.fullmatch(second_name)
    )
    # Columns with geographic names may contain metres, which far exceed both bounds.
    if is_degrees or (
        is_degrees is None and has_geographic_name and np.abs(np.median(points, axis=0)).max() <= 360
    ):
        if not is_within_bounds[longitude_index]:
            raise FormulaError(
                f"In degrees, {names[1 - longitude_index]} must be a latitude between -90 and 90, and "
                f"{names[longitude_index]} a longitude between -360 and 360. Correct the values, or add "
                "degrees = FALSE if they are not degrees."
            )
        return longitude_index
    is_high_latitude = np.abs(points).min(axis=0) > MIN_DISTORTING_LATITUDE
    if is_degrees is None and (np.array(is_within_bounds) & is_high_latitude[::-1]).any():
        raise FormulaError(
            f"{names[0]} and {names[1]} could be degrees, in which case the two axes have different scales. "
            "Add degrees = TRUE, with longitude first, or degrees = FALSE."
        )
    return None


def _convert_to_unit_vectors(points: FloatArray, longitude_index: int) -> FloatArray:
    longitude, latitude = np.radians(points.T[::-1] if longitude_index else points.T)
    return np.column_stack(
        [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
    )


def _build_rotation_matrix(angle: float) -> FloatArray:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
