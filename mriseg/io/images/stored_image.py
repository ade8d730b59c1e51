"""What each format's reader hands to the gate, and the checks on raw bytes that they share."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mriseg.flags import Flag
from mriseg.io.images.grid import Grid

CHUNK_BYTES = 1 << 22
_DICOM_SIGNATURE, _DICOM_PREAMBLE_BYTES = b"DICM", 128


@dataclass(frozen=True, eq=False)
class StoredImage:
    """Voxels in their stored type, indexed (i, j, k), with the scaling yet to be applied."""

    voxels: np.ndarray
    grid: Grid
    files: tuple[Path, ...] = ()
    slope: float = 1.0
    intercept: float = 0.0
    flags: tuple[Flag, ...] = ()


def has_dicom_signature(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(_DICOM_PREAMBLE_BYTES)
        return file.read(len(_DICOM_SIGNATURE)) == _DICOM_SIGNATURE


def sha256_of(files: Iterable[Path]) -> str:
    """The hash of the files' bytes, one after another."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            while chunk := file.read(CHUNK_BYTES):
                digest.update(chunk)
    return digest.hexdigest()
