"""The steps that follow registration and segmentation, in their order, and all that they find."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.measures.change.comparison import Comparison, compare
from mriseg.measures.change.lesions import SIGNS, Spot, changed_lesions, lesion_search_area
from mriseg.measures.change.matching import Matched, in_one_protocol, match
from mriseg.measures.change.regions import Regions
from mriseg.preprocess.visits.half_way import HalfWay


@dataclass(frozen=True, eq=False)
class Lesions:
    """What one visit has gained since the first."""

    contrast: str
    labels: np.ndarray
    spots: list[Spot]


@dataclass(frozen=True, eq=False)
class Findings:
    """Visits are in the order of `space`."""

    space: HalfWay
    comparison: Comparison
    as_given: Matched  # the first contrast, before any difference of protocol was evened out
    matched: list[Matched]  # each contrast
    lesions: dict[int, Lesions]  # for every visit but the first; empty if they cannot be compared


def find_change(
    space: HalfWay,
    regions: Regions,
    edited: np.ndarray,
    contrasts: Sequence[str],
    first: int,
) -> Findings:
    """`edited` are the voxels that were labelled by hand, and `first` is the visit that lesions are counted from."""
    pairs = zip(space.visits, space.readings, strict=True)
    masks = [reading.labels(visit.lesions) for visit, reading in pairs if visit.lesions is not None]
    untrusted = np.logical_or.reduce([edited, *masks])
    fractions = regions.fractions * ~untrusted

    def matched_in(space: HalfWay, contrast: int) -> Matched:
        return match(space.images[:, contrast], space.known(contrast), fractions)

    matched = [as_given := matched_in(space, 0)]
    if as_given.contrast_differs or as_given.sharpness_differs:  # the deformation has taken that for moved borders
        space = space.across_protocols(in_one_protocol(space.visits, as_given, space.grid.spacing[0]))
        matched = [matched_in(space, 0)]
    matched += [matched_in(space, contrast) for contrast in range(1, len(contrasts))]

    lesions = {}
    if len(masks) == len(space.visits) and (name := next((name for name in SIGNS if name in contrasts), None)):
        contrast = contrasts.index(name)
        area = space.grid.holding(lesion_search_area(regions.fractions, masks) & space.known(contrast))
        for later in sorted(set(range(len(masks))) - {first}):
            found = changed_lesions(matched[contrast], name, (first, later), area, masks)
            lesions[later] = Lesions(name, *found)
    return Findings(space, compare(space, regions, matched[0], untrusted), as_given, matched, lesions)
