"""Writes a lone file so that a reader, or a kill, finds the old one or the new one and never a part."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mriseg.errors import OutputError
from mriseg.io.names import one_line

_CHECK_FOLDER = "check its folder's space and permissions"


def write_whole(path: Path, content: bytes, *, overwrite: bool = True) -> None:
    check_file_destination(path, overwrite=overwrite)
    staged = _hidden_file_in(path.parent)
    with writing_to(path, _CHECK_FOLDER):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            staged.write_bytes(content)
            if not overwrite:
                path.touch(exist_ok=False)  # of two runs that race for the name, one is refused
            staged.replace(path)
        finally:
            staged.unlink(missing_ok=True)


def check_file_destination(path: Path, *, overwrite: bool) -> None:
    """Raise OutputError now, before the work, for what `write_whole` would refuse. Creates nothing."""
    with writing_to(path, _CHECK_FOLDER):
        if path.exists() and not path.is_file():
            raise OutputError(one_line(f"{path}: is a folder, pipe or device; give the name of a file."))
        if os.path.lexists(path) and not overwrite:
            raise OutputError(one_line(f"{path}: is already there; add --overwrite, or choose another name."))
        try_writing_in(path.parent)


def try_writing_in(folder: Path) -> None:
    """Raise OSError unless the folder, or its nearest parent that exists, takes a file.

    Only a real write tells: permission bits say nothing of quotas or read-only mounts. It is tried once, whereas
    `tempfile` takes a refusal on Windows for a clash of names, and tries two billion more.
    """
    folder = folder.absolute()
    probe = _hidden_file_in(next(filter(os.path.lexists, (folder, *folder.parents))))
    probe.touch(exist_ok=False)
    try:
        probe.write_bytes(b"\0")
    finally:
        probe.unlink()


def _hidden_file_in(folder: Path) -> Path:
    return folder / f".mriseg-{uuid.uuid4().hex}"


@contextmanager
def writing_to(path: Path, remedy: str = "check its space and permissions") -> Iterator[None]:
    """Report the system's refusals in the block as an OutputError about this file or folder."""
    try:
        yield
    except OSError as error:
        raise OutputError(one_line(f"{path}: cannot be written ({error.strerror}); {remedy}.")) from error
