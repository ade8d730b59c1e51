"""The first image's bias field: recorded in the summary as its few coefficients, and drawn again from them."""

import numpy as np

from mriseg.io import Grid
from mriseg.io.refusal import Unusable
from mriseg.io.results.summary import DAMAGED, BiasRecord
from mriseg.preprocess.bias_field import polynomial_gain
from mriseg.preprocess.features import Prepared
from mriseg.preprocess.scan import in_working_order
from mriseg.resampling import Image, blur

_COARSE_VOXELS = 40  # along the box's longest side, for carrying the field outwards
_NEAR_BLUR, _FAR_BLUR = 1, 6  # in those voxels
_FAR_WEIGHT = 1e-2  # the far blur counts only where the near one has no brain
_STEP = np.float32(2**-12)  # finer than the corrected image's, and it lets the field compress


def bias_record(prepared: Prepared, grid: Grid) -> BiasRecord:
    box, field = prepared.brain.scan.at_true_size(prepared.brain.mask), prepared.bias_field
    whole = in_working_order(Image(np.broadcast_to(0, grid.shape), grid.affine))
    x, y, z = np.rint(np.linalg.solve(whole.affine, box.affine)[:3, 3]).astype(int).tolist()
    offset, *coefficients = (round(float(term), 7) for term in (field.offsets[0], *field.coefficients[0]))
    nx, ny, nz = box.shape
    return BiasRecord(start=(x, y, z), shape=(nx, ny, nz), offset=offset, coefficients=tuple(coefficients))


def bias_volume(record: BiasRecord, grid: Grid, brain: np.ndarray) -> np.ndarray:
    """The gain in every voxel. Outside the `brain`, where a polynomial runs wild, it is that of the brain nearby."""
    volume = np.empty(grid.shape, np.float32, order="F")
    whole = in_working_order(Image(volume, grid.affine))
    box = tuple(slice(start, start + size) for start, size in zip(record.start, record.shape, strict=True))
    inside = in_working_order(Image(brain, grid.affine)).cropped(box)
    try:
        if inside.shape != record.shape:
            raise ValueError
        gain = polynomial_gain(np.array(record.coefficients), record.offset, record.shape)
    except ValueError:
        raise Unusable(*DAMAGED) from None

    coarse_mm = float((inside.spacing * inside.shape).max()) / _COARSE_VOXELS
    known = inside.holding(np.array([gain * inside.data, inside.data])).coarsened(coarse_mm)
    margin = 2 * _FAR_BLUR
    padded = np.pad(known.data, [(0, 0)] + [(margin, margin)] * 3)
    total, weight = blur(padded, _NEAR_BLUR) + np.float32(_FAR_WEIGHT) * blur(padded, _FAR_BLUR)
    shift = np.eye(4)
    shift[:3, 3] = -margin
    tiny = np.float32(1e-7)  # far from the brain, the gain returns to 1
    whole.data[:] = Image((total + tiny) / (weight + tiny), known.affine @ shift).on_grid_of(whole)
    np.copyto(whole.data[box], gain, where=inside.data)
    volume /= _STEP
    return np.multiply(np.rint(volume, out=volume), _STEP, out=volume)
