"""The one gate through which every image, mask and label map enters."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from nibabel.spatialimages import SpatialImage

from mriseg.errors import InputError
from mriseg.flags import Code, Flag
from mriseg.io.images.grid import Grid
from mriseg.io.images.nifti_reader import read_nibabel_image, read_nifti
from mriseg.io.images.stored_image import StoredImage, has_dicom_signature, sha256_of
from mriseg.io.names import one_line, split_extension
from mriseg.io.paths import absolute
from mriseg.io.refusal import naming, require_content

Source: TypeAlias = str | os.PathLike[str] | SpatialImage

_UNNAMED = "image"
_MOST_DECADES = 10  # of a scan's level from 1; far beyond this, sums of its squares leave float32's range


@dataclass(frozen=True, eq=False)
class Volume:
    """An image that passed the gate.

    Attributes
    ----------
    data
        3D, Fortran-ordered, in the file's own voxel order, and never shared with the caller's image. float32 with
        scaling applied and NaN for anything not finite; bool from `read_mask`; int32 from `read_labels`.
    name
        The file's name without its folders, fit for messages and summaries.
    path
        Absolute, or None for an image that has no file.
    sha256
        Of the file or files; of the voxels and affine for a nibabel image, which may have changed since loading.
    flags
        Doubts about the file, each a sentence that starts with `name`.
    """

    data: np.ndarray = field(repr=False)
    grid: Grid
    name: str
    path: Path | None
    sha256: str
    flags: tuple[Flag, ...]

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(flag.sentence for flag in self.flags)


def read_volume(source: Source, *, rescale: bool = False) -> Volume:
    """Read a file, a DICOM folder or a nibabel image, or raise InputError with the file, the cause and the remedy.

    `rescale` brings extremely small or large values near 1 by a power of ten, with a warning.
    """
    path = _path_of(source)
    name = one_line(path.name or str(path)) if path else _UNNAMED
    # Damaged headers and voxels overflow or hold NaN; each such case is refused or becomes NaN.
    with naming(name), np.errstate(all="ignore"):
        stored = read_nibabel_image(source) if isinstance(source, SpatialImage) else _read_path(Path(source))
        flags = [*stored.flags, *(Flag(Code.GEOMETRY, doubt) for doubt in stored.grid.doubts())]
        if stored.voxels.dtype.kind == "c":
            flags.append(Flag(Code.INTENSITIES, "the voxels are complex, so their magnitude is used"))
        if rescale and abs(decades := _decades(stored)) > _MOST_DECADES:
            remark = f"its values are near 1e{decades}, so the outputs give intensities in that unit"
            flags.append(Flag(Code.INTENSITIES, remark))
            scaled = (stored.voxels.astype(np.result_type(stored.voxels, float)) * stored.slope) + stored.intercept
            stored = replace(stored, voxels=scaled / 10.0**decades, slope=1.0, intercept=0.0)
        data = _intensities(stored)
        sha256 = sha256_of(stored.files) if stored.files else _sha256_in_memory(data, stored.grid)
    return Volume(data, stored.grid, name, path, sha256, tuple(flag.about(name) for flag in flags))


def _path_of(source: Source) -> Path | None:
    if not isinstance(source, str | os.PathLike | SpatialImage):
        raise InputError(f"A {type(source).__name__} is not an image; give a path or a nibabel image.")
    filename = source.get_filename() if isinstance(source, SpatialImage) else source
    return None if filename is None else absolute(filename)


def _read_path(path: Path) -> StoredImage:
    if not path.is_dir():
        require_content(path)
    extension = split_extension(path.name)[1].lower()
    if path.is_dir() or extension in (".dcm", ".ima") or (not extension and has_dicom_signature(path)):
        from mriseg.io.images.dicom_reader import read_dicom

        return read_dicom(path)
    if extension in (".nrrd", ".nhdr", ".mha", ".mhd"):
        from mriseg.io.images.itk_reader import read_nrrd_or_meta

        return read_nrrd_or_meta(path)
    return read_nifti(path)


def _decades(stored: StoredImage) -> int:
    """The power of ten of a usual voxel. Each value counts once, so that no background or fill value decides."""
    sizes = np.abs(np.unique(stored.voxels.ravel(order="K")[::101]) * np.float64(stored.slope) + stored.intercept)
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    return int(np.log10(np.percentile(sizes, 90))) if sizes.size else 0


def _intensities(stored: StoredImage) -> np.ndarray:
    voxels = np.abs(stored.voxels) if stored.voxels.dtype.kind == "c" else stored.voxels
    # Voxels read from a file are ours to change; a caller's array is not.
    data = voxels.astype(np.float32, order="F", copy=not stored.files).reshape(stored.grid.shape, order="F")
    if stored.slope != 1:
        data *= np.float32(stored.slope)
    if stored.intercept:
        data += np.float32(stored.intercept)
    if (voxels.dtype.kind == "f" or stored.slope != 1) and (infinite := np.isinf(data)).any():
        data[infinite] = np.nan
    return data


def _sha256_in_memory(data: np.ndarray, grid: Grid) -> str:
    digest = hashlib.sha256(np.array(grid.shape, np.int64).tobytes() + grid.affine.tobytes())
    digest.update(data.T.data)
    return digest.hexdigest()
