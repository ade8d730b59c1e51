"""What else was learnt of a class: its rank, its spread, how it varies, and what tells it from its neighbour."""

import math

import numpy as np

from mriseg.describe.looks import Look, has_own_maps
from mriseg.describe.regional_details import across_the_cortex, hardest_border, variation, within
from mriseg.describe.survey import Survey
from mriseg.describe.wording import Wording, figure, listed

# A deviation, as a share of the step to the next class. Their border is then 3, and 1.5, deviations away.
SPREADS = ((1 / 6, "tight"), (1 / 3, "moderately spread"), (math.inf, "widely spread"))
# The area between the lower and the upper function, as a share of that under the upper.
AGREEMENTS = ((0.2, "agree closely"), (0.5, "agree roughly"), (math.inf, "disagree"))
CLEARLY_MORE = 1.15
TELLING, CLEAR = 1.0, 2.0  # deviations apart; an even mix of two classes has two peaks only beyond the second
FULL_WEIGHT = 0.95
QUARTERS = 4


def details(wording: Wording, survey: Survey, index: int) -> list[str]:
    """Plain sentences about one class. Unless one names a region, it is of the class's main one."""
    looks = [survey.main(each).look for each in range(len(wording.model.classes))]
    others = [other for other in range(len(looks)) if other != index]
    found, where = [], within(survey, survey.main(index))
    for contrast in wording.contrasts:
        look = f"{wording.level(index, contrast)} (typically {wording.typical(looks[index], contrast)}{where})"
        found.append(f"It is {look}: {wording.compared(index, others, contrast)}.")
        found += variation(wording, survey, index, contrast)
        found.append(_spread(wording, looks, index, contrast))
    found += _telling(wording, looks, index, others) + hardest_border(wording, survey, index)
    found += across_the_cortex(wording, survey, index)
    return found + _agreement(wording, survey, index)


def _spread(wording: Wording, looks: list[Look], index: int, contrast: int) -> str:
    widths, centres = np.array([(look.widths[contrast], look.centres[contrast]) for look in looks]).T
    width, rest = widths[index], np.delete(widths, index)
    deviation = f"its deviation is {figure(width * wording.units[contrast])}"
    rank = ""
    if width > CLEARLY_MORE * rest.max() or width * CLEARLY_MORE < rest.min():
        rank = f", and the {'largest' if width > rest.max() else 'smallest'} of any class"
    distinct = np.flatnonzero(wording.levels[contrast] != wording.levels[contrast, index])
    if not len(distinct):
        return f"It is spread over the same values as the rest {wording.on(contrast)}: {deviation}{rank}."
    steps = np.abs(centres - centres[index])
    nearest = distinct[steps[distinct].argmin()]
    share = width / max(steps[nearest], width / 100)  # a narrow class may lie in the very middle of a broad one
    return (
        f"It is {_graded(share, SPREADS)} {wording.on(contrast)}: "
        f"{deviation}, which is {share:.0%} of the step to {wording.tissue(nearest)}{rank}."
    )


def _agreement(wording: Wording, survey: Survey, index: int) -> list[str]:
    """How wide the intervals are, if they have any width."""
    model, main = wording.model, survey.main(index)
    count = len(model.memberships.centres)
    subsets = "four subsets (quarters of the brain)" if count == QUARTERS else f"{count} subsets"
    if mapped := main.region is not None and has_own_maps(model, index, main.region):
        count = len(model.regional_maps[main.region.key].widths)
        subsets = f"{count} maps of the {main.region.term}, each from one of {count} subsets of its voxels,"
    if model.is_pooled:
        count = len(model.memberships.centres)
        subsets = f"{count} subsets (the scans that were pooled)"
    if count == 1:
        return []
    found = [
        f"The {'same ones' if contrast else subsets} {_agreeing(wording, main.look, contrast)}."
        for contrast in wording.contrasts
    ]
    if model.names[index] == "CSF" and not (mapped or model.is_pooled):
        found.append("A subset with too little of it borrows from the whole brain, which flatters that agreement.")
    return found


def _agreeing(wording: Wording, look: Look, contrast: int) -> str:
    span, narrowest, widest = 2 * look.half_spans[contrast], look.narrowest[contrast], look.widest[contrast]
    # The areas under the two bounds, in closed form and over the root of 2 pi, leaving shoulders aside.
    lower, upper = narrowest * math.erfc(span / narrowest / math.sqrt(8)), widest + span / math.sqrt(2 * math.pi)
    return (
        f"{_graded(1 - lower / upper, AGREEMENTS)} {wording.on(contrast)}: their centres span "
        f"{figure(span * wording.units[contrast])}, and their deviations differ by {widest / narrowest - 1:.0%}"
    )


def _telling(wording: Wording, looks: list[Look], index: int, others: list[int]) -> list[str]:
    """Which contrasts tell the class from the one that is most like it."""
    model = wording.model
    raw = np.abs([looks[other].steps_from(looks[index]) for other in others])
    weighed = raw * np.sqrt(model.contrast_weights)  # a power on a Gaussian widens it by the root
    nearest = np.linalg.norm(weighed, axis=1).argmin()
    neighbour, apart, raw = wording.tissue(others[nearest]), weighed[nearest], raw[nearest]
    best, *rest = np.argsort(-apart, kind="stable").tolist()
    distance = f"{apart[best]:.1f} deviations"
    if rest:
        against = listed([f"{apart[contrast]:.1f} {wording.on(contrast)}" for contrast in rest])
        margin = "" if apart[best] > CLEARLY_MORE * apart[rest[0]] else ", though only just"
        told = f"best told from it {wording.on(best)}{margin}"
        found = [f"It is most like {neighbour}, and {told}: {distance} apart, against {against}."]
    else:
        found = [f"It is most like {neighbour}, which is {distance} away."]
    for contrast in wording.contrasts:
        name, weight = wording.contrast(contrast), model.contrast_weights[contrast]
        blurred = f"it is blurrier than {wording.contrast(0)}, and so has a say of only {figure(100 * weight)}%"
        if contrast != best and apart[contrast] < TELLING:
            cause = "the two look alike on it" if raw[contrast] < TELLING else blurred
            found.append(f"In telling them apart, {name} adds next to nothing, as {cause}.")
        elif weight < FULL_WEIGHT:
            found.append(f"The figure for {name} is marked down, as {blurred}.")
    if np.linalg.norm(apart) < CLEAR:
        context = "the atlas and the neighbours" if model.has_priors else "neighbours"
        found.append(f"The two overlap in intensity, so {context} decide many of their voxels.")
    return found


def _graded(value: float, grades: tuple[tuple[float, str], ...]) -> str:
    return next(word for limit, word in grades if value < limit)
