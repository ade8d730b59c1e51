"""Applying a model to a scan: the evidence that its predicates need, and their verdict on every voxel."""

from dataclasses import dataclass, replace

import numpy as np

from mriseg.cluster.fuzzy.logic import truest
from mriseg.model.evidence import NEVER, Evidence
from mriseg.model.lesions_and_vessels import exceptions
from mriseg.model.model import Model
from mriseg.model.neighbours import neighbour_shares
from mriseg.model.partial_volume import FRACTION_STEPS, estimate_film_odds, unmix
from mriseg.model.predicates import evaluate
from mriseg.model.uncertainty import atypicality, doubt_of
from mriseg.parallel import in_chunks
from mriseg.preprocess.features import Prepared

SCORE_STEPS = 128  # 0-1 maps are stored as bytes; a power of two reads back exactly
VERY = 4  # a power on a truth; fuzzy logic reads this one as "very, very"


@dataclass(frozen=True, eq=False)
class Verdict:
    """uint8 arrays over n voxels."""

    classes: np.ndarray  # (n,) counted from 0
    fractions: np.ndarray  # (K, n) summing to FRACTION_STEPS
    uncertainty: np.ndarray  # (n,) out of SCORE_STEPS
    atypical: np.ndarray  # (n,) out of SCORE_STEPS
    contested: np.ndarray  # (K, 2) voxels that each class could lose and gain, within the intervals of truth


def gather_evidence(model: Model, prepared: Prepared) -> Evidence:
    """The scan's evidence. What a voxel's neighbours look like is judged from their other clauses."""
    place = prepared.place if model.uses_place else None
    if place is not None and model.has_painted:
        place = _with_painted(model, place)
    alone = Evidence.of(prepared.values, place)
    if model.uses_place and prepared.place is not None and prepared.deep_white is not None:
        alone = replace(alone, exceptions=exceptions(model, alone, prepared.place, prepared.deep_white, prepared.mask))
    looks = np.concatenate(in_chunks(lambda part: truest(evaluate(model, alone[part]).scores), len(alone)))
    return replace(alone, neighbours=neighbour_shares(looks, len(model.classes), prepared.mask))


def _with_painted(model: Model, place: np.ndarray) -> np.ndarray:
    """A painted class is rarer than the tissue that it lies in, so its place must suit that tissue very well."""
    hosts = [model.names.index(str(entry.tissue)) for entry in model.classes[len(place) :]]
    return np.vstack([place, np.minimum(place[hosts] * np.uint16(VERY), NEVER).astype(np.uint8)])


def judge(model: Model, evidence: Evidence) -> Verdict:
    classes, uncertainty, atypical = np.empty((3, len(evidence)), np.uint8)
    fractions = np.empty((len(model.classes), len(evidence)), np.uint8)

    film_odds = estimate_film_odds(model, evidence)

    def fill(part: slice) -> np.ndarray:
        truths = evaluate(model, evidence[part])
        classes[part] = truest(truths.scores)
        doubt, contested = doubt_of(truths, classes[part])
        shares = unmix(model, evidence[part], film_odds)
        misfit = atypicality(model, evidence[part], shares)
        # Rounding the running total keeps the sum exact.
        total, before = np.zeros_like(doubt), np.zeros_like(classes[part])
        for share, stored in zip(shares, fractions, strict=True):
            total += share
            rounded = (total * FRACTION_STEPS + 0.5).astype(np.uint8)
            stored[part], before = rounded - before, rounded
        uncertainty[part], atypical[part] = doubt * SCORE_STEPS + 0.5, misfit * SCORE_STEPS + 0.5
        return contested

    contested = np.sum(in_chunks(fill, len(evidence), 1 << 15), axis=0)
    return Verdict(classes, fractions, uncertainty, atypical, contested)
