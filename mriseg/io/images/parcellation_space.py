"""Whether a parcellation lies in the scan's space or in MNI space, told from its name, header, grid and shape."""

import re
from itertools import product

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.errors import InputError
from mriseg.io import Grid, Volume
from mriseg.resampling import Image, transformed, within

SCAN, MNI = "scan", "MNI"

_MNI_CODE = 4  # of a NIfTI sform or qform
_MNI_IN_NAME = re.compile(r"(?<![a-z])mni", re.IGNORECASE)
_TEMPLATE_VIEWS = (  # lowest and highest voxel centres, in millimetres
    ((-90, -126, -72), (90, 90, 108)),  # FSL, and SPM's tissue maps
    ((-96, -132, -78), (96, 96, 114)),  # ICBM 2009c
    ((-98, -134, -72), (98, 98, 116)),  # ICBM 2009a and b
    ((-78, -112, -70), (78, 76, 85)),  # SPM's bounding box
)
_MOST_POINTS = 200_000  # voxels enough to estimate an overlap to a part in a thousand
_LITTLE_SPILL = 0.1  # generous atlases put about this share of their volume outside the brain
_WHOLE_BRAIN_DICE = 0.85  # above this overlap with a brain, the labels cover all of it and not a few structures


def space_of(parcellation: Volume, grid: Grid, mask: np.ndarray, atlas: Atlas | None) -> str:
    """SCAN or MNI, if there are clues and they agree. `mask` is the brain, on the scan's `grid`."""
    own = parcellation.grid
    if _is_view(own, _corners(grid)):
        return SCAN
    clues = _by_shape(Image(parcellation.data > 0, own.affine), Image(mask, grid.affine), atlas) if atlas else set()
    boxes = (np.array(list(product(*zip(*ends, strict=True)))).T for ends in _TEMPLATE_VIEWS)
    if _is_tilted_alike(own, grid):
        clues.add(SCAN)
    if (
        _MNI_IN_NAME.search(parcellation.name)
        or (_is_coded_mni(own) and not _is_coded_mni(grid))
        or any(_is_view(own, box) for box in boxes)
    ):
        clues.add(MNI)
    if not (clues or atlas):
        return SCAN
    if len(clues) != 1:
        raise InputError(
            f"{parcellation.name}: could be in the scan's space or in MNI space; "
            f"add --regions-space {SCAN} or --regions-space {MNI}."
        )
    return clues.pop()


def nearest(image: Image, points: np.ndarray) -> np.ndarray:
    """The values of the voxels that hold `points` (3, n) in millimetres; 0 beyond the image."""
    voxels = transformed(np.linalg.inv(image.affine), points)
    # Points of a like grid fall on voxels' borders; the nudge sends them all the same way, whatever the rounding.
    indices = np.clip(np.floor(voxels + 0.501).astype(np.intp), 0, np.array(image.shape)[:, None] - 1)
    return image.data[tuple(indices)] * within(voxels, image.shape)


def _by_shape(labelled: Image, mask: Image, atlas: Atlas) -> set[str]:
    """The space whose brain holds the labels while the other's does not, or is filled by them far more exactly."""
    template = atlas.maps("brain")
    brains = {SCAN: mask, MNI: template.holding(template.data[0] > 0.5)}
    voxels = np.argwhere(labelled.data)
    points = transformed(labelled.affine, voxels[:: len(voxels) // _MOST_POINTS + 1].T)
    own_ml = len(voxels) * labelled.voxel_ml
    spill, dice = {}, {}
    for space, brain in brains.items():
        inside = float(np.mean(nearest(brain, points) > 0))
        spill[space] = 1 - inside
        dice[space] = 2 * inside * own_ml / (own_ml + np.count_nonzero(brain.data) * brain.voxel_ml)
    return {
        space
        for space, other in ((SCAN, MNI), (MNI, SCAN))
        if spill[space] < min(_LITTLE_SPILL, spill[other] - _LITTLE_SPILL)
        or (dice[space] > _WHOLE_BRAIN_DICE and 1 - dice[space] < (1 - dice[other]) / 2)
    }


def _corners(grid: Grid) -> np.ndarray:
    return transformed(grid.affine, np.array(list(product(*((0, size - 1) for size in grid.shape)))).T)


def _is_view(grid: Grid, corners: np.ndarray) -> bool:
    """Whether the grid covers the box with these corners (3, 8), at any voxel size and in any axis order."""
    gaps = np.abs(_corners(grid)[:, :, None] - corners[:, None]).max(axis=0)
    return bool(gaps.min(axis=0).max() <= max(grid.spacing.max(), 2))


def _is_coded_mni(grid: Grid) -> bool:
    return int(grid.header["sform_code"] or grid.header["qform_code"]) == _MNI_CODE


def _is_tilted_alike(first: Grid, second: Grid) -> bool:
    """A template's grid is never oblique, so one that shares the scan's tilt was made from the scan."""
    axes, others = (grid.affine[:3, :3] / grid.spacing for grid in (first, second))
    oblique, parallel = (np.abs(turn - np.rint(turn)).max() for turn in (axes, axes.T @ others))
    return bool(oblique > 1e-2 and parallel < 1e-3)
