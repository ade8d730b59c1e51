"""Bringing a further contrast onto the first one's grid, wherever the head moved between them."""

import numpy as np

from mriseg.errors import InputError
from mriseg.preprocess.registration.affine import AffineFit, register_affine
from mriseg.preprocess.registration.linear import Comparison, about, detail, nearest_rotation
from mriseg.preprocess.scan import Scan
from mriseg.resampling import Image, blur, interpolate, transformed, within

SAME_HEAD = 0.55  # two people's fine detail correlates less than this, however they are laid together
STILL_MM = 0.5  # less than this is the registration's own error, and resampling would only blur
LEAST_OVERLAP = 0.03


def find_motion(first: Scan, mask: np.ndarray, other: Scan, affine_fit: AffineFit | None) -> np.ndarray:
    """The rigid map from the first scan's millimetres to the other's. Refuses what is not the same head."""
    points = transformed(first.image.affine, np.argwhere(mask[::3, ::3, ::3]).T * 3)
    if within(transformed(np.linalg.inv(other.image.affine), points), other.image.shape).mean() < LEAST_OVERLAP:
        raise InputError(
            f"{other.name}: does not overlap the brain in {first.name}; "
            "give contrasts of one head from one session, or register them first."
        )
    if affine_fit is None:  # nothing is known of this anatomy's size or shape, so the headers are trusted
        return np.eye(4)
    fixed, moving = first.overview(2), other.overview(2)
    inner = first.image.holding(mask).coarsened(4, 1.0)
    points = inner.points()[:, inner.data > min(0.97, inner.data.max() / 1.01)]
    # Soft bins of the first scan's intensity can add up to any other contrast.
    knots = np.percentile(fixed.at(points), [2, 15, 50, 92])
    bins = fixed.holding(np.stack([np.interp(fixed.data, knots, row).astype(np.float32) for row in np.eye(4)[1:]]))
    coarse, fine = (
        Comparison.of(points[:, ::step], bins.holding(detail(bins, sigma)).at(points[:, ::step]).T, moving, sigma)
        for step, sigma in ((7, 3.5), (2, 0.5))
    )
    motion = fine.best([coarse.best([np.eye(4)], None)[0].matrix], None)[0].matrix
    if fine.correlation(motion) < SAME_HEAD + 0.1:
        far = fine.best([coarse.best([_by_atlas(affine_fit, other)], None)[0].matrix], None)[0].matrix
        motion = max(motion, far, key=fine.correlation)
    if fine.correlation(motion) < SAME_HEAD:
        raise InputError(
            f"{other.name}: does not show the same head as {first.name}; several images must be contrasts of one "
            "person, so use `mriseg cohort` for many people."
        )
    return np.eye(4) if np.linalg.norm(transformed(motion, points) - points, axis=0).mean() < STILL_MM else motion


def _by_atlas(affine_fit: AffineFit, other: Scan) -> np.ndarray:
    theirs = register_affine(affine_fit.atlas, other.overview(), other.may_be_stripped).matrix
    ours_at, theirs_at = (
        transformed(matrix, affine_fit.atlas.sizes.centre_mm[:, None])[:, 0] for matrix in (affine_fit.matrix, theirs)
    )
    return about(nearest_rotation(theirs[:3, :3] @ np.linalg.inv(affine_fit.matrix[:3, :3])), ours_at, theirs_at)


def resampled(other: Scan, motion: np.ndarray, wanted: Image) -> np.ndarray:
    """The other scan at the voxels of the mask `wanted`; NaN where it has no content, and outside that mask."""
    to_other = np.linalg.inv(other.image.affine) @ motion @ wanted.affine
    source = other.image.data if other.content.all() else np.where(other.content, other.image.data, np.float32(np.nan))
    finer = wanted.spacing.min() / other.image.spacing
    if finer.max() > 1.5:  # reading a much finer grid at points would keep its noise and alias its edges
        sigma = 0.35 * np.sqrt(np.maximum(finer**2 - 1, 0))
        source = source * 0 + blur(other.image.data, sigma) / np.maximum(blur(other.content, sigma), 1e-3)
    volume = np.full(wanted.shape, np.nan, np.float32)
    volume[wanted.data] = read_at_voxels(source, to_other, wanted.data, np.nan)
    return volume


def read_at_voxels(source: np.ndarray, to_source: np.ndarray, where: np.ndarray, outside: float) -> np.ndarray:
    """`source` at each true voxel of `where`, whose indices `to_source` maps to its own. Exact on a like grid."""
    points = transformed(to_source, np.array(np.nonzero(where), np.float32))
    if np.allclose(to_source, np.rint(to_source), atol=1e-3):
        values = source.take(np.ravel_multi_index(tuple(np.rint(points).astype(np.intp)), source.shape, mode="clip"))
    else:
        values = interpolate(source, points)
    return np.where(within(points, source.shape), values, np.float32(outside))
