"""What the regional maps found: how a tissue varies, and where grey and white matter are hardest to tell apart."""

import numpy as np

from mriseg.atlas.atlas import GM, WM
from mriseg.describe.looks import Look
from mriseg.describe.places import is_parcelled
from mriseg.describe.survey import DISTINCT, Part, Survey
from mriseg.describe.wording import Wording, figure, listed

FEWEST_IN_A_PARCEL = 50  # sampled voxels
UNEVEN = 1.15  # the strongest parcel's contrast over the weakest's; with less, noise would pick the two
MOST_NAMED = 3  # regions on each side of the main one


def within(survey: Survey, part: Part) -> str:
    """Such as " in the thalamus", or nothing if the class has one look throughout."""
    return f" in the {part.region.term}" if part.region and survey.is_regional(part.index) else ""


def variation(wording: Wording, survey: Survey, index: int, contrast: int) -> list[str]:
    """The regions that lie furthest above and below the main one."""
    main, *others = survey.regions(index)
    if not others:
        return []
    steps = {part: part.look.steps_from(main.look)[contrast] for part in others}
    sides = []
    for sign in (1, -1):
        unlike = [part for part in others if sign * steps[part] >= DISTINCT]
        named = sorted(unlike, key=lambda part: -abs(steps[part]))[:MOST_NAMED]
        if named:
            ranges = [f"{within(survey, part).strip()} ({wording.typical(part.look, contrast)})" for part in named]
            sides.append(f"{wording.relation(sign)} that {listed(ranges)}")
    if not sides:
        return [f"It looks much the same in every region {wording.on(contrast)}."]
    return [f"Its look {wording.on(contrast)} varies: it is {', and '.join(sides)}."]


def hardest_border(wording: Wording, survey: Survey, index: int) -> list[str]:
    """For grey or white matter, the region where the other's functions come nearest, and the intervals there."""
    if index not in (GM, WM) or len(parts := survey.regions(index)) < 2:
        return []
    other, weights = GM + WM - index, wording.model.contrast_weights
    rivals = {part: Look.of(part.evidence, other) for part in parts}
    apart = {part: part.look.distance(rivals[part], weights) for part in parts}
    hardest, *rest = sorted(parts, key=apart.__getitem__)
    usual = rest[-1] if hardest is parts[0] else parts[0]
    contrast = int(np.argmax(weights * hardest.look.steps_from(rivals[hardest]) ** 2))
    span, step = 2 * hardest.look.half_spans[contrast], abs(hardest.look.centres - rivals[hardest].centres)[contrast]
    found = [
        f"It is hardest to tell from {wording.tissue(other)}{within(survey, hardest)}, where the two are "
        f"{apart[hardest]:.1f} deviations apart, against {apart[usual]:.1f}{within(survey, usual)}."
    ]
    if span > 0:
        unit = wording.units[contrast]
        found.append(
            f"There the interval of its centre is {figure(span * unit)} wide {wording.on(contrast)}, beside a step of "
            f"{figure(step * unit)} between the two, and {hardest.open_share:.0%} of its voxels could go either way."
        )
    return found


def across_the_cortex(wording: Wording, survey: Survey, index: int) -> list[str]:
    """For grey matter, the parcels where white matter's functions are nearest and furthest."""
    cortex, evidence, functions = survey.main(index), survey.evidence, survey.evidence.functions
    if (
        index != GM
        or not survey.is_regional(GM)
        or evidence.parcels is None
        or not is_parcelled(evidence, cortex.region)
    ):
        return []
    grey, white = (functions.centres.take(evidence.sites[tissue].take(cortex.voxels), axis=1) for tissue in (GM, WM))
    variances = (cortex.look.widths**2 + Look.of(cortex.evidence, WM).widths ** 2) / 2
    apart = np.sqrt(np.einsum("d,dn->n", wording.model.contrast_weights / variances, (grey - white) ** 2))
    parcels = evidence.parcels.take(cortex.voxels)
    counts, sums = np.bincount(parcels)[1:], np.bincount(parcels, apart)[1:]
    means = {int(parcel): sums[parcel] / counts[parcel] for parcel in np.flatnonzero(counts >= FEWEST_IN_A_PARCEL)}
    if len(means) < 2:
        return []
    if max(means.values()) < UNEVEN * min(means.values()):
        return [f"Its contrast with {wording.tissue(WM)} is much the same throughout the cortex."]
    weakest, *_, strongest = (
        f"in the {evidence.parcel_names[parcel].term} ({means[parcel]:.1f} deviations)"
        for parcel in sorted(means, key=means.__getitem__)
    )
    return [
        f"Within the cortex, its contrast with {wording.tissue(WM)} is weakest {weakest} and strongest {strongest}."
    ]
