"""The storage container: a NumPy .npz archive with a versioned JSON manifest and no pickled data."""

import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

type ArchiveContents = tuple[dict[str, Any], dict[str, NDArray[Any]]]  # the manifest, and arrays by name


class UnreadableArchiveError(Exception):
    """The archive has a different format name, or a version that this release does not support."""


@dataclass(frozen=True)
class ArchiveFormat:
    """A format name and version, which are written to the manifest and checked on reading."""

    name: str
    version: int
    is_compressed: bool
    # By version: a function that converts the contents of that version to those of the next.
    migrations: Mapping[int, Callable[[ArchiveContents], ArchiveContents]] = field(default_factory=dict)

    def write_archive(self, manifest: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> bytes:
        manifest_json = json.dumps(
            {"format": self.name, "version": self.version, **manifest}, allow_nan=False
        )
        buffer = io.BytesIO()
        compression = zipfile.ZIP_DEFLATED if self.is_compressed else zipfile.ZIP_STORED
        # np.savez_compressed has no compression level option, and its default is several times slower.
        with zipfile.ZipFile(buffer, "w", compression, compresslevel=1) as archive:
            for name, array in {
                "manifest": np.frombuffer(manifest_json.encode(), np.uint8),
                **arrays,
            }.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        return buffer.getvalue()

    def read_archive(self, content: bytes) -> ArchiveContents:
        """Return the contents, migrated to `version`, without the manifest keys `format` and `version`."""
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            arrays = dict(archive)
        manifest = json.loads(arrays.pop("manifest").tobytes())
        format_name, version = manifest.pop("format"), manifest.pop("version")
        while format_name == self.name and version in self.migrations:
            manifest, arrays = self.migrations[version]((manifest, arrays))
            version += 1
        if (format_name, version) != (self.name, self.version):
            raise UnreadableArchiveError(
                f"The archive has format {format_name} version {version}; "
                f"this release reads {self.name} version {self.version}."
            )
        return manifest, arrays
