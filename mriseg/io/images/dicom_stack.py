"""Where the slices of a DICOM series lie, from their own positions.

ITK stacks any slices square to their plane and at one distance, which would distort the brain without an error.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.io.refusal import COPY_AGAIN, Unusable

SEVERAL_IMAGES = (
    "has several images at each position: a time series, several echoes or copies",
    "export or convert one of them as a 3D image",
)
UNLIKE_SLICES = ("its slices differ in size or orientation, as a localiser's do", "give another series")
_ROUNDING_SHARE_OF_GAP = 0.2  # positions are rounded decimals; a missing slice moves one by a third of a gap or more
_ROUNDING_SHARE_OF_PIXEL = 0.5  # a stack that leans less than this from end to end is not tilted


@dataclass(frozen=True, eq=False)
class Plane:
    """One slice, in DICOM's LPS millimetres."""

    position: np.ndarray  # (3,) of its first pixel
    directions: np.ndarray  # (3, 2) along a row, and down a column
    spacing: np.ndarray  # (2,) in those directions


def stack(planes: Sequence[Plane]) -> tuple[np.ndarray, np.ndarray]:
    """The order of two or more slices along their normal, and the LPS affine of the volume that they then make."""
    first = planes[0]
    for plane in planes:
        if not (np.allclose(plane.directions, first.directions, 0, 1e-3) and np.allclose(plane.spacing, first.spacing)):
            raise Unusable(*UNLIKE_SLICES)
    left, _, right = np.linalg.svd(first.directions, full_matrices=False)
    directions = left @ right  # rounded cosines are not quite at right angles
    normal = np.cross(*directions.T)
    positions = np.array([plane.position for plane in planes])
    order = np.argsort(positions @ normal, kind="stable")
    positions = positions[order]
    span = positions[-1] - positions[0]
    gaps = np.diff(positions @ normal)
    rounding = _ROUNDING_SHARE_OF_GAP * gaps.mean()
    if gaps.min() <= rounding:
        raise Unusable(*SEVERAL_IMAGES)
    if np.linalg.norm(positions - np.linspace(positions[0], positions[-1], len(planes)), axis=1).max() > rounding:
        raise Unusable("its slices are unevenly spaced, so some are probably missing", COPY_AGAIN)
    is_tilted = np.linalg.norm(span @ directions) > _ROUNDING_SHARE_OF_PIXEL * first.spacing.min()
    step = span / len(gaps) if is_tilted else normal * gaps.mean()
    affine = np.eye(4)
    affine[:3] = np.column_stack([directions * first.spacing, step, positions[0]])
    return order, affine
