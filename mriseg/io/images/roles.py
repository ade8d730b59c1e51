"""Reads an image for its role, as a scan, a mask or a label map, and refuses one that cannot play it."""

from dataclasses import replace

import numpy as np

from mriseg.flags import Code, Flag
from mriseg.io.images.volume import Source, Volume, read_volume
from mriseg.io.refusal import Unusable, naming

_MOST_LEVELS_OF_A_SIMPLE_MAP = 12  # distinct values; an image with no more is a mask or a tissue map, not a scan
_LINE_STRIDE = 5  # voxels between the lines that are sampled, which keeps the check quick
_LEAST_FLAT_SHARE_OF_A_MAP = 0.7  # of voxels equal to their neighbour; a scan's noise leaves far fewer
_MOST_RAMP_SHARE_OF_A_MAP = 0.5  # of changes that follow another; a scan's edges span several voxels
_LARGEST_LABEL = 2**24 - 1  # float32 holds every whole number up to here
_LABEL_ROUNDING = 0.02  # labels saved with a scale slope come back slightly off


def read_scan(source: Source) -> Volume:
    """An image of intensities: not blank, and not a mask or label map."""
    volume = read_volume(source, rescale=True)
    with naming(volume.name):
        levels = _levels(volume.data[:, ::_LINE_STRIDE, ::_LINE_STRIDE])
        if len(levels) <= _MOST_LEVELS_OF_A_SIMPLE_MAP:
            levels = _levels(volume.data)  # the sample can miss a small brain in a large field
        if len(levels) <= 1:
            value = f"{levels[0]:g}" if len(levels) else "NaN"
            raise Unusable(f"is blank: every voxel is {value}", "check the step that made it, and give the scan itself")
        if len(levels) <= _MOST_LEVELS_OF_A_SIMPLE_MAP or _is_parcellation(volume.data, levels):
            raise Unusable("is a mask or label map, not a scan", "give the scan itself, and a brain mask with --mask")
    return volume


def read_mask(source: Source, *, may_be_empty: bool = False) -> Volume:
    """A mask, with boolean `data`: voxels above 0, or above one half if the values are probabilities."""
    volume = read_volume(source)
    with naming(volume.name):
        inside = volume.data > 0
        values = volume.data.T[inside.T]
        if not (values.size or may_be_empty):
            raise Unusable("the mask is empty", "give one that is above 0 inside the brain")
        if values.size and values.min() < 0.5 < values.max() < 1 + _LABEL_ROUNDING:
            flag = Flag(Code.MASK, "the mask holds probabilities, so it is cut at 0.5").about(volume.name)
            return replace(volume, data=volume.data >= 0.5, flags=(*volume.flags, flag))
        return replace(volume, data=inside)


def read_labels(source: Source) -> Volume:
    """A label map, with int32 `data`. NaN counts as 0."""
    volume = read_volume(source)
    with naming(volume.name):
        values = volume.data
        values[np.isnan(values)] = 0
        labels = np.rint(values)
        if labels.min() < 0 or np.abs(values - labels).max() > _LABEL_ROUNDING:
            raise Unusable(
                "is not a label map, as it holds fractions or negative numbers",
                "give whole numbers from 0, and resample labels by nearest neighbour",
            )
        if labels.max() > _LARGEST_LABEL:
            raise Unusable(f"has labels above {_LARGEST_LABEL:,}", "renumber them")
        return replace(volume, data=labels.astype(np.int32))


def _levels(values: np.ndarray) -> np.ndarray:
    levels = np.unique(values.ravel(order="K"))
    return levels[~np.isnan(levels)]


def _is_parcellation(data: np.ndarray, levels: np.ndarray) -> bool:
    """A parcellation can have as many levels as an 8-bit scan, but is made of flat patches of whole numbers."""
    if (levels != np.rint(levels)).any():
        return False
    long_axes = (axis for axis in range(3) if data.shape[axis] > 2)
    return max(data.shape) > 2 and all(_is_stepped(np.moveaxis(data, axis, 0), levels[0]) for axis in long_axes)


def _is_stepped(data: np.ndarray, background: float) -> bool:
    """Whether values along the first axis mostly stay level, and change in single steps rather than ramps."""
    lines = data[:, ::_LINE_STRIDE, ::_LINE_STRIDE]
    inside = lines[1:-1] > background
    changes = lines[1:] != lines[:-1]
    arriving, leaving = changes[:-1] & inside, changes[1:] & inside
    steps = np.count_nonzero(arriving)
    return bool(
        steps < (1 - _LEAST_FLAT_SHARE_OF_A_MAP) * np.count_nonzero(inside)
        and np.count_nonzero(arriving & leaving) < _MOST_RAMP_SHARE_OF_A_MAP * steps
    )
