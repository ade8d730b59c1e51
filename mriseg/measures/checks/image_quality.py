"""Noise, contrast and sharpness of the first image; the ripples that motion leaves; and the blur that betrays PET."""

import numpy as np

from mriseg.atlas.atlas import GM, WM
from mriseg.errors import SegmentationError
from mriseg.flags import Code, Flag
from mriseg.preprocess.features import Prepared
from mriseg.preprocess.sharpness import border_slope, read_beside
from mriseg.resampling import Image

QUALITY = {
    "noise": "The deviation of the noise in one voxel, over the intensity of grey and white matter. Lower is better.",
    "grey_white_contrast": "The difference between grey and white matter, over their mean intensity.",
    "sharpness": "The share of that difference by which intensity changes in a millimetre, at their border.",
    "share_in_view": "The share of the brain that is in the scan and its mask; n/a without the atlas.",
}

_REACH_MM = 1.7  # at least, to the voxels that show detail finer than a gyrus
_VOXELS = 12_000  # of the sample; enough for a mean
# Curvature over that reach against twice that reach is 1/2 at sharp edges and 1/16 in a smooth image. A blur of 6 mm at
# half maximum, as in PET, leaves 0.1.
_LEAST_DETAIL, _LEAST_DETAIL_OF_UPTAKE = 0.115, 0.25
_UPTAKE = 1.8  # grey over white matter in maps of metabolism or flow; in MRI only a sharp double inversion has as much
# Ripples in white matter, as shares of the grey-white difference and of the largest one, whose edges the ghosts copy.
_MOST_RIPPLE, _MOST_GHOSTING = 0.14, 0.047
_THICK_SLICE_MM = 2.0  # thicker slices mix other tissue into white matter, which ripples too
_LEAST_WHITE_VOXELS = 300


def quality_numbers(prepared: Prepared) -> dict[str, float | None]:
    """Each of QUALITY."""
    brain, levels = prepared.brain, prepared.bias_field.levels
    unit, step = float(prepared.units[0]), abs(float(levels.centres[WM, 0] - levels.centres[GM, 0]))
    slope = border_slope(prepared)
    return {
        "noise": float(levels.noise[0]) / unit,
        "grey_white_contrast": step / unit,
        "sharpness": slope and slope * brain.scan.magnification,
        "share_in_view": brain.coverage.share_in_view if brain.atlas else None,
    }


def require_detail(prepared: Prepared) -> None:
    """Refuse PET, SPECT and maps of flow. They look like a brain, but cannot resolve its cortex along any axis."""
    sample, image = prepared.sample, prepared.brain.scan.image
    if sample.priors is None:
        return
    voxels, offsets = sample.voxels[:, sample.inner & ~sample.ventricular], _offsets(image)
    voxels = _amid(prepared.brain.mask, voxels[:, :: voxels.shape[1] // _VOXELS + 1], 2 * offsets)
    if voxels.shape[1] < _LEAST_WHITE_VOXELS:
        return
    near, far = (np.square(_curvatures(image, voxels, reach * offsets)).mean(axis=1) for reach in (1, 2))
    fluid, grey, white = prepared.bias_field.levels.centres[:, 0]
    is_uptake = grey > _UPTAKE * max(white, fluid)
    if (near < (_LEAST_DETAIL_OF_UPTAKE if is_uptake else _LEAST_DETAIL) * far).all():
        raise SegmentationError(
            f"{prepared.brain.scan.name}: is too blurred to show the cortex, as PET, SPECT and smoothed maps are; "
            "give a structural MRI."
        )


def motion_flags(prepared: Prepared, plain_white: np.ndarray) -> list[Flag]:
    """Motion spreads ghosts of every edge through white matter, which is otherwise flat.

    `plain_white` (n,) leaves lesions out. Noise is as rough between neighbours as further apart, and ripples are not.
    """
    image, sample = prepared.brain.scan.image, prepared.sample
    offsets = _offsets(image)
    axes = offsets.diagonal() > 1
    if image.spacing.max() >= _THICK_SLICE_MM or not axes.any():
        return []
    white = np.zeros_like(prepared.brain.mask)
    white[prepared.brain.mask] = plain_white
    voxels = sample.voxels[:, plain_white[sample.rows] & ~sample.ventricular]
    voxels = _amid(white, voxels, np.vstack([offsets, 2 * offsets]))
    if voxels.shape[1] < _LEAST_WHITE_VOXELS:
        return []
    near, far = (_deviations(_curvatures(image, voxels, steps[axes])) for steps in (np.eye(3, dtype=int), offsets))
    ripple = np.sqrt(max((far**2 - near**2).min(), 0))
    levels = prepared.bias_field.levels.centres[:, 0]
    step = abs(levels[WM] - levels[GM])
    if ripple < max(_MOST_RIPPLE * step, _MOST_GHOSTING * np.ptp(levels)):
        return []
    sentence = (
        f"Ripples run through the white matter, at {ripple / step:.0%} of its difference from grey, as when the head "
        "moves; its border with the cortex is unreliable."
    )
    return [Flag(Code.MOTION, sentence)]


def _offsets(image: Image) -> np.ndarray:
    """(3, 3) a step in voxels along each axis."""
    return np.diag(np.ceil(_REACH_MM / image.spacing).astype(int))


def _amid(mask: np.ndarray, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The voxels that have the mask at each offset, on both sides."""
    for offset in (*offsets, *-offsets):
        voxels = voxels[:, read_beside(mask, voxels, offset)]
    return voxels


def _curvatures(image: Image, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(offsets, n) second differences."""
    twice = 2 * image.data[tuple(voxels)].astype(float)
    return np.array(
        [read_beside(image.data, voxels, each) + read_beside(image.data, voxels, -each) - twice for each in offsets]
    )


def _deviations(curvatures: np.ndarray) -> np.ndarray:
    """Of one voxel, for each row. The largest tenth is left out, for vessels; the factor is that of Gaussian noise."""
    return 0.62 * np.sort(np.abs(curvatures), axis=1)[:, : int(0.9 * curvatures.shape[1])].mean(axis=1)
