"""What else the membership functions say of a class: its rank, its spread, and what tells it from its neighbour."""

import math

import numpy as np

from mriseg.describe.sentences import Wording, figure, listed

# A deviation, as a share of the step to the next class. Their border is then 3, and 1.5, deviations away.
SPREADS = ((1 / 6, "tight"), (1 / 3, "moderately spread"), (math.inf, "widely spread"))
# The area between the lower and the upper function, as a share of that under the upper.
AGREEMENTS = ((0.2, "agree closely"), (0.5, "agree roughly"), (math.inf, "disagree"))
CLEARLY_MORE = 1.15
TELLING, CLEAR = 1.0, 2.0  # deviations apart; an even mix of two classes has two peaks only beyond the second
FULL_WEIGHT = 0.95
QUARTERS = 4


def details(wording: Wording, index: int) -> list[str]:
    """Plain sentences about one class."""
    model = wording.model
    others = [other for other in range(len(model.classes)) if other != index]
    found, has_subsets = [], len(model.memberships.centres) > 1
    for contrast in wording.contrasts:
        found.append(f"It is {wording.look(index, contrast)}: {wording.compared(index, others, contrast)}.")
        found.append(_spread(wording, index, contrast))
        if has_subsets:
            found.append(_agreement(wording, index, contrast))
    if model.names[index] == "CSF" and has_subsets and not model.is_pooled:
        found.append("A subset with too little of it borrows from the whole brain, which flatters that agreement.")
    return found + _telling(wording, index, others)


def _spread(wording: Wording, index: int, contrast: int) -> str:
    widths, centres = wording.model.widths[:, contrast], wording.model.centres[:, contrast]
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


def _agreement(wording: Wording, index: int, contrast: int) -> str:
    centres, widths = (part[:, index, contrast] for part in (wording.memberships.centres, wording.memberships.widths))
    span, narrowest, widest = np.ptp(centres), widths.min(), widths.max()
    # The areas under the two bounds, in closed form and over the root of 2 pi, leaving shoulders aside.
    lower, upper = narrowest * math.erfc(span / narrowest / math.sqrt(8)), widest + span / math.sqrt(2 * math.pi)
    subsets = "four subsets (quarters of the brain)" if len(centres) == QUARTERS else f"{len(centres)} subsets"
    if wording.model.is_pooled:
        subsets = f"{len(centres)} subsets (the scans that were pooled)"
    return (
        f"The {subsets if contrast == 0 else 'subsets'} {_graded(1 - lower / upper, AGREEMENTS)} "
        f"{wording.on(contrast)}: their centres differ by up to {figure(span)}, "
        f"and their deviations by up to {widest / narrowest - 1:.0%}."
    )


def _telling(wording: Wording, index: int, others: list[int]) -> list[str]:
    """Which contrasts tell the class from the one that is most like it."""
    model = wording.model
    steps = np.abs(model.centres[others] - model.centres[index])
    raw = steps / np.sqrt((model.widths[others] ** 2 + model.widths[index] ** 2) / 2)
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
        context = "place and neighbours" if model.has_priors else "neighbours"
        found.append(f"The two overlap in intensity, so {context} decide many of their voxels.")
    return found


def _graded(value: float, grades: tuple[tuple[float, str], ...]) -> str:
    return next(word for limit, word in grades if value < limit)
