"""Strokes on lesions refine the lesion class. Any other new label still makes a class of its own."""

from dataclasses import replace

import numpy as np

from mriseg.atlas.atlas import WM
from mriseg.model.labelling import first_look
from mriseg.model.lesions.finding import Drawn
from mriseg.model.lesions.healthy import healthy_looks, showing_contrast
from mriseg.model.lesions.suspects import FAR_SIDE, PURE_FLUID
from mriseg.model.model import Model
from mriseg.model.strokes import Strokes
from mriseg.preprocess.features import Prepared

LEAST_DEVIATIONS = 2.0  # from white matter, of the strokes' median


def split_off_lesions(model: Model, prepared: Prepared, strokes: Strokes) -> tuple[Model, Strokes, Drawn]:
    """The model with the look of any strokes on lesions, the other strokes, and what all say of lesions."""
    on_lesions = strokes.labels == _lesion_label(model, prepared, strokes)
    lesion, others = strokes.voxels[on_lesions], Strokes(strokes.voxels[~on_lesions], strokes.labels[~on_lesions])
    if len(lesion):
        model = replace(model, painted_lesion=np.median(prepared.values[:, lesion], axis=1).astype(float))
    return model, others, Drawn(lesion, healthy=others.voxels)


def _lesion_label(model: Model, prepared: Prepared, strokes: Strokes) -> int:
    """The lowest new label that lies in white matter and looks like a lesion, or 0 if none does."""
    anatomy, new = prepared.anatomy, sorted(set(strokes.labels.tolist()) - set(model.labels))
    if not (new and anatomy and anatomy.atlas.is_shipped):
        return 0
    looks = healthy_looks(model, *first_look(model, prepared))

    def is_on_lesions(voxels: np.ndarray) -> bool:
        medians, shown = np.median(prepared.values[:, voxels], axis=1), showing_contrast(looks)
        deviations = {index: look.excess(medians[index]) / look.white_spread for index, look in looks.items()}
        is_fluid = looks[shown].excess(medians[shown]) / looks[shown].fluid > PURE_FLUID
        in_white = anatomy.priors[:, voxels].mean(axis=1).argmin() == WM
        return (
            in_white and not is_fluid and deviations[shown] > LEAST_DEVIATIONS and min(deviations.values()) > -FAR_SIDE
        )

    return next((label for label in new if looks and is_on_lesions(strokes.voxels[strokes.labels == label])), 0)
