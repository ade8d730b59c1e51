"""What a hand edit does to a classification: a changed voxel is pure tissue, and the rest are as they were."""

from dataclasses import dataclass

import numpy as np

from mriseg.model.evidence import Evidence
from mriseg.model.labelling import Classification, classify
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS


@dataclass(frozen=True, eq=False)
class Corrected:
    """The mask's voxels, then any that were added outside it. Arrays are as in a Classification."""

    positions: np.ndarray  # (n,) flat indices
    labels: np.ndarray  # (n,) 0 in an erased voxel
    fractions: np.ndarray  # (K, n), all 0 in an erased voxel
    atypical: np.ndarray  # (n,)
    contested: np.ndarray  # (K, 2)
    edited: np.ndarray  # the voxels whose label was changed
    unedited: np.ndarray  # the classification's labels, in the mask's voxels alone


def corrected(
    model: Model, evidence: Evidence, original: Classification, positions: np.ndarray, labels: np.ndarray
) -> Corrected:
    """`labels` is the whole image, flat. Edits are found against the `original`, so earlier ones leave no trace."""
    outside = labels > 0
    outside[positions] = False
    added = np.flatnonzero(outside).astype(positions.dtype)
    unedited = model.labels_for(original.classes)
    changed = np.flatnonzero(labels[positions] != unedited)

    everywhere = np.concatenate([positions, added])
    own, edited = labels[everywhere], np.concatenate([changed, len(positions) + np.arange(len(added))])
    fractions = np.pad(original.fractions, ((0, 0), (0, len(added))))
    fractions[:, edited] = FRACTION_STEPS * (own[edited] == np.array(model.labels)[:, None])
    atypical = np.pad(original.atypical, (0, len(added))) * (own > 0)
    contested = original.contested - classify(model, evidence[changed]).contested
    return Corrected(everywhere, own, fractions, atypical, contested, edited, unedited)
