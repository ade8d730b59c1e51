"""Applying a model to a scan: the evidence that its predicates need, and their verdict on every voxel."""

from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import TISSUES
from mriseg.cluster.fuzzy.logic import truest
from mriseg.model.evidence import NEVER, Evidence
from mriseg.model.lesions_and_vessels import exceptions
from mriseg.model.model import Model
from mriseg.model.neighbours import neighbour_shares
from mriseg.model.partial_volume import FRACTION_STEPS, estimate_thin_csf_odds, unmix
from mriseg.model.predicates import evaluate
from mriseg.model.uncertainty import atypicality, uncertainty_of
from mriseg.parallel import in_chunks
from mriseg.preprocess.features import Prepared

SCORE_STEPS = 128  # 0-1 maps are stored as bytes; a power of two reads back exactly


@dataclass(frozen=True, eq=False)
class Classification:
    """uint8 arrays over n voxels."""

    classes: np.ndarray  # (n,) counted from 0
    fractions: np.ndarray  # (K, n) summing to FRACTION_STEPS
    uncertainty: np.ndarray  # (n,) out of SCORE_STEPS
    atypical: np.ndarray  # (n,) out of SCORE_STEPS
    contested: np.ndarray  # (K, 2) voxels that each class could lose and gain, within the intervals of truth


def gather_evidence(model: Model, prepared: Prepared) -> Evidence:
    """The scan's evidence. What a voxel's neighbours look like is judged from their other clauses."""
    alone = Evidence.of(prepared.values, _priors(model, prepared))
    if model.alternatives and prepared.place is not None and prepared.deep_white is not None:
        alone = replace(alone, exceptions=exceptions(model, alone, prepared.place, prepared.deep_white, prepared.mask))
    looks = np.concatenate(in_chunks(lambda part: truest(evaluate(model, alone[part]).scores), len(alone)))
    return replace(alone, neighbours=neighbour_shares(looks, len(model.classes), prepared.mask))


def _priors(model: Model, prepared: Prepared) -> np.ndarray | None:
    if prepared.place is None or not model.has_priors:
        return None
    costs = (prepared.place[TISSUES.index(str(entry.tissue))] * np.uint16(entry.prior_power) for entry in model.classes)
    return np.stack([np.minimum(cost, NEVER).astype(np.uint8) for cost in costs])


def classify(model: Model, evidence: Evidence) -> Classification:
    classes, uncertainty, atypical = np.empty((3, len(evidence)), np.uint8)
    fractions = np.empty((len(model.classes), len(evidence)), np.uint8)

    thin_csf_odds = estimate_thin_csf_odds(model, evidence)

    def fill(part: slice) -> np.ndarray:
        truths = evaluate(model, evidence[part])
        classes[part] = truest(truths.scores)
        doubt, contested = uncertainty_of(truths, classes[part])
        shares = unmix(model, evidence[part], thin_csf_odds)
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
    return Classification(classes, fractions, uncertainty, atypical, contested)
