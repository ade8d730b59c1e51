"""Every check of a labelled scan, with causes before the symptoms that they explain."""

from collections.abc import Mapping

import numpy as np

from mriseg.flags import Code, Flag
from mriseg.measures.checks.image_quality import motion_flags
from mriseg.measures.checks.intensities import clipping_flags
from mriseg.measures.checks.missing_brain import missing_brain_flags
from mriseg.measures.checks.plausibility import plausibility_flags
from mriseg.measures.checks.unusual_anatomy import one_sided_lesion_flags, patch_flags, proportion_flags
from mriseg.model.evidence import Evidence
from mriseg.model.labelling import SCORE_STEPS, Classification
from mriseg.model.lesions.predicate import are_lesions
from mriseg.model.model import Model
from mriseg.preprocess.features import Prepared

_NO_VENTRICLES = (
    "The ventricles have been masked out, so there is no pure fluid to learn from and grey matter comes out too small; "
    "give the scan with its fluid."
)
_PLAIN = 0.3  # in the atypical map


def quality_flags(
    model: Model,
    prepared: Prepared,
    evidence: Evidence,
    classification: Classification,
    volumes_ml: Mapping[str, float],
    has_given_mask: bool,
) -> list[Flag]:
    """Reasons, in plain words, to look at a result before using it."""
    brain, atypical = prepared.brain, classification.atypical
    flags = [*missing_brain_flags(brain, has_given_mask), *proportion_flags(brain), *clipping_flags(prepared)]
    if not prepared.sample.has_ventricles:
        flags.append(Flag(Code.MASK, _NO_VENTRICLES))
    if model.has_priors:
        is_white = classification.classes == np.uint8(model.names.index("WM"))
        if evidence.lesions is not None:
            is_white &= ~are_lesions(evidence.lesions)
        flags += motion_flags(prepared, is_white & (atypical < int(_PLAIN * SCORE_STEPS)))
        flags += patch_flags(prepared, atypical > SCORE_STEPS // 2)
    if evidence.lesions is not None:
        flags += one_sided_lesion_flags(prepared, are_lesions(evidence.lesions))
    return flags + plausibility_flags(model, prepared, volumes_ml)
