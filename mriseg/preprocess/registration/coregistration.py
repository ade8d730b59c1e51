"""Rigid coregistration of a further contrast to the first, and its resampling onto the first's grid."""

import numpy as np

from mriseg.atlas.guides import band_pass
from mriseg.errors import InputError
from mriseg.preprocess.registration.affine import AffineFit, register_affine
from mriseg.preprocess.registration.linear import Comparison, about, nearest_rotation
from mriseg.preprocess.scan import Scan
from mriseg.resampling import Image, blur, interpolate, transformed, within

SAME_HEAD = 0.55  # scans of two people correlate less than this under any rigid transform
MIN_MOTION_MM = 0.5  # less is within the registration's own error, and resampling would only blur
MIN_OVERLAP = 0.03  # fraction of the brain that a further contrast must cover
_DOUBTFUL = SAME_HEAD + 0.1  # a lower correlation may be a local minimum, so a second start is tried
_VOXEL_MM = 2  # of the images that are registered
_LEVELS = ((7, 3.5), (2, 0.5))  # coarse, then fine: every nth point is used, under a blur of so many mm
_BIN_PERCENTILES = (2, 15, 50, 92)  # of the first contrast: its darkest voxels, then about one for each tissue
_INTERIOR = 0.97  # of the blurred mask, which keeps the points off its edge
_ALIASING_RATIO = 1.5  # a contrast whose voxels are this many times finer is smoothed before resampling


def find_motion(first: Scan, mask: np.ndarray, other: Scan, affine_fit: AffineFit | None) -> np.ndarray:
    """The rigid transform from the first scan's millimetres to the other's. Refuses what is not the same head."""
    brain = transformed(first.image.affine, np.argwhere(mask[::3, ::3, ::3]).T * 3)
    overlap = within(transformed(np.linalg.inv(other.image.affine), brain), other.image.shape).mean()
    if overlap < MIN_OVERLAP:
        raise InputError(
            f"{other.name}: does not overlap the brain in {first.name}; "
            "give contrasts of one head from one session, or register them first."
        )
    if affine_fit is None:  # nothing is known of this anatomy's size or shape, so the headers are trusted
        return np.eye(4)

    soft_mask = first.image.holding(mask).coarsened(4, blur=1.0)
    points = soft_mask.points()[:, soft_mask.data > min(_INTERIOR, soft_mask.data.max() / 1.01)]
    coarse, fine = _comparisons(first, other, points)

    def register_from(start: np.ndarray) -> np.ndarray:
        for level in (coarse, fine):
            start = level.optimise([start], None)[0].matrix
        return start

    motion = register_from(np.eye(4))
    if fine.correlation(motion) < _DOUBTFUL:
        motion = max(motion, register_from(_motion_through_atlas(affine_fit, other)), key=fine.correlation)
    if fine.correlation(motion) < SAME_HEAD:
        raise InputError(
            f"{other.name}: does not show the same head as {first.name}; several images must be contrasts of one "
            "person, so use `mriseg cohort` for many people."
        )
    displacement_mm = np.linalg.norm(transformed(motion, points) - points, axis=0).mean()
    return np.eye(4) if displacement_mm < MIN_MOTION_MM else motion


def _comparisons(first: Scan, other: Scan, points: np.ndarray) -> list[Comparison]:
    """One for each level. The other contrast is modelled as a piecewise linear function of the first."""
    fixed, moving = first.overview(_VOXEL_MM), other.overview(_VOXEL_MM)
    knots = np.percentile(fixed.at(points), _BIN_PERCENTILES)
    bins = [np.interp(fixed.data, knots, heights).astype(np.float32) for heights in np.eye(len(knots))[1:]]
    basis = fixed.holding(np.stack(bins))
    comparisons = []
    for stride, sigma_mm in _LEVELS:
        used = points[:, ::stride]
        maps = basis.holding(band_pass(basis, sigma_mm)).at(used).T
        comparisons.append(Comparison.of(used, maps, moving, sigma_mm))
    return comparisons


def _motion_through_atlas(affine_fit: AffineFit, other: Scan) -> np.ndarray:
    """A start for large motion: the rigid part of the difference between the two scans' atlas registrations."""
    to_first = affine_fit.matrix
    to_other = register_affine(affine_fit.atlas, other.overview(), other.may_be_stripped).matrix
    centre = affine_fit.atlas.sizes.centre_mm[:, None]
    rotation = nearest_rotation(to_other[:3, :3] @ np.linalg.inv(to_first[:3, :3]))
    return about(rotation, transformed(to_first, centre)[:, 0], transformed(to_other, centre)[:, 0])


def resampled(other: Scan, motion: np.ndarray, wanted: Image) -> np.ndarray:
    """The other scan at the voxels of the mask `wanted`; NaN in its own background, and outside that mask."""
    to_other = np.linalg.inv(other.image.affine) @ motion @ wanted.affine
    source = other.image.data
    if not other.content.all():
        source = np.where(other.content, source, np.float32(np.nan))
    ratio = wanted.spacing.min() / other.image.spacing
    if ratio.max() > _ALIASING_RATIO:
        sigma = 0.35 * np.sqrt(np.maximum(ratio**2 - 1, 0))
        smooth = blur(other.image.data, sigma) / np.maximum(blur(other.content, sigma), 1e-3)
        source = np.where(other.content, smooth, np.float32(np.nan))
    volume = np.full(wanted.shape, np.nan, np.float32)
    volume[wanted.data] = read_at_voxels(source, to_other, wanted.data, np.nan)
    return volume


def read_at_voxels(source: np.ndarray, to_source: np.ndarray, where: np.ndarray, outside: float) -> np.ndarray:
    """`source` at each true voxel of `where`, whose indices `to_source` maps to its own. Exact if the grids align."""
    shift = np.rint(to_source[:3, 3]).astype(int)
    if np.allclose(to_source[:3], np.column_stack([np.eye(3), shift]), atol=1e-3):
        lows, highs = np.clip([-shift, source.shape - shift], 0, where.shape)
        moved = np.full(where.shape, outside, np.float32)
        moved[*map(slice, lows, highs)] = source[*map(slice, lows + shift, highs + shift)]
        return moved[where]
    points = transformed(to_source, np.array(np.nonzero(where), np.float32))
    return np.where(within(points, source.shape), interpolate(source, points), np.float32(outside))
