"""Masks of deep white matter and of the lateral ventricles, whose fMRI signal holds no grey matter's."""

from functools import partial

import numpy as np

from mriseg.atlas.atlas import CSF, WM
from mriseg.io import nifti_bytes
from mriseg.io.exports.layout import Layout, Writers
from mriseg.log import log
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.resampling import Image, bounding_box, sides

_NUCLEI = ("thalamus", "caudate", "putamen", "pallidum", "accumbens", "hippocampus", "amygdala", "ventral-dc")
_WHITE_EROSION_MM, _VENTRICLE_EROSION_MM = 2.0, 1.0  # a young adult's ventricles are only a few millimetres wide
_NUCLEUS_MARGIN_MM = 4.0  # the pallidum and thalamus look nearly white, so their borders are the least certain
_NEARLY_PURE = 0.9
_ROUNDING = 1.01  # so that voxels of 1.0001 mm erode as those of 1 mm do


def mask_files(layout: Layout) -> Writers:
    image, tissues = layout.labels, layout.tissues(with_painted=False)
    near_nuclei = within_mm(image.holding(layout.is_in(*_NUCLEI)), _NUCLEUS_MARGIN_MM)
    white = layout.is_in("cerebral-white") & ~layout.lesions()
    files: Writers = {}
    for name, steps, whole, excluded, erosion_mm in (
        ("WM", tissues[WM], white, near_nuclei, _WHITE_EROSION_MM),
        ("ventricles", tissues[CSF], layout.is_in("lateral-ventricle"), False, _VENTRICLE_EROSION_MM),
    ):
        border = within_mm(image.holding(~whole), max(erosion_mm, float(image.spacing.min())))
        core = (steps >= _NEARLY_PURE * FRACTION_STEPS) & ~(border | excluded)
        if layout.like:
            in_core, purity = layout.shares([core * np.uint8(FRACTION_STEPS), whole * steps])
            mask = (in_core >= 0.5) & (purity >= _NEARLY_PURE)
        else:
            mask = layout.placed(core)
        file = f"{layout.name}_label-{name}_desc-eroded_mask.nii.gz"
        if not mask.any():
            log.warning(f"{file} is empty, since no voxel lies far enough inside; leave out that confound.")
        files[file] = partial(nifti_bytes, layout.grid, mask)
    return files


def within_mm(mask: Image, distance_mm: float) -> np.ndarray:
    """The voxels whose centres are no further than this from one of the mask's."""
    # A short distance needs only a few shifts, which take less time than importing SciPy's transform.
    scale = 100 / (_ROUNDING * distance_mm) ** 2  # squared distances are bytes, and 100 is the limit
    reaches = (_ROUNDING * distance_mm / mask.spacing).astype(int)
    box, near = bounding_box(mask.data, reaches), np.zeros(mask.shape, bool)
    squares = ~mask.data[box] * np.uint8(101)
    for axis, reach in enumerate(reaches):
        start = squares.copy()
        for step in range(1, reach + 1):
            further, (before, after) = start + np.uint8(scale * (step * mask.spacing[axis]) ** 2), sides(axis, step)
            np.minimum(squares[before], further[after], out=squares[before])
            np.minimum(squares[after], further[before], out=squares[after])
    near[box] = squares <= 100
    return near
