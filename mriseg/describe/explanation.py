"""Why a voxel got its label: the predicates, evaluated again on the evidence that they labelled it from."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.cluster.fuzzy.predicates import Clause, Truths
from mriseg.describe.explanation_text import explanation_text
from mriseg.describe.places import place_at
from mriseg.describe.reasons import EXCEPTIONS, Decision
from mriseg.describe.sentences import Wording
from mriseg.errors import InputError
from mriseg.io import Grid
from mriseg.model.evidence import Evidence
from mriseg.model.uncertainty import uncertainty_of
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import transformed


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
    atlas: Atlas | None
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
            atlas_mm=None,
            predicates={},
        )
        if len(rows):
            found.update(self._judged(voxel, self.evidence[rows]))
        shown = int(self.labels[voxel]) if self.labels.shape == shape else found["label"]
        found["edited_label"] = None if shown == found["label"] else shown
        return found

    def _judged(self, voxel: tuple[int, ...], evidence: Evidence) -> dict[str, Any]:
        model = self.wording.model
        millimetres = transformed(self.grid.affine, np.array(voxel)[:, None])
        point = self.warp.to_atlas(millimetres)[:, 0] if self.warp else None
        decision = Decision(
            self.wording, evidence, place_at(self.atlas, point) if self.atlas and point is not None else None
        )
        winner, rival = decision.rivals
        values = (None if math.isnan(value) else value for value in decision.intensities.tolist())
        return {
            "label": model.labels[winner],
            "tissue": model.names[winner],
            "runner_up": model.names[rival],
            "reason": decision.sentence(),
            "uncertainty": float(uncertainty_of(decision.truths, np.array([winner], np.uint8))[0][0]),
            "intensities": dict(zip(model.contrasts, values, strict=True)),
            "place": decision.place and decision.place.phrase,
            "atlas_mm": None if point is None else [round(mm, 1) for mm in point.tolist()],
            "predicates": {name: _predicate(decision, index) for index, name in enumerate(model.names)},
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
    truths = decision.truths
    return {
        "label": decision.wording.model.labels[index],
        "term": decision.wording.title(index),
        **_interval(truths, index),
        "score": float(truths.scores[index, 0]),
        "clauses": [
            {"name": clause.name, "text": _clause_text(decision, number, index), **_interval(clause, index)}
            for number, clause in enumerate(truths.clauses)
        ],
    }


def _interval(logs: Truths | Clause, index: int) -> dict[str, list[float]]:
    ends = [float(logs.lower[index, 0]), float(logs.upper[index, 0])]
    return {"truth": [math.exp(end) for end in ends], "log_truth": ends}


def _clause_text(decision: Decision, clause: int, index: int) -> str:
    wording, shares = decision.wording, decision.evidence.neighbour_shares()
    if clause in wording.contrasts:
        if math.isnan(decision.intensities[clause]):
            return f"left out, as {wording.contrast(clause)} does not reach here"
        look, excepted = wording.look(index, clause), decision.excepted[clause, index]
        if excepted > 0:
            return f"{look}, or {EXCEPTIONS[index]}"
        return f"{look}, and not far beyond that" if excepted < 0 else look
    if shares is not None and decision.truths.clauses[clause].name == "neighbours":
        return f"its neighbours are alike ({shares[index, 0]:.0%} are)"
    return f"its place suits {wording.tissue(index)}"
