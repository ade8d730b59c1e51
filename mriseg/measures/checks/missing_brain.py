"""Flags for the parts of a brain that a scan or its mask lacks, and the volumes that are then unknown."""

import numpy as np

from mriseg.atlas.atlas import GM, Atlas
from mriseg.atlas.parts import parcels_at, parts_of_brain, regions_at, side_of_brain
from mriseg.flags import Code, Flag
from mriseg.preprocess.brain_mask import Brain
from mriseg.preprocess.coverage import Cause, Loss, blank_slices, probe_depths
from mriseg.resampling import blur

_BESIDE = 0.1  # what a blur by a probe leaves at the next probe; the affine may be wrong by that much
_LEAST_SHARE = 0.005  # of a structure; a smaller loss is within the difference between rescans


def missing_brain_flags(brain: Brain, has_given_mask: bool) -> list[Flag]:
    if (atlas := brain.atlas) is None:
        count = sum(map(len, blank_slices(brain.scan)))
        return [Flag(Code.DAMAGED, f"{count} slices of the scan are blank; export it again.")] if count else []
    flags = []
    for loss in brain.coverage.losses:
        points = loss.probes.points()[:, loss.probes.data]
        parts, side = parts_of_brain(atlas, points), side_of_brain(atlas, points)
        place, amount = f"{side}, mostly in {parts}" if parts else side, _amount(loss)
        if loss.cause is Cause.CUT:
            code, what = Code.CUT_OFF, f"The field of view, defacing or skull stripping cuts off {amount} at {place}"
        elif loss.cause is Cause.HOLE:
            code, what = Code.DAMAGED, f"A hole of zeros or NaN takes {amount} from {parts or side}"
        elif loss.cause is Cause.BLANK_SLICES:
            code, what = Code.DAMAGED, f"Blank slices take {amount} from {parts or side}"
        else:
            code, mask = Code.MASK, "The given mask" if has_given_mask else "The mask that was found"
            shifted = f"is shifted by about {mm:.0f} mm and " if (mm := _shift_mm(brain)) else ""
            what = f"{mask} {shifted}misses {amount} at {place}"
        sentence = f"{what}; the volumes are too small, and no structure there is measured."
        thickest = blur(loss.probes.data, 2)[loss.probes.data].argmax()
        flags.append(Flag(code, sentence, brain.place_mm(points[:, thickest])))
    return flags


def _amount(loss: Loss) -> str:
    return f"about {loss.share:.0%}" if loss.share >= 0.01 else "under 1%"


def _shift_mm(brain: Brain) -> float:
    return (brain.coverage.mask_shift_mm or 0) / brain.scan.magnification


def incomplete_parts(brain: Brain) -> set[str]:
    """The names of the structures and parcels that are not all there."""
    if brain.atlas is None or not brain.coverage.losses:
        return set()
    probes = probe_depths(brain.atlas)
    inside, lost = probes.data > 0, np.any([loss.probes.data for loss in brain.coverage.losses], axis=0)
    return _touched(brain.atlas, probes.points()[:, inside], (lost | (blur(lost, 1) > _BESIDE))[inside])


def _touched(atlas: Atlas, points: np.ndarray, lost: np.ndarray) -> set[str]:
    regions, members = regions_at(atlas, points), dict[str, np.ndarray]()
    sides = {"left": points[0] < 0, "right": points[0] >= 0}
    for index, region in enumerate(atlas.regions):
        for structure in region.structures:
            own = (regions == index) & (sides[structure.side] if structure.side else True)
            members[structure.name] = members.get(structure.name, False) | own
    if atlas.parcels:
        parcels, cortex = parcels_at(atlas, points), regions == atlas.regions.index(atlas.main_regions[GM])
        members |= {parcel.name: cortex & (parcels == index) for index, parcel in enumerate(atlas.parcels)}
    return {name for name, own in members.items() if lost[own].sum() > _LEAST_SHARE * own.sum()}
