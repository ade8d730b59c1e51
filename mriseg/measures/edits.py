"""What a hand edit of the labels does to a verdict: a changed voxel is pure tissue, and the rest are as they were."""

from dataclasses import dataclass

import numpy as np

from mriseg.model.evidence import Evidence
from mriseg.model.labelling import classify
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.model.predicates import evaluate
from mriseg.model.uncertainty import uncertainty_of


@dataclass(frozen=True, eq=False)
class Corrected:
    """The mask's voxels, then any that were added outside it. Arrays are as in a Verdict."""

    positions: np.ndarray  # (n,) flat indices
    fractions: np.ndarray  # (K, n), all 0 in an erased voxel
    atypical: np.ndarray  # (n,)
    contested: np.ndarray  # (K, 2)
    n_edited: int
    unedited: np.ndarray  # the verdict's labels, in the mask's voxels alone


def corrected(model: Model, evidence: Evidence, positions: np.ndarray, labels: np.ndarray) -> Corrected:
    """`labels` is the whole image, flat. Edits are found against a new verdict, so earlier ones leave no trace."""
    classification = classify(model, evidence)
    outside = labels > 0
    outside[positions] = False
    added = np.flatnonzero(outside).astype(positions.dtype)
    unedited = model.labels_for(classification.classes)
    changed = np.flatnonzero(labels[positions] != unedited)

    everywhere = np.concatenate([positions, added])
    edited = np.concatenate([changed, len(positions) + np.arange(len(added))])
    fractions = np.pad(classification.fractions, ((0, 0), (0, len(added))))
    fractions[:, edited] = FRACTION_STEPS * (labels[everywhere[edited]] == np.array(model.labels)[:, None])
    atypical = np.pad(classification.atypical, (0, len(added))) * (labels[everywhere] > 0)
    settled = (
        uncertainty_of(evaluate(model, evidence[changed]), classification.classes[changed])[1] if len(changed) else 0
    )
    return Corrected(everywhere, fractions, atypical, classification.contested - settled, len(edited), unedited)
