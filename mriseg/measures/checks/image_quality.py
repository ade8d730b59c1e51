"""Noise, contrast and sharpness of the first image; the ripples that motion leaves; and the blur that betrays PET."""

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.errors import SegmentationError
from mriseg.flags import Code, Flag
from mriseg.preprocess.features import Prepared
from mriseg.preprocess.tissue_levels import robust_deviation
from mriseg.resampling import Image

QUALITY = {
    "noise": "The deviation of the noise in one voxel, over the intensity of grey and white matter. Lower is better.",
    "grey_white_contrast": "The difference between grey and white matter, over their mean intensity.",
    "sharpness": "The share of that difference by which intensity changes in a millimetre, at their border.",
    "share_in_view": "The share of the brain that is in the scan and its mask; n/a without the atlas.",
}

_REACH_MM = 1.7  # at least, to the voxels that show detail finer than a gyrus
_BORDER = 0.2  # of the grey-white difference, either side of half-way
_VOXELS = 12_000  # of the sample; enough for a mean
# Curvature over that reach against twice that reach is 1/2 at sharp edges and 1/16 in a smooth image. A blur of 6 mm at
# half maximum, as in PET, leaves 0.1.
_LEAST_DETAIL, _LEAST_DETAIL_OF_UPTAKE = 0.115, 0.25
_UPTAKE = 1.8  # grey over white matter in maps of metabolism or flow; in MRI only a sharp double inversion has as much
# Curvature within white matter, over that of the whole brain. Vessels and fibres give a still head up to 0.4.
_MOST_GHOSTING = 0.45
_THICK_SLICE = 1.7  # times the finest spacing
_LEAST_WHITE_VOXELS = 300
_DIAGONALS = np.array([[1, 1, 1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]])


def quality_numbers(prepared: Prepared) -> dict[str, float | None]:
    """Each of QUALITY."""
    brain, levels = prepared.brain, prepared.bias_field.levels
    unit, step = float(prepared.units[0]), abs(float(levels.centres[WM, 0] - levels.centres[GM, 0]))
    slope = _border_slope(prepared)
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
    offsets = _offsets(image)[_fine_axes(image)]
    voxels = _brain_voxels(prepared, 2 * offsets)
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

    The ghosts are as strong as the edges that they copy, whatever the contrast. `plain_white` (n,) leaves lesions out.
    """
    mask, sample = prepared.mask, prepared.sample
    corrected, white = mask.holding(np.zeros(mask.shape, np.float32)), np.zeros_like(mask.data)
    corrected.data[prepared.shown], white[mask.data] = prepared.images[0], plain_white
    offsets = _offsets(mask)
    in_white = sample.voxels[:, plain_white[sample.rows] & ~sample.ventricular]
    in_white = _amid(white, in_white, np.vstack([offsets, 2 * offsets, _DIAGONALS @ offsets]))
    if in_white.shape[1] < _LEAST_WHITE_VOXELS:
        return []
    axes, noise = _fine_axes(mask), float(prepared.bias_field.levels.noise[0])
    in_brain, ghosting = _brain_voxels(prepared, 2 * offsets), 0.0
    for axis in axes:
        # Averaged across the axis, which leaves a ripple and little of the noise.
        across = np.eye(3, dtype=int)[axes[axes != axis]]
        shifts = np.vstack([np.zeros(3, int), across, -across])
        ripples, edges = (
            np.mean([_curvatures(corrected, voxels + shift[:, None], offsets[[axis]]) for shift in shifts], axis=0)
            for voxels in (in_white, in_brain)
        )
        of_noise = 6 * noise**2 / len(shifts)  # the variance that it gives them
        ghosting = max(ghosting, (robust_deviation(ripples) ** 2 - of_noise) / (edges.var() or np.inf))
    if ghosting < _MOST_GHOSTING**2:
        return []
    sentence = (
        f"Ripples run through the white matter, {np.sqrt(ghosting):.0%} as strong as the brain's own edges, as when "
        "the head moves; its border with the cortex is unreliable."
    )
    return [Flag(Code.MOTION, sentence)]


def _fine_axes(image: Image) -> np.ndarray:
    """Across thick slices, even a smooth image seems to have detail."""
    return np.flatnonzero(image.spacing <= _THICK_SLICE * image.spacing.min())


def _brain_voxels(prepared: Prepared, offsets: np.ndarray) -> np.ndarray:
    """(3, n) some of the sample's, that have the brain at each offset."""
    voxels = prepared.sample.voxels[:, prepared.sample.inner & ~prepared.sample.ventricular]
    return _amid(prepared.brain.mask, voxels[:, :: voxels.shape[1] // _VOXELS + 1], offsets)


def _offsets(image: Image) -> np.ndarray:
    """(3, 3) a step in voxels along each axis."""
    return np.diag(np.ceil(_REACH_MM / image.spacing).astype(int))


def _amid(mask: np.ndarray, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """The voxels that have the mask at each offset, on both sides."""
    for offset in (*offsets, *-offsets):
        voxels = voxels[:, _read_beside(mask, voxels, offset)]
    return voxels


def _curvatures(image: Image, voxels: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """(offsets, n) second differences."""
    twice = 2 * _read_beside(image.data, voxels, np.zeros(3, int)).astype(float)
    return np.array(
        [_read_beside(image.data, voxels, each) + _read_beside(image.data, voxels, -each) - twice for each in offsets]
    )


def _border_slope(prepared: Prepared) -> float | None:
    """The share of the grey-white difference by which intensity changes in a millimetre, at their border."""
    sample, levels, image = prepared.sample, prepared.bias_field.levels, prepared.brain.scan.image
    step = abs(float(levels.centres[WM, 0] - levels.centres[GM, 0]))
    from_half_way = (levels.misses[GM, 0] + levels.misses[WM, 0]) / 2 * levels.spreads[0]
    border = (np.abs(from_half_way) < _BORDER * step) & sample.inner & sample.ordinary & ~sample.ventricular
    if sample.priors is not None:  # in some contrasts, the border with fluid passes through the same intensity
        border &= sample.priors[WM] > sample.priors[CSF]
    if not border.any():
        return None
    voxels, squares = sample.voxels[:, border], np.zeros(np.count_nonzero(border))
    for offset, spacing, size in zip(np.eye(3, dtype=int), image.spacing, image.shape, strict=True):
        if size > 2:
            change = _read_beside(image.data, voxels, offset) - _read_beside(image.data, voxels, -offset)
            squares += (change**2 - 2 * levels.noise[0] ** 2) / (2 * spacing) ** 2
    return float(np.sqrt(max(np.median(squares), 0))) / step


def _read_beside(volume: np.ndarray, voxels: np.ndarray, offset: np.ndarray) -> np.ndarray:
    """(n,) the values at `offset` (3,) from each of `voxels` (3, n)."""
    return volume.take(np.ravel_multi_index(tuple(voxels + offset[:, None]), volume.shape, mode="clip"))
