"""Extraction of tables from a zip archive: a camera-trap export or an exported dataset."""

import re
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from pydantic import BaseModel, ValidationError

from occupancy_models.data.layout import Layout
from occupancy_models.data.readers.format_detection import decode_text
from occupancy_models.data.readers.zip_reader import ZIP_SIGNATURE, BoundedZipReader
from occupancy_models.errors import ErrorDetail, InputError, format_list
from occupancy_models.limits import Limits

ARCHIVE_ROLE = "archive"
LAYOUT_FILE_NAME = "layout.json"
RECORD_FILE_PATTERN = re.compile(r"(observations|images|sequences)([-_ ].*)?", re.IGNORECASE)


class _Taxon(BaseModel):
    scientificName: str = ""  # noqa: N815
    taxonRank: str | None = None  # noqa: N815


class _Resource(BaseModel):
    name: str = ""
    path: str | list[str] = []


class _Package(BaseModel):
    """The fields of a Camtrap DP descriptor (datapackage.json) that the importer uses."""

    resources: list[_Resource] = []
    taxonomic: list[_Taxon] = []

    def get_file_names(self, resource_name: str) -> set[str]:
        paths = (
            [resource.path] if isinstance(resource.path, str) else resource.path
            for resource in self.resources
            if resource.name == resource_name
        )
        return {PurePosixPath(path).name for resource_paths in paths for path in resource_paths}


@dataclass(frozen=True)
class ArchiveContents:
    tables: dict[str, bytes]  # by role
    layout: Layout
    camera_records: dict[str, bytes] = field(default_factory=dict)  # by file name
    taxon_ranks: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def read_archive(content: object, layout: Layout, limits: Limits) -> ArchiveContents:
    """Extract an exported dataset if the zip contains layout.json, otherwise a camera-trap export."""
    if not isinstance(content, bytes) or not content.startswith(ZIP_SIGNATURE):
        advice = "Upload the export as it was downloaded, or its tables as deployments and detections."
        raise InputError(ErrorDetail(table=ARCHIVE_ROLE, message="The file is not a zip.", advice=advice))
    reader = BoundedZipReader(ARCHIVE_ROLE, content, limits)
    csv_paths = [path for path in reader.paths if path.suffix.lower() == ".csv"]
    if (layout_path := _find_unique_path(reader.paths, {LAYOUT_FILE_NAME})) is not None:
        reader.check_size(csv_paths)
        stored_layout = _parse_json_member(Layout, reader, layout_path)
        return ArchiveContents(
            {path.stem: reader.read_member(path) for path in csv_paths},
            stored_layout.merge_overrides(layout),
        )

    descriptor_path = _find_unique_path(reader.paths, {"datapackage.json"})
    package = _Package() if descriptor_path is None else _parse_json_member(_Package, reader, descriptor_path)
    deployments_path = _find_unique_path(
        csv_paths, {"deployments.csv", *package.get_file_names("deployments")}
    )
    record_paths = [
        path
        for path in csv_paths
        if RECORD_FILE_PATTERN.fullmatch(path.stem) or path.name in package.get_file_names("observations")
    ]
    if deployments_path is None or not record_paths:
        message = (
            "The zip does not contain the tables of a camera-trap export. Its CSV files are: "
            f"{format_list(csv_paths) or 'none'}."
        )
        advice = "It must contain deployments.csv, and observations.csv, images.csv or sequences.csv."
        raise InputError(ErrorDetail(table=ARCHIVE_ROLE, message=message, advice=advice))
    reader.check_size([deployments_path, *record_paths])
    record_files = {str(path): reader.read_member(path) for path in record_paths}
    # An export contains a header-only file for each record type that the project does not use.
    nonempty_files = {
        name: body for name, body in record_files.items() if re.search(rb"[\r\n]\S", body)
    } or record_files
    return ArchiveContents(
        {"deployments": reader.read_member(deployments_path)},
        layout,
        nonempty_files,
        {taxon.scientificName: taxon.taxonRank for taxon in package.taxonomic if taxon.taxonRank},
        [f"{ARCHIVE_ROLE}: read {format_list([deployments_path, *record_paths])}."],
    )


def _find_unique_path(paths: list[PurePosixPath], names: set[str]) -> PurePosixPath | None:
    matches = [path for path in paths if path.name in names or path.name.lower() in names]
    if len(matches) > 1:
        message = f"The zip contains several studies: {format_list(matches)}."
        raise InputError(
            ErrorDetail(table=ARCHIVE_ROLE, message=message, advice="Upload one study at a time.")
        )
    return matches[0] if matches else None


def _parse_json_member[Model: BaseModel](
    model: type[Model], reader: BoundedZipReader, path: PurePosixPath
) -> Model:
    try:
        return model.model_validate_json(decode_text(ARCHIVE_ROLE, reader.read_member(path)))
    except ValidationError as error:
        first_error = error.errors(include_input=False)[0]
        location = ".".join(map(str, first_error["loc"])) or "the top level"
        raise InputError(
            ErrorDetail(
                table=ARCHIVE_ROLE,
                message=f"{path.name} cannot be read at {location[:200]}: {first_error['msg']}.",
            )
        ) from None
