"""Flags for a head whose proportions no skull has, for patches that are no tissue, and for one-sided lesions."""

import numpy as np

from mriseg.atlas.parts import parts_of_brain, side_of_brain
from mriseg.flags import Code, Flag, format_ml
from mriseg.preprocess.brain_mask import Brain
from mriseg.preprocess.features import Prepared

_MOST_STRETCH = 1.25  # along one axis against the other two; the broadest and longest skulls reach about 1.15
_LEAST_IN_VIEW = 0.8  # of the brain, for its proportions to be known
_AXES = ("side to side", "front to back", "top to bottom")
_FILLED = 0.5  # of a 4 mm cell; vessels, membranes and misplaced borders are thinner
_LEAST_DEPTH_MM = 5  # below the surface, where the mask's errors do not reach
_LEAST_PATCHES = 0.01  # of the mask
_LEAST_ONE_SIDED_ML, _MOST_ON_THE_OTHER_SIDE = 10, 0.25  # multiple sclerosis and ageing affect both sides


def proportion_flags(brain: Brain) -> list[Flag]:
    """A wrong voxel size stretches the head along one of the grid's axes."""
    if (fit := brain.affine_fit) is None or brain.coverage.share_in_view < _LEAST_IN_VIEW:
        return []
    image = brain.scan.image
    # Each row: how far one step of a typical head goes along an axis of the grid.
    along = (image.affine[:3, :3] / image.spacing).T @ fit.matrix[:3, :3] / fit.atlas.sizes.typical_scale
    sizes = np.log(np.linalg.norm(along, axis=1))
    stretches = (3 * sizes - sizes.sum()) / 2
    axis = int(np.abs(stretches).argmax())
    if abs(stretches[axis]) < np.log(_MOST_STRETCH):
        return []
    sentence = (
        f"From {_AXES[np.abs(along[axis]).argmax()]} the head is {np.exp(stretches[axis]):.0%} of the length that its "
        f"other sides suggest; check the voxel size of {image.spacing[axis] / brain.scan.magnification:.3g} mm, "
        "on which every volume depends."
    )
    return [Flag(Code.GEOMETRY, sentence)]


def patch_flags(prepared: Prepared, atypical: np.ndarray) -> list[Flag]:
    """Of the `atypical` (n,) voxels, only thick patches within the brain count. Every real scan has thin ones."""
    if (anatomy := prepared.anatomy) is None or atypical.mean() < _LEAST_PATCHES:
        return []
    sizes = np.bincount(anatomy.cells)
    counts = np.bincount(anatomy.cells[atypical], minlength=len(sizes))
    cells = np.flatnonzero(counts > _FILLED * sizes)
    cells = cells[anatomy.atlas.maps("depth").at(anatomy.cell_points[:, cells])[0] > _LEAST_DEPTH_MM]
    if (count := counts[cells].sum()) < _LEAST_PATCHES * len(atypical):
        return []
    points, scan = anatomy.cell_points[:, cells], prepared.brain.scan
    place = parts_of_brain(anatomy.atlas, points) or side_of_brain(anatomy.atlas, points)
    sentence = (
        f"Thick patches of {format_ml(count * scan.image.voxel_ml / scan.magnification**3)}, mostly in {place}, fit "
        "no tissue well (tumour, blood or an artefact); see the atypical map."
    )
    return [Flag(Code.ATYPICAL, sentence)]


def one_sided_lesion_flags(prepared: Prepared, lesions: np.ndarray) -> list[Flag]:
    """Oedema and infarcts look like any other of the `lesions` (n,), but lie on one side."""
    anatomy = prepared.anatomy
    assert anatomy
    fewer, more = sorted((np.flatnonzero(lesions & side) for side in (anatomy.left, ~anatomy.left)), key=len)
    load_ml = len(more) * prepared.mask.voxel_ml
    if load_ml < _LEAST_ONE_SIDED_ML or len(fewer) > _MOST_ON_THE_OTHER_SIDE * len(more):
        return []
    points = anatomy.cell_points[:, np.unique(anatomy.cells[more])]
    place = parts_of_brain(anatomy.atlas, points) or side_of_brain(anatomy.atlas, points)
    sentence = (
        f"Lesions of {format_ml(load_ml)} lie on one side, mostly in {place}, as the oedema round a tumour or an "
        "infarct does; see the lesion mask before using the load."
    )
    return [Flag(Code.ATYPICAL, sentence)]
