"""The first image's bias field: recorded in the summary as its few coefficients, and drawn again from them."""

import numpy as np

from mriseg.io import Grid
from mriseg.io.refusal import Unusable
from mriseg.io.results.summary import DAMAGED, BiasRecord
from mriseg.preprocess.bias_field import carried_outwards, polynomial_gain
from mriseg.preprocess.features import Prepared
from mriseg.preprocess.scan import in_working_order
from mriseg.resampling import Image

_STEP = np.float32(2**-12)  # finer than the corrected image's, and it lets the field compress


def bias_record(prepared: Prepared, grid: Grid) -> BiasRecord:
    box, field = prepared.brain.scan.at_true_size(prepared.brain.mask), prepared.bias_field
    whole = in_working_order(Image(np.broadcast_to(0, grid.shape), grid.affine))
    x, y, z = np.rint(np.linalg.solve(whole.affine, box.affine)[:3, 3]).astype(int).tolist()
    offset, *coefficients = (round(float(term), 7) for term in (field.offsets[0], *field.coefficients[0]))
    nx, ny, nz = box.shape
    return BiasRecord(start=(x, y, z), shape=(nx, ny, nz), offset=offset, coefficients=tuple(coefficients))


def bias_volume(record: BiasRecord, grid: Grid, brain: np.ndarray) -> np.ndarray:
    """The gain in every voxel. Outside the `brain` it is that of the brain nearby."""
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

    whole.data[:] = carried_outwards(gain, inside).on_grid_of(whole)
    np.copyto(whole.data[box], gain, where=inside.data)
    volume /= _STEP
    return np.multiply(np.rint(volume, out=volume), _STEP, out=volume)
