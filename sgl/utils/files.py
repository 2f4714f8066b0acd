"""Path handling, atomic writes and checksums."""

import ctypes
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from sgl.utils.errors import SglError

PathLike = str | os.PathLike[str]

_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def expand_path(path: object) -> Path:
    """Expand a leading ~ if it names a home directory. `Path.expanduser` would fail on ~$ratings.csv."""
    return Path(os.path.expanduser(os.fspath(path) if isinstance(path, os.PathLike) else str(path)))  # noqa: PTH111


def is_same_path(first: PathLike, second: PathLike) -> bool:
    return expand_path(first).resolve() == expand_path(second).resolve()


def compute_checksum(path: PathLike) -> str | None:
    """The SHA-256 of a file, or of a directory tree. None for a pipe, which reading would consume."""
    path = expand_path(path)
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = [(file.relative_to(path).as_posix(), compute_checksum(file)) for file in files]
        return hashlib.sha256(ascii(listing).encode()).hexdigest()
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def list_entry_names(directory: PathLike) -> set[str] | None:
    """List the entries that replacing `directory` would delete. Return None if the path is a file."""
    path = expand_path(directory)
    if not path.is_dir():
        return None if path.exists() else set()
    return {entry.name for entry in path.iterdir()} - {".DS_Store"}


def reject_input_overwrite(out: PathLike, inputs: Mapping[str, object]) -> None:
    """Raise SglError if `out` overlaps one of `inputs`, which maps option names to paths or None."""
    output_path = expand_path(out).resolve()
    for name, value in inputs.items():
        input_path = expand_path(value).resolve()
        if value is not None and input_path.exists():
            is_nested = output_path.is_relative_to(input_path) or input_path.is_relative_to(output_path)
            if is_nested or (output_path.exists() and output_path.samefile(input_path)):
                raise SglError(f"out={out} would overwrite {name}={value}: choose another path")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path for a file or a directory, and rename it to `path` if the block succeeds."""
    destination = expand_path(path).resolve()
    try:
        destination.parent.mkdir(parents=True, exist_ok=True)
        temporary_directory = tempfile.TemporaryDirectory(prefix=".sgl-", dir=destination.parent)
    except OSError as error:  # report the output path, not the temporary directory
        raise OSError(error.errno, error.strerror, str(path)) from None
    with temporary_directory:
        temporary_path = Path(temporary_directory.name, destination.name)
        yield temporary_path
        for file in temporary_path.iterdir() if temporary_path.is_dir() else [temporary_path]:
            with file.open("rb+") as stream:
                os.fsync(stream.fileno())
        if destination.exists():
            shutil.copymode(destination, temporary_path)  # a private output stays private when overwritten
        if temporary_path.is_dir() and destination.is_dir():
            _replace_directory(temporary_path, destination)
        else:
            temporary_path.replace(destination)


def _replace_directory(source: Path, destination: Path) -> None:
    """A rename cannot replace a non-empty directory, but Linux can exchange two paths atomically."""
    exchange = getattr(ctypes.CDLL(None), "renameat2", None) if sys.platform == "linux" else None
    if exchange and exchange(_AT_FDCWD, bytes(source), _AT_FDCWD, bytes(destination), _RENAME_EXCHANGE) == 0:
        return
    # Otherwise, move the old directory to a backup path, and restore it on any failure.
    backup = source.with_name(source.name + ".previous")
    try:
        destination.rename(backup)
        source.rename(destination)
    finally:
        if backup.exists() and not destination.exists():
            backup.rename(destination)


def get_resource_directory(name: str) -> Path:
    """The directory "conf" or "kernels": inside the package in a wheel, and beside it in a checkout."""
    installed = Path(__file__).parents[1] / name
    return installed if installed.is_dir() else Path(__file__).parents[2] / name
