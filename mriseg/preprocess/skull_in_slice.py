"""Whether a slice or thin slab has its skull, which cannot be removed without the atlas."""

import numpy as np

from mriseg.resampling import Image, interpolate

_RAYS = 120  # inwards, towards the middle of the slice, with a point every millimetre
_POOLED_RAYS = 5  # a sulcus does not fill most of these
_VAULT_RAYS = _RAYS // 4  # the face and neck of a sagittal slice show no layers, and the field of view may cut the top
_BONE_DEPTH_MM, _BRAIN_DEPTH_MM = 22, 30  # bone and brain begin within these distances of the skin
_SKIN = 0.12  # of bright tissue's intensity; air is darker, and even fat-suppressed scalp is not
_BONE_DARKNESS, _MARROW_DARKNESS = 0.4, 0.7  # at most, of both the scalp and the brain
_BELOW_BRAIN = 0.9  # of the darkest tenth of the brain
_AIR_MM, _AIR_RAYS = 6, 0.14  # faint signal this far beyond the skin, on this share of the rays, was never masked
_LARGEST_BRAIN_MM2, _NECK_MM = 22_500, 110
_MOST_FILLED = 0.95  # of the view; noise fills more
# Shares of the vault that must be dark. A masked slice needs more, since wide sulci under a rim of dura look alike.
_BONE_IF_UNMASKED, _BONE_IF_MASKED = 0.6, 0.95


def shows_skull(image: Image) -> bool:
    """Whether a dark layer (bone) lies between two brighter ones (scalp and brain) along a quarter of the outline."""
    axis = int(np.argmin(image.spacing * image.shape))
    plane = np.pad(image.data.take(image.shape[axis] // 2, axis), 1)
    spacing = np.delete(image.spacing, axis)
    rays = _rays(plane, spacing)
    threshold = _SKIN * np.percentile(plane[plane >= plane.mean()], 75)
    skin = (rays > threshold).argmax(axis=1)
    is_unmasked = np.mean(skin - (np.abs(rays) > threshold / 100).argmax(axis=1) > _AIR_MM) > _AIR_RAYS

    rays = np.take_along_axis(rays, np.minimum(skin[:, None] + np.arange(2 * _BRAIN_DEPTH_MM), rays.shape[1] - 1), 1)
    layers = np.median(_with_neighbours(rays[:, :_BRAIN_DEPTH_MM], _POOLED_RAYS), axis=0)
    outside, inside = np.maximum.accumulate(layers, 1), np.maximum.accumulate(layers[:, ::-1], 1)[:, ::-1]
    beside, darkest_within = np.minimum(outside, inside), np.percentile(rays[:, _BRAIN_DEPTH_MM:], 10)
    is_dark = np.abs(layers) < _BONE_DARKNESS * beside
    # Marrow and thick slices lighten bone. But a sulcus is no darker than the fluid further in.
    is_dim = np.abs(layers) < np.minimum(_MARROW_DARKNESS * beside, _BELOW_BRAIN * darkest_within)
    least = _BONE_IF_UNMASKED if is_unmasked else _BONE_IF_MASKED
    if _share_of_vault(is_dark) > least or _share_of_vault(is_dim) > _BONE_IF_MASKED:
        return True
    is_faint = np.abs(layers) < _MARROW_DARKNESS * beside
    return _has_a_heads_shape(plane > threshold, spacing) and _share_of_vault(is_faint) > _BONE_IF_UNMASKED


def _has_a_heads_shape(padded: np.ndarray, spacing: np.ndarray) -> bool:
    """Larger than any brain, or running into the edge of the view as broadly as a neck does."""
    edges_mm = [padded.take(end, axis).sum() * spacing[1 - axis] for axis in (0, 1) for end in (1, -2)]
    has_outline = padded[1:-1, 1:-1].mean() < _MOST_FILLED
    return has_outline and bool(padded.sum() * spacing.prod() > _LARGEST_BRAIN_MM2 or max(edges_mm) > _NECK_MM)


def _share_of_vault(is_bone: np.ndarray) -> float:
    """The most that any stretch of the outline has."""
    return float(_with_neighbours(is_bone[:, :_BONE_DEPTH_MM].max(axis=1), _VAULT_RAYS).mean(axis=0).max())


def _rays(plane: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """(rays, millimetres) intensities, from beyond the plane's edge to the middle of what it shows."""
    centre = np.argwhere(plane >= plane.mean()).mean(axis=0)
    turns, radii = np.arange(_RAYS) * 2 * np.pi / _RAYS, np.arange(np.hypot(*(plane.shape * spacing)))[::-1]
    points = np.zeros((3, _RAYS, len(radii)))
    points[:2] = (np.array([np.cos(turns), np.sin(turns)]) / spacing[:, None])[:, :, None] * radii
    points[:2] += centre[:, None, None]
    return interpolate(plane[:, :, None], points)


def _with_neighbours(rays: np.ndarray, count: int) -> np.ndarray:
    return np.array([np.roll(rays, step, axis=0) for step in range(count)])
