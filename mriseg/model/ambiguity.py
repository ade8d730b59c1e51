"""ECM's masses on "one of these two tissues" and on "none of these", from the intensities alone."""

import numpy as np

from mriseg.atlas.atlas import GM
from mriseg.cluster.evidential.credal import focal_sets
from mriseg.cluster.evidential.ecm import EcmCost
from mriseg.cluster.evidential.evclus import partner_distances
from mriseg.model.evidence import Evidence
from mriseg.model.labelling import SCORE_STEPS
from mriseg.model.model import Model
from mriseg.parallel import in_chunks

NEAREST_OUTLIER = 4.0  # deviations; noise alone seldom reaches it


def ambiguous_sets(model: Model) -> dict[str, tuple[int, ...]]:
    """The classes in each mapped set. Discovered classes have only "none"."""
    pairs = (pair for pair in model.tissue_pairs if GM in pair)
    return {"none": ()} | {"or".join(model.names[index] for index in pair): pair for pair in pairs}


def ambiguity(model: Model, evidence: Evidence, classes: np.ndarray) -> dict[str, np.ndarray]:
    """For each of `ambiguous_sets`, uint8 masses (n,) out of SCORE_STEPS, about the model's prototypes."""
    named, centres = ambiguous_sets(model), model.centres / model.noise
    sets = focal_sets(len(centres), list(named.values()))
    # No mixture of neighbouring classes lies further from a prototype than half of the widest step between them.
    cost = EcmCost(delta=max(np.sort(partner_distances(centres, None))[:, 1].max() / 2, NEAREST_OUTLIER))

    def masses(part: slice) -> np.ndarray:
        points = evidence[part].values().T / model.noise
        points = np.where(np.isnan(points), centres[classes[part]], points)
        found = cost.masses(cost.charges(points, centres, sets))[sets.sum(axis=1) != 1]
        return (found * SCORE_STEPS + 0.5).astype(np.uint8)

    return dict(zip(named, np.hstack(in_chunks(masses, len(evidence))), strict=True))
