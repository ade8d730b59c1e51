"""Intensities that no MRI scanner writes: those of CT, and those that were wrapped round, clipped or equalised."""

import numpy as np

from mriseg.errors import InputError
from mriseg.flags import Code, Flag
from mriseg.preprocess.coverage import probe_depths
from mriseg.preprocess.features import Prepared
from mriseg.resampling import Image, transformed

_LINES = 40  # along each side of the image, of the lines of voxels that are read
_LEAST_VOXELS = 2000  # for a histogram's shape to mean anything
_WRAP, _WRAPPED_SHARE = 0.85, 3e-4  # of the whole range between neighbours, and how many pairs must differ so
_TOP = 0.02  # of the range; a natural tail has only a few voxels there
_EVEN = 0.025  # the largest departure of an equalised histogram's quantiles from a straight line
_WIDEST_LEVEL = 0.15  # of the voxels; with more at one value, a histogram has no shape
_CLIPPED_SHARE = 0.05  # of the brain
_BRIGHT_FLUID = 1.5  # times the brighter tissue
# In CT, as shares of the step from air to water, which is 1000 Hounsfield units.
_SOFT_SPREAD, _BONE_ABOVE = 0.035, 0.6
_SOFT_SHARE, _BONE_SHARE = 0.5, 0.05  # of the head
_SKULL_MM, _NEAR_CEILING = (2, 7), 0.8  # outside the brain; and a share of the brightest value there


def stored_intensity_flags(name: str, image: Image) -> list[Flag]:
    """Of an image as its file holds it. Raises InputError for CT."""
    lines = np.moveaxis(image.data, int(np.argmin(np.abs(image.data.strides))), 2)
    steps = np.maximum(np.array(lines.shape[:2]) // _LINES, 1)
    lines = lines[:: steps[0], :: steps[1]].astype(float)
    values = np.sort(lines[np.isfinite(lines)])
    if len(values) < _LEAST_VOXELS or values[0] == values[-1]:
        return []
    if _is_ct(values):
        raise InputError(
            f"{name}: looks like CT, with uniform soft tissue and much brighter bone; give a structural MRI."
        )
    if _is_wrapped(lines, values):
        remark = "its brightest voxels have overflowed and become its darkest; convert it again, to a wider type"
    elif _is_equalised(values):
        remark = "its histogram was equalised, which distorts the mixtures at every border; use the original scan"
    else:
        return []
    return [Flag(Code.INTENSITIES, remark).about(name)]


def require_dark_skull(prepared: Prepared) -> None:
    """Refuse CT that was clipped to a window, where bone is at the ceiling. In MRI only marrow gives a signal."""
    brain, (fluid, *solid) = prepared.brain, prepared.bias_field.levels.centres[:, 0]
    if brain.stripped or brain.affine_fit is None or fluid > _BRIGHT_FLUID * max(solid):
        return
    probes = probe_depths(brain.affine_fit.atlas)
    in_skull = probes.points()[:, (-probes.data > _SKULL_MM[0]) & (-probes.data < _SKULL_MM[1])]
    values = brain.scan.image.at(transformed(brain.affine_fit.matrix, in_skull))
    if np.median(values) > max(_NEAR_CEILING * values.max(), _BRIGHT_FLUID * max(solid)):
        raise InputError(
            f"{brain.scan.name}: looks like CT, with a skull brighter than all else; give a structural MRI."
        )


def clipping_flags(prepared: Prepared) -> list[Flag]:
    """A ceiling that only fat, vessels or bright fluid reach does no harm."""
    scan, sample = prepared.brain.scan, prepared.sample
    values = scan.image.data[tuple(sample.voxels[:, ~sample.ventricular])]
    fluid, *solid = prepared.bias_field.levels.centres[:, 0]
    share = float(np.mean(values == values.max()))
    # An image without noise or shading has a flat brightest tissue too.
    is_noiseless = np.mean(values == np.median(values)) > _CLIPPED_SHARE and np.median(values) < values.max()
    if share < _CLIPPED_SHARE or is_noiseless or fluid > _BRIGHT_FLUID * max(solid):
        return []
    remark = f"its intensities are clipped, and {share:.0%} of the brain lies at the ceiling; use the original scan"
    return [Flag(Code.INTENSITIES, remark).about(scan.name)]


def _is_ct(values: np.ndarray) -> bool:
    """All soft tissue is nearly as dense as water. In MRI, fluid, brain, muscle and fat differ widely."""
    top = values[int(0.999 * len(values))]
    # The corners outside the scanner's circle may hold one value far below air's.
    above_least = values[values > values[0]]
    for air in (values[0], above_least[len(above_least) // 10]):
        head = values[values > air + (top - air) / 5]
        if len(head) < _LEAST_VOXELS or len(head) > 0.95 * len(values):
            continue
        water = np.median(head)
        density = (head - water) / (water - air)
        if np.mean(density == 0) > _WIDEST_LEVEL:  # drawn without noise, so uniform whatever it shows
            continue
        if np.mean(np.abs(density) < _SOFT_SPREAD) > _SOFT_SHARE and np.mean(density > _BONE_ABOVE) > _BONE_SHARE:
            return True
    return False


def _is_wrapped(lines: np.ndarray, values: np.ndarray) -> bool:
    """The histogram ends abruptly, with neither a tail nor a clipped pile, and its two ends lie side by side."""
    span, least = values[-1] - values[0], _WRAPPED_SHARE * len(values)
    top = values[values > values[-1] - _TOP * span]
    if len(top) < least / 2 or np.mean(top == top[-1]) > 0.5:
        return False
    darker, brighter = np.fmin(lines[..., 1:], lines[..., :-1]), np.fmax(lines[..., 1:], lines[..., :-1])
    jumps = darker[brighter - darker > _WRAP * span]
    # A mask's edge always falls to the same value.
    return bool(len(jumps) and np.count_nonzero(jumps != np.median(jumps)) > least)


def _is_equalised(values: np.ndarray) -> bool:
    """Tissues make peaks. The darker part is left out, since air may have been equalised with the head, or not."""
    upper = values[values > values[0] + 0.4 * (values[-1] - values[0])]
    levels, counts = np.unique(upper, return_counts=True)
    if len(upper) < _LEAST_VOXELS or counts.max() > _WIDEST_LEVEL * len(upper):
        return False
    # Equalising cannot spread out the voxels that had one value, so any of their ranks will do.
    heights, shares = (levels - levels[0]) / (levels[-1] - levels[0]), counts / len(upper)
    return bool((np.abs(heights - np.cumsum(shares) + shares / 2) - shares / 2).max() < _EVEN)
