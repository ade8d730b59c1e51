"""How much of each tissue every visit has in each voxel of the half-way space.

The deformation accounts for most of a change: a voxel's tissue counts by how large that voxel is in the visit. What it
leaves, such as a sulcus that is too thin to see widen, shows as a difference of intensity at the border. That is read
as partial volume, in the manner of the boundary shift integral. Both parts are our own formulation.
"""

from collections.abc import Iterator

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.measures.change.matching import Matched
from mriseg.resampling import blur

_WINDOW = (
    0.3,
    1.0,
)  # of the way from fluid to grey, and from grey to white; below it lie bone, and the artefacts of flow
_NEAR_FLUID, _NEAR = 0.01, 0.03  # a tissue's blurred share, within about two voxels of it


def tissue_amounts(
    fractions: np.ndarray, expansions: np.ndarray, matched: Matched, trusted: np.ndarray, voxels: np.ndarray
) -> Iterator[np.ndarray]:
    """For each visit, (tissues, n) at the flat indices `voxels`. Only `trusted` voxels' intensities count."""
    grey, white = blur(fractions[GM:], 1.0).reshape(2, -1).take(voxels, axis=1)
    fluid, trusted = 1 - grey - white, trusted.take(voxels)  # beyond the mask lies fluid too
    levels, mean = matched.levels, matched.mean.take(voxels)
    at_fluid = trusted & (fluid > _NEAR_FLUID) & (fluid < 1 - _NEAR)
    at_white = trusted & (white > _NEAR) & (white < 1 - _NEAR)
    is_ordered = (levels[GM] - levels[CSF]) * (levels[WM] - levels[GM]) > 0
    own = fractions.reshape(3, -1).take(voxels, axis=1)

    for expansion, differences in zip(expansions, matched.differences, strict=True):
        values, amounts = mean + differences.take(voxels), own.copy()
        if is_ordered:
            solid = at_fluid * _share_gained(mean, values, levels[CSF], levels[GM])
            whiter = at_white * _share_gained(mean, values, levels[GM], levels[WM])
        else:  # as on FLAIR, grey mixed with fluid looks white, so the deformation alone parts grey from white
            solid = at_fluid * _share_gained(mean, values, levels[CSF], levels[WM])
            whiter = solid * white / np.maximum(grey + white, np.float32(_NEAR))
        amounts[CSF] -= solid
        amounts[GM] += solid - whiter
        amounts[WM] += whiter
        yield amounts * expansion.take(voxels)


def _share_gained(mean: np.ndarray, values: np.ndarray, first: float, second: float) -> np.ndarray:
    """How much more of the tissue whose level is `second` the `values` hold than the `mean` does."""
    low, high = (np.float32(first + share * (second - first)) for share in _WINDOW)
    return np.clip((values - low) / (high - low), 0, 1) - np.clip((mean - low) / (high - low), 0, 1)
