"""Every visit's volumes in the shared regions, and the maps of what changed."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM
from mriseg.measures.change.borders import tissue_amounts
from mriseg.measures.change.matching import Matched
from mriseg.measures.change.regions import MAIN_MEASURES, Regions
from mriseg.preprocess.visits.half_way import HalfWay
from mriseg.preprocess.visits.visit import dilated
from mriseg.resampling import Image, blur

LOSS_BLUR_MM = 4.0  # sigma; single voxels are mostly noise
_LEAST_COMPARED = 0.9  # of a structure, for its change to stand for the whole of it
_LEAST_TISSUE = 0.25  # of a neighbourhood; the loss is a share of at least this, so that it stays finite in fluid


@dataclass(frozen=True, eq=False)
class Comparison:
    """`sizes` has each visit's volumes in voxels, by name, and None for what is not wholly compared."""

    sizes: list[dict[str, float | None]]
    share_compared: float  # of the brain
    tissue: Image  # (visits, ...) the smoothed amount of grey and white matter, on a coarse grid

    def loss(self, earlier: int, later: int, grid: Image) -> np.ndarray:
        """The percentage of the tissue near each voxel that was lost. A gain is negative."""
        before, after = self.tissue.data[[earlier, later]]
        return self.tissue.holding(100 * (before - after) / np.maximum(before, _LEAST_TISSUE)).on_grid_of(grid)


def compare(space: HalfWay, regions: Regions, matched: Matched, untrusted: np.ndarray) -> Comparison:
    """In `untrusted` voxels, such as lesions, intensity does not tell the tissue, and only the deformation counts."""
    voxels, everywhere = np.flatnonzero(space.compared), np.flatnonzero(space.mask)
    flat_fractions = regions.fractions.reshape(3, -1)
    whole, seen = (regions.sums(flat_fractions.take(part, axis=1), part) for part in (everywhere, voxels))
    is_known = {
        name: seen[name] > 0 and (name in MAIN_MEASURES[:3] or seen[name] >= _LEAST_COMPARED * whole[name])
        for name in whole
    }
    trusted = ~dilated(untrusted, 1) if untrusted.any() else ~untrusted
    if matched.levels[CSF] > matched.levels[GM]:  # bright fluid mixed with dark bone looks like tissue
        trusted &= ~dilated(~np.logical_and.reduce(space.masks), 1)
    sizes, tissue = [], []
    for amounts in tissue_amounts(regions.fractions, space.expansions, matched, trusted, voxels):
        sums = regions.sums(amounts, voxels)
        sizes.append({name: size if is_known[name] and size > 0 else None for name, size in sums.items()})
        solid = np.zeros(space.grid.shape, np.float32)
        solid.reshape(-1)[voxels] = amounts[GM:].sum(axis=0)
        coarse = space.grid.holding(solid).coarsened(2)
        tissue.append(blur(coarse.data, LOSS_BLUR_MM / coarse.spacing))
    return Comparison(sizes, min(seen["brain"] / whole["brain"], 1), coarse.holding(np.array(tissue)))
