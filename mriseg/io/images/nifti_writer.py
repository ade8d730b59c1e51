"""Encodes an array as .nii.gz: the same bytes on every run, from any number of threads."""

import numpy as np

from mriseg.io.gzipping import gzipped
from mriseg.io.images.grid import Grid

_TYPES_THAT_ITKSNAP_KEEPS = (np.dtype(bool), np.dtype(np.uint8), np.dtype(np.int16), np.dtype(np.float32))
_NO_EXTENSIONS = bytes(4)


def nifti_bytes(grid: Grid, array: np.ndarray, *, slope: float | None = None, labels: bool = False) -> bytes:
    """A NIfTI-1 file of `array` on `grid`.

    Parameters
    ----------
    array
        bool, uint8, int16 or float32, of the grid's shape, stored as it is. Fortran order saves a copy.
    slope
        Readers multiply the stored integers by this: 1 / 255 makes uint8 span 0 to 1.
    labels
        Marks the image as a label map.
    """
    if array.dtype not in _TYPES_THAT_ITKSNAP_KEEPS:
        raise TypeError(f"cannot store {array.dtype}; cast it to uint8, int16 or float32")
    if array.dtype.kind == "f" and (labels or slope is not None):
        raise TypeError("labels and scaled maps are stored as integers; round and cast the array first")
    header = grid.image(array).header
    header.set_data_offset(header.single_vox_offset)
    header.set_slope_inter(1 if slope is None else slope, 0)
    header.set_intent("label" if labels else "none")
    return gzipped(b"".join((header.binaryblock, _NO_EXTENSIONS, array.ravel(order="F").data)))
