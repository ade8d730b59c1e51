"""A warp as ITK and ANTs keep one: for each template voxel, the step in LPS millimetres to its point in the scan."""

from pathlib import Path

import nibabel as nib
import numpy as np
from isal import igzip

from mriseg.io.images.grid import Grid
from mriseg.io.refusal import Unusable, naming, require_content
from mriseg.resampling import Image

_RAS_TO_LPS = np.array([-1, -1, 1], np.float32).reshape(3, 1, 1, 1)
_STEPS = 256  # to the millimetre; rounded steps pack well


def field_of(points: Image) -> np.ndarray:
    """The (x, y, z, 1, 3) array that the file holds, from RAS millimetres (3, ...) on the template's grid."""
    steps = np.rint((points.data - points.points()) * _RAS_TO_LPS * _STEPS) / _STEPS
    return np.moveaxis(steps, 0, -1)[:, :, :, None]


def scan_points_of(field: np.ndarray, grid: Grid) -> Image:
    steps = Image(np.moveaxis(field[:, :, :, 0], -1, 0) * _RAS_TO_LPS, grid.affine)
    return steps.holding(steps.points() + steps.data)


def transform_image(field: np.ndarray, grid: Grid) -> nib.Nifti1Image:
    image = nib.Nifti1Image(field, grid.affine, grid.header, dtype=np.float32)
    image.header.set_intent("vector")  # ITK would flip the components of a "displacement vector" again
    return image


def transform_bytes(field: np.ndarray, grid: Grid) -> bytes:
    return igzip.compress(transform_image(field, grid).to_bytes(), 1, mtime=0)


def read_field(path: Path, grid: Grid) -> np.ndarray:
    """The field in a file that `transform_bytes` made for this grid."""
    shape = (*grid.shape, 1, 3)
    damaged = Unusable("is damaged, or is not the transform that mriseg wrote", "segment the scan again")
    with naming(path.name):
        require_content(path)
        try:
            with igzip.open(path) as stream:
                # A little more than it should hold, so that gzip reaches its checksum and a huge file is not inflated.
                image = nib.Nifti1Image.from_bytes(stream.read(4 * int(np.prod(shape)) + 4096))
            field = np.asarray(image.dataobj, np.float32) if image.shape == shape else None
        except (MemoryError, PermissionError):
            raise
        except Exception:  # gzip and nibabel raise many unrelated kinds between them
            raise damaged from None
        if field is None or not np.allclose(image.affine, grid.affine) or not np.isfinite(field).all():
            raise damaged
    return field
