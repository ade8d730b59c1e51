"""Why a voxel got its label: the predicates, evaluated again on the evidence that they labelled it from."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mriseg.atlas.atlas import WM
from mriseg.cluster.fuzzy.clauses import Clause, Truths
from mriseg.describe.decision import Decision
from mriseg.describe.explanation_text import explanation_text
from mriseg.describe.lesions import lesion_explanation
from mriseg.describe.looks import commonest_region, has_own_maps
from mriseg.describe.places import called, place_of
from mriseg.describe.reasons import ALTERNATIVES, reason_for
from mriseg.describe.wording import Wording
from mriseg.errors import InputError
from mriseg.io import Grid
from mriseg.model.evidence import Evidence
from mriseg.model.lesions.predicate import are_lesions
from mriseg.model.predicates import NEIGHBOURS
from mriseg.model.uncertainty import uncertainty_of
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import transformed

LEAST_WEIGHT = 0.05  # of a mixture that is listed


class Explanation(dict[str, Any]):
    """What `mriseg explain --json` prints. It shows itself as what `mriseg explain` prints."""

    def __repr__(self) -> str:
        return explanation_text(self)


@dataclass(frozen=True, eq=False)
class Explainer:
    """What is read once to explain any voxel of a result."""

    wording: Wording
    evidence: Evidence
    positions: np.ndarray  # of the evidence's voxels, as flat Fortran indices
    warp: Warp | None
    labels: np.ndarray  # as they are now, with any hand edits
    grid: Grid

    def explain(self, voxel: Sequence[int]) -> Explanation:
        shape = self.grid.shape
        voxel = require_voxel(voxel, shape)
        rows = np.flatnonzero(self.positions == int(np.ravel_multi_index(voxel, shape, order="F")))
        found = Explanation(
            voxel=list(voxel),
            label=0,
            tissue=None,
            runner_up=None,
            reason="It is outside the brain mask, so no predicate was evaluated.",
            uncertainty=None,
            intensities={},
            place=None,
            structure=None,
            atlas_mm=None,
            predicates={},
            mixtures=[],
            lesion=None,
        )
        if len(rows):
            # NumPy sums a lone column in another order than it does many, which could round a tie differently.
            found.update(self._judged(voxel, self.evidence[rows.repeat(2)]))
        shown = int(self.labels[voxel]) if self.labels.shape == shape else found["label"]
        found["edited_label"] = None if shown == found["label"] else shown
        return found

    def _judged(self, voxel: tuple[int, ...], evidence: Evidence) -> dict[str, Any]:
        model = self.wording.model
        millimetres = transformed(self.grid.affine, np.array(voxel)[:, None])
        point = self.warp.to_atlas(millimetres)[:, 0] if self.warp else None
        decimals = 1 if self.grid.spacing.min() > 0.3 else 3  # a mouse's voxels are a tenth of a millimetre
        decision = Decision(self.wording, evidence)
        winner = decision.rivals[0]
        place, lesion = place_of(evidence, winner), lesion_explanation(self.wording, evidence)
        values = (None if math.isnan(value) else value for value in decision.intensities.tolist())
        return {
            "label": model.labels[winner],
            "tissue": model.names[winner],
            "runner_up": model.names[decision.runner_up],
            "reason": lesion["reason"] if lesion and lesion["is_lesion"] else reason_for(decision),
            "uncertainty": float(uncertainty_of(decision.evaluation, decision.shares)[0]),
            "intensities": dict(zip(model.contrasts, values, strict=True)),
            "place": place and place.phrase,
            "structure": place and place.structure and place.structure.name,
            "atlas_mm": None if point is None else [round(mm, decimals) for mm in point.tolist()],
            "predicates": {name: _predicate(decision, index) for index, name in enumerate(model.names)},
            "mixtures": _mixtures(decision),
            "lesion": lesion,
        }


def require_voxel(voxel: Sequence[int], shape: Sequence[int], first: int = 0) -> tuple[int, ...]:
    """The indices from 0 of a voxel of the image, given as counted from `first`. A lone slice needs only two."""
    try:
        given = tuple(map(operator.index, voxel))
    except TypeError:
        given = ()
    given += (first,) * (len(given) == 2 and shape[2] == 1)
    if len(given) != len(shape):
        raise InputError("a voxel is three whole numbers, as in (90, 110, 80).")
    if not all(first <= index < first + size for index, size in zip(given, shape, strict=True)):
        last = tuple(first + size - 1 for size in shape)
        raise InputError(f"voxel {given} is outside the image; give one from {(first,) * 3} to {last}.")
    return tuple(index - first for index in given)


def _predicate(decision: Decision, index: int) -> dict[str, Any]:
    truths, share = decision.evaluation.truths, float(decision.fractions[index])
    return {
        "label": decision.wording.model.labels[index],
        "term": decision.wording.title(index),
        **_interval(truths, index),
        "weight": float(decision.shares.weights[index, 0]),
        "share": share,
        "score": math.log(share),
        "clauses": [
            {"name": clause.name, "text": _clause_text(decision, number, index), **_interval(clause, index)}
            for number, clause in enumerate(truths.clauses)
        ],
    }


def _mixtures(decision: Decision) -> list[dict[str, Any]]:
    """Those that matter, weightiest first."""
    wording, names = decision.wording, decision.wording.model.names
    found: list[dict[str, Any]] = []
    for row, mixture in enumerate(decision.evaluation.mixtures, len(names)):
        if (weight := float(decision.shares.weights[row, 0])) >= LEAST_WEIGHT:
            shares = {mixture.first: 1 - float(mixture.share[0]), mixture.second: float(mixture.share[0])}
            found.append(
                {
                    "shares": {names[index]: share for index, share in shares.items()},
                    "text": " and ".join(f"{share:.0%} {wording.tissue(index)}" for index, share in shares.items()),
                    "weight": weight,
                    **_interval(decision.evaluation.truths, row),
                }
            )
    return sorted(found, key=lambda mixture: -mixture["weight"])


def _interval(logs: Truths | Clause, index: int) -> dict[str, list[float]]:
    ends = [float(logs.lower[index, 0]), float(logs.upper[index, 0])]
    return {"truth": [math.exp(end) for end in ends], "log_truth": ends}


def _clause_text(decision: Decision, clause: int, index: int) -> str:
    wording, shares = decision.wording, decision.evidence.neighbour_shares()
    if clause in wording.contrasts:
        return _intensity_text(decision, clause, index)
    if decision.evaluation.truths.clauses[clause].name == NEIGHBOURS:
        return "its neighbours are alike" + ("" if shares is None else f" ({shares[index, 0]:.0%} are)")
    return f"the atlas expects {wording.expected(index)} here"


def _intensity_text(decision: Decision, contrast: int, index: int) -> str:
    wording, region = decision.wording, commonest_region(decision.evidence, index)
    if math.isnan(decision.intensities[contrast]):
        return f"left out, as {wording.contrast(contrast)} does not reach here"
    level, typical = wording.level(index, contrast), wording.typical(decision.looks[index], contrast)
    text = f"{level} (typically {typical})"
    if region and has_own_maps(wording.model, index, region):
        text = f"{level} for {called(region)} (typically {typical} here)"
    change = decision.excused[contrast, index]
    if change > 0:
        return f"{text}, or {ALTERNATIVES[wording.model.alternatives[index]]}"
    if (
        contrast == 0
        and index != WM
        and (findings := decision.evidence.lesions) is not None
        and are_lesions(findings)[0]
    ):
        return f"{text}, and no lesion"
    return f"{text}, and not far beyond that" if change < 0 else text
