"""New and grown lesions, found by subtraction: two masks that are each a little wrong would differ all round."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, WM
from mriseg.measures.change.matching import Matched
from mriseg.preprocess.visits.visit import dilated
from mriseg.resampling import Image, blur, bounding_box, transformed

NEW, GROWN = 1, 2
SIGNS = {"FLAIR": 1, "T2w": 1, "PDw": 1, "T1w": -1}  # whether a lesion is bright or dark; the best contrast first
# A lesion's core differs by the larger of a share of white matter's intensity, and so many deviations of the noise.
_LEAST_SHARE, _LEAST_DEVIATIONS = 0.15, 6
_SMALLEST_ML = 0.014  # a ball 3 mm across, the least that is read as a lesion in multiple sclerosis
_FEWEST_VOXELS = 3
_MOSTLY_WHITE, _HARDLY_FLUID = (
    0.5,
    0.15,
)  # blurred shares; at other borders, atrophy changes intensity
_DEVIATIONS_IN_MEDIAN = 1.48


@dataclass(frozen=True)
class Spot:
    kind: int
    voxels: int
    centre_mm: np.ndarray


def lesion_search_area(fractions: np.ndarray, lesions: Sequence[np.ndarray]) -> np.ndarray:
    """White matter, and whatever any visit takes for a lesion."""
    fluid, white = blur(fractions[[CSF, WM]], 1.0)
    return ((white > _MOSTLY_WHITE) | np.logical_or.reduce(lesions)) & (fluid < _HARDLY_FLUID)


def changed_lesions(
    matched: Matched, contrast: str, visits: tuple[int, int], area: Image, masks: Sequence[np.ndarray]
) -> tuple[np.ndarray, list[Spot]]:
    """Where the second of two `visits` has lesion that the first has not: a map of NEW and GROWN, and each spot.

    `masks` has every visit's own lesions.
    """
    sign, (before, after) = SIGNS[contrast], matched.differences[list(visits)]
    level, found = matched.levels[WM], np.zeros(area.shape, np.uint8)
    if not area.data.any():
        return found, []
    change = sign * (after - before) * area.data
    noise = _DEVIATIONS_IN_MEDIAN * np.median(np.abs(change[area.data][::5]))
    least = max(_LEAST_SHARE * level, _LEAST_DEVIATIONS * noise)
    # It must also have become unlike white matter: a dark spot on FLAIR that fades is no lesion.
    change = np.minimum(change, sign * (matched.mean + after - np.float32(level)))
    if not (change > least).any():
        return found, []
    from scipy import ndimage

    box = bounding_box(change > least / 2, 2)
    change, old, spots = change[box], dilated(masks[visits[0]][box], 1), []
    numbers, _ = ndimage.label(change > least / 2)
    places = ndimage.find_objects(numbers)
    cores = change > least
    if (
        contrast != "FLAIR"
    ):  # on the others, fluid and artefacts of flow look like lesions, so the visit's mask must agree
        cores &= dilated(masks[visits[1]][box], 1)
    for number in np.unique(numbers[cores]):
        place = places[number - 1]
        own = change[place] * (numbers[place] == number)
        own = own > np.percentile(own[own > least], 90) / 2  # a blurred edge lies at half the height
        if np.count_nonzero(own) >= max(_SMALLEST_ML / area.voxel_ml, _FEWEST_VOXELS):
            kind = GROWN if old[place][own].any() else NEW
            found[box][place][own] = kind
            centre = np.argwhere(own).mean(axis=0) + [a.start + b.start for a, b in zip(box, place, strict=True)]
            spots.append(Spot(kind, int(own.sum()), transformed(area.affine, centre[:, None])[:, 0]))
    return found, sorted(spots, key=lambda spot: -spot.voxels)
