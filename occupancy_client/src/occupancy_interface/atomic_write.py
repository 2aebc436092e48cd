"""Atomic file output."""

import os
import secrets
from pathlib import Path

FilePath = str | os.PathLike[str]


def write_atomically(path: FilePath, content: bytes) -> Path:
    """Write through a temporary file, so that an interrupted write leaves an existing file unchanged."""
    target_path = Path(path).expanduser()
    temporary_path = target_path.with_name(f".{secrets.token_hex(4)}.partial")
    target_path.parent.mkdir(parents=True, exist_ok=True)
    try:
        temporary_path.write_bytes(content)
        return temporary_path.replace(target_path)
    finally:
        temporary_path.unlink(missing_ok=True)
