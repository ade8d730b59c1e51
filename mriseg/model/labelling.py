"""Applying a model to a scan: the evidence that its predicates need, and what they make of every voxel."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import TISSUES
from mriseg.model.alternatives import with_alternatives
from mriseg.model.evidence import NEVER, Evidence, stored_intensities
from mriseg.model.lesions.finding import Drawn
from mriseg.model.local_functions import locate
from mriseg.model.model import Model
from mriseg.model.neighbours import neighbour_shares
from mriseg.model.partial_volume import Shares, shares_of, thin_csf_rate
from mriseg.model.predicates import Evaluation, evaluate, likeliest_class
from mriseg.model.uncertainty import atypicality, contested, uncertainty_of
from mriseg.parallel import in_chunks
from mriseg.preprocess.anatomy import Anatomy
from mriseg.preprocess.features import Prepared

SCORE_STEPS = 128  # 0-1 maps are stored as bytes; a power of two reads back exactly
CHUNK = 1 << 16  # voxels; with fewer, the threads spend their time waiting for the interpreter


@dataclass(frozen=True, eq=False)
class Classification:
    """uint8 arrays over n voxels."""

    classes: np.ndarray  # (n,) counted from 0; the one with the largest of `fractions`
    fractions: np.ndarray  # (K, n) summing to FRACTION_STEPS
    uncertainty: np.ndarray  # (n,) out of SCORE_STEPS
    atypical: np.ndarray  # (n,) out of SCORE_STEPS
    contested: np.ndarray  # (K, 2) voxels that each class could lose and gain, within the intervals of truth


def first_look(model: Model, prepared: Prepared) -> tuple[Evidence, np.ndarray]:
    """The evidence of each voxel's intensities and place, and the class (n,) that these alone make likeliest."""
    anatomy = prepared.anatomy
    evidence = Evidence(stored_intensities(prepared.values), *locate(model, anatomy, prepared.values))
    if anatomy:
        evidence = replace(evidence.placed_in(anatomy), priors=_priors(model, anatomy))
    return evidence, np.concatenate(in_chunks(lambda part: likeliest_class(model, evidence[part]), len(evidence)))


def gather_evidence(model: Model, prepared: Prepared, drawn: Drawn | None = None) -> Evidence:
    """The scan's evidence. What a voxel's neighbours look like is judged from their other clauses."""
    anatomy, (evidence, looks) = prepared.anatomy, first_look(model, prepared)
    if anatomy and model.alternatives:
        evidence, looks = with_alternatives(model, evidence, looks, anatomy, prepared.mask, drawn)
    evidence = replace(evidence, neighbours=neighbour_shares(looks, len(model.classes), prepared.mask)).coarsened()
    return replace(evidence, rates=replace(evidence.rates, thin_csf=thin_csf_rate(model, evidence)))


def _priors(model: Model, anatomy: Anatomy) -> np.ndarray | None:
    if not model.has_priors:
        return None
    costs = (anatomy.priors[TISSUES.index(str(entry.tissue))] * np.uint16(entry.prior_power) for entry in model.classes)
    return np.stack([np.minimum(cost, NEVER).astype(np.uint8) for cost in costs])


def classify(
    model: Model, evidence: Evidence, observer: Callable[[slice, Evidence, Evaluation, Shares], None] | None = None
) -> Classification:
    """An `observer` is shown each part's evaluation, which is too large to keep."""
    classes, uncertainty, atypical = np.empty((3, len(evidence)), np.uint8)
    fractions = np.empty((len(model.classes), len(evidence)), np.uint8)

    def fill(part: slice) -> np.ndarray:
        own = evidence[part]
        evaluation = evaluate(model, own)
        shares = shares_of(evaluation, own.rates.even_margin)
        if observer:
            observer(part, own, evaluation, shares)
        openness = uncertainty_of(evaluation, shares)
        classes[part], fractions[:, part], uncertainty[part] = (
            shares.winners,
            shares.stored(),
            openness * SCORE_STEPS + 0.5,
        )
        atypical[part] = atypicality(model, own, evaluation, shares) * SCORE_STEPS + 0.5
        return contested(shares, openness)

    counts = sum(in_chunks(fill, len(evidence), CHUNK), np.zeros((len(model.classes), 2), int))
    return Classification(classes, fractions, uncertainty, atypical, counts)
