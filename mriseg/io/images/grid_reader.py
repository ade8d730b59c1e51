"""Reads only where an image's voxels lie, so the image may be a time series, a spectrum or a single voxel."""

import math
import os
import zlib
from pathlib import Path

import nibabel as nib
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError, SpatialImage

from mriseg.io.images.grid import Grid
from mriseg.io.images.limits import LONGEST_AXIS, MOST_VOXELS
from mriseg.io.images.volume import Source, read_volume
from mriseg.io.names import one_line, split_extension
from mriseg.io.refusal import COPY_AGAIN, Unusable, naming, require_content

_READ_BY_NIBABEL = (".nii", ".nii.gz", ".mgh", ".mgz", ".hdr", ".img")


def read_grid(source: Source) -> tuple[Grid, str]:
    """The grid, and the file's name for messages."""
    if isinstance(source, SpatialImage):
        name = one_line(Path(source.get_filename() or "image").name)
        with naming(name):
            return _grid_of(source), name
    if not isinstance(source, str | os.PathLike) or split_extension(str(source))[1].lower() not in _READ_BY_NIBABEL:
        volume = read_volume(source)
        return volume.grid, volume.name
    with naming(name := one_line(Path(source).name)):
        require_content(Path(source))
        try:
            return _grid_of(nib.load(source)), name  # type: ignore[arg-type]
        except (ImageFileError, HeaderDataError, EOFError, ValueError, zlib.error):
            raise Unusable("the header is damaged, or is not that of an image", COPY_AGAIN) from None


def _grid_of(image: SpatialImage) -> Grid:
    shape = (*map(int, image.shape), 1, 1)[:3]
    if min(shape) < 1 or max(shape) > LONGEST_AXIS or math.prod(shape) > MOST_VOXELS:
        raise Unusable(f"a size of {' x '.join(map(str, shape))} voxels cannot be written", "crop or downsample it")
    header = image.header
    if isinstance(header, nib.Nifti1Header) and (
        image.affine is None or np.allclose(image.affine, header.get_best_affine())
    ):
        return Grid.from_header(shape, header)
    return Grid.from_affine(shape, image.affine)
