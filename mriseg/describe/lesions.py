"""The lesion predicate in words: its sentence, and its clauses at one voxel."""

import math
from typing import Any

import numpy as np

from mriseg.atlas.atlas import WM
from mriseg.cluster.fuzzy.wording import format_range
from mriseg.describe.wording import Wording, listed
from mriseg.model.evidence import Evidence
from mriseg.model.lesions.predicate import Finding, LesionLook, are_lesions

_PATCH = "part of a patch that is unlike the cortex beside it"
_OBJECTIONS = {
    Finding.RIM: "it lines a ventricle, as the ependyma and the choroid plexus do",
    Finding.MIDLINE: "it lies where the septum and the fornix do",
    Finding.LIKE_CORTEX: "it lies among grey matter and sulci, as cortex does",
    Finding.NO_CORE: "its patch is too faint or too small",
}


def lesion_sentence(wording: Wording, look: LesionLook) -> str:
    clauses = listed([_look(wording, look), *_other_contrasts(wording, look)])
    white = wording.tissue(WM)
    return f"A voxel is a lesion if it is {clauses}, lies in {white}, and is {_PATCH}. Lesions count as {white}."


def drawn_sentence(wording: Wording, file: str) -> str:
    return f"The lesions are those drawn in {file}. They count as {wording.tissue(WM)}."


def lesion_explanation(wording: Wording, evidence: Evidence) -> dict[str, Any] | None:
    """For the first voxel of `evidence`, if it is a lesion or looks like one."""
    if evidence.lesions is None or (look := evidence.lesion_look) is None or not evidence.lesions[0]:
        return None
    finding, white = Finding(evidence.lesions[0]), wording.tissue(WM)
    holds, bounds = bool(are_lesions(evidence.lesions)[0]), look.log_truth(evidence.values())
    logs = [float(bound[0]) for bound in bounds]
    clauses = [_look(wording, look), *_other_contrasts(wording, look), f"in {white}"]
    greyish = [index for index, direction in enumerate(look.directions) if direction and index != look.contrast]
    if finding is Finding.DRAWN:
        grounds = "it was drawn as one"
    elif finding is Finding.HOLLOW:
        grounds = f"it adjoins one, and is {_beyond(wording, look, greyish[0])} {wording.on(greyish[0])}"
    elif holds:
        grounds = f"it is {listed([*clauses, _PATCH if finding is Finding.PATCH else 'next to a patch like it'])}"
    else:
        grounds = f"it is {clauses[0]}, but {_OBJECTIONS[finding]}"
    verdict = f"a lesion, which counts as {white}" if holds else "no lesion"
    return {
        "is_lesion": holds,
        "reason": f"It is {verdict}: {grounds}.",
        "look": clauses[0],
        "truth": [math.exp(end) for end in logs],
        "log_truth": logs,
    }


def _look(wording: Wording, look: LesionLook) -> str:
    """Such as "brighter than white matter on FLAIR (typically 95 to 140)"."""
    typical = np.maximum(look.typical, 0) * wording.units[look.contrast] + wording.zeros[look.contrast]
    return f"{_beyond(wording, look, look.contrast)} {wording.on(look.contrast)} (typically {format_range(*typical)})"


def _beyond(wording: Wording, look: LesionLook, contrast: int) -> str:
    return f"{wording.relation(look.directions[contrast])} {wording.tissue(WM)}"


def _other_contrasts(wording: Wording, look: LesionLook) -> list[str]:
    return [
        f"not much {wording.relation(-direction)} {wording.tissue(WM)} {wording.on(index)}"
        for index, direction in enumerate(look.directions)
        if direction and index != look.contrast
    ]
