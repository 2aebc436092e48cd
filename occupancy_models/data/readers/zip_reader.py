"""Zip reading with a limit on the uncompressed size."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath

from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.limits import Limits

ZIP_SIGNATURE = b"PK\x03\x04"
MAX_MEMBER_COUNT = 500_000
CORRUPT_ZIP_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    ValueError,
    RuntimeError,
    OverflowError,
)


class BoundedZipReader:
    """Reads the members of a zip, up to a total of `limits.max_unzipped_bytes`."""

    def __init__(self, role: str, content: bytes, limits: Limits) -> None:
        self._role = role
        self._limits = limits
        self._bytes_read = 0
        if content.count(b"PK\x01\x02") > MAX_MEMBER_COUNT:
            message = f"The zip exceeds the limit of {MAX_MEMBER_COUNT:,} files."
            raise InputError(ErrorDetail(table=role, message=message, advice="Zip only the tables."))
        with self._translate_zip_errors():
            self._zip = zipfile.ZipFile(io.BytesIO(content))
        paths = {PurePosixPath(member.filename.replace("\\", "/")): member for member in self._zip.infolist()}
        # macOS adds a hidden AppleDouble file for each member.
        self._members = {
            path: member
            for path, member in paths.items()
            if not (member.is_dir() or path.name.startswith("."))
        }

    @property
    def paths(self) -> list[PurePosixPath]:
        return sorted(self._members)

    def check_size(self, paths: list[PurePosixPath]) -> None:
        """Raise InputError if reading `paths`, in addition to those already read, would exceed the limit."""
        total_bytes = self._bytes_read + sum(self._members[path].file_size for path in paths)
        self._limits.check_limit("max_unzipped_bytes", total_bytes, f"The {self._role} file, unzipped,")

    def read_member(self, path: PurePosixPath) -> bytes:
        self.check_size([path])
        member = self._members[path]
        self._bytes_read += member.file_size
        with self._translate_zip_errors():
            # zipfile limits decompression to the requested size only for these two methods.
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise zipfile.BadZipFile("it uses a compression other than Deflate")
            with self._zip.open(member) as stream:
                return stream.read(member.file_size + 1)

    @contextmanager
    def _translate_zip_errors(self) -> Iterator[None]:
        try:
            yield
        except CORRUPT_ZIP_ERRORS as error:
            advice = "Zip it again without a password, or download it again."
            message = f"The zip cannot be read: {str(error)[:200]}."
            raise InputError(ErrorDetail(table=self._role, message=message, advice=advice)) from None
