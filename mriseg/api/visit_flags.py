"""Reasons to refuse a set of visits, or to look at their change before using it."""

from collections.abc import Sequence

import numpy as np

from mriseg.api.visits import VisitArrays
from mriseg.errors import InputError
from mriseg.flags import Code, Flag
from mriseg.measures.change.matching import Matched

SAME_PERSON = 0.6  # correlation of the folds. Two people reach about 0.3, and one person's scans 0.98
_OTHER_VOXELS = 1.1  # times as long, on some side
_LEAST_COMPARED = 0.98  # of the brain; two masks of a whole one differ by less
_MOST_DRIFT_PERCENT = 3  # of volume; a serviced scanner stays well within this
_CAUTION = "so part of the change may be the scanner's"


def require_one_person(likenesses: np.ndarray, names: Sequence[str]) -> None:
    """`likenesses` (visits, visits) are NaN where two visits hardly overlap."""
    known = np.nan_to_num(likenesses)
    if known.min() >= SAME_PERSON:
        return
    odd = len(names) - 1 - int(known.sum(axis=1)[::-1].argmin())  # of two, the later
    other = int(known[odd].argmin())
    if np.isnan(likenesses[odd, other]):
        raise InputError(f"{names[odd]}: shares too little of the brain with {names[other]}; give scans that overlap.")
    raise InputError(
        f"{names[odd]}: does not show the same person as {names[other]} (their brains' folds correlate at "
        f"{likenesses[odd, other]:.2f}); give visits of one person, and check that neither has left and right swapped."
    )


def flags_of_visits(arrays: Sequence[VisitArrays], scaled_by_skull: bool) -> list[Flag]:
    """Each visit's own flags, and how their images differ in kind."""
    flags = []
    for own in arrays:
        summary = own.result.typed_summary
        for code, sentence in zip(summary.flag_codes, summary.flags, strict=False):
            known = Code(code) if code in set(Code) else Code.OTHER
            flags.append(Flag(known, sentence if sentence.startswith(own.name) else f"{own.name}: {sentence}"))
    if len({frozenset(own.result.model.contrasts) for own in arrays}) > 1:
        used = " and ".join(arrays[0].contrasts)
        flags.append(Flag(Code.PROTOCOL, f"The visits have different contrasts, and only their {used} is compared."))
    spacings = np.sort([own.result.grid.spacing for own in arrays], axis=1)
    if (spacings.max(axis=0) > _OTHER_VOXELS * spacings.min(axis=0)).any():
        sizes = dict.fromkeys(" x ".join(f"{side:.2g}" for side in spacing) for spacing in spacings)
        flags.append(Flag(Code.PROTOCOL, f"The visits have voxels of {' and '.join(sizes)} mm, {_CAUTION}."))
    if not scaled_by_skull and not all(own.result.typed_summary.stripped for own in arrays):
        sentence = "Not every visit shows the skull clearly, so a drift in the scanner's scale counts as change."
        flags.append(Flag(Code.PROTOCOL, sentence))
    return flags


def flags_of_comparison(matched: Matched, share_compared: float, scales_percent: Sequence[float | None]) -> list[Flag]:
    """`matched` is from before any difference of protocol was evened out."""
    flags = []
    for differs, quality in ((matched.contrast_differs, "contrast"), (matched.sharpness_differs, "sharpness")):
        if differs:
            sentence = f"The visits differ in {quality}. That was evened out, but not exactly, {_CAUTION}."
            flags.append(Flag(Code.PROTOCOL, sentence))
    if share_compared < _LEAST_COMPARED:
        sentence = (
            f"Only {share_compared:.0%} of the brain shows in every visit. The volumes and changes are of that part, "
            "and a structure that lies partly outside it has none."
        )
        flags.append(Flag(Code.CUT_OFF, sentence))
    if (drift := float(np.ptp([scale or 0 for scale in scales_percent]))) > _MOST_DRIFT_PERCENT:
        sentence = (
            f"The skull's volume differs by {drift:.1f}% between the visits. That was taken for the scanner's scale "
            "and removed, so if the head has grown, the change is relative to the head's size."
        )
        flags.append(Flag(Code.GEOMETRY, sentence))
    return flags
