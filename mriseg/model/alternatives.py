"""The evidence of what counts as a tissue without looking like it: lesions as white matter, and vessels as fluid."""

from dataclasses import replace

import numpy as np

from mriseg.atlas.atlas import GM, WM
from mriseg.model.evidence import NEVER, Evidence
from mriseg.model.lesions.finding import Drawn, find_lesions
from mriseg.model.lesions.predicate import Finding, are_lesions
from mriseg.model.model import Alternative, Model
from mriseg.model.predicates import likeliest_class
from mriseg.model.surface import bare_white
from mriseg.model.vessels import vessels_of
from mriseg.preprocess.anatomy import Anatomy
from mriseg.resampling import Image

PAINTED_REACH = 3.0  # widths from a painted class, within which a voxel may be of it


def with_alternatives(
    model: Model, evidence: Evidence, classes: np.ndarray, anatomy: Anatomy, mask: Image, drawn: Drawn | None
) -> tuple[Evidence, np.ndarray]:
    """The evidence, and the likeliest classes (n,) once it counts. `classes` are the likeliest without it."""
    assert evidence.priors is not None
    vessels, found, classes = vessels_of(model, evidence.values()[0], anatomy), None, classes.copy()
    if anatomy.atlas.is_shipped:  # the lengths and the looks here are an adult human's
        bare = bare_white(model, evidence, classes, mask)
        vessels |= bare.membranes
        evidence, classes[bare.cortex] = replace(evidence, priors=bare.priors(evidence.priors)), GM
        found = find_lesions(model, evidence, classes, anatomy, mask, drawn)
    look, findings = found or (None, np.zeros(len(evidence), np.uint8))
    if model.painted:  # what looks like a painted class needs no excuse to be a tissue
        suspects = np.flatnonzero(vessels | are_lesions(findings) & (findings != Finding.DRAWN))
        painted = suspects[_look_painted(model, evidence[suspects])]
        vessels[painted], findings[painted] = False, Finding.UNLIKE
    lesions = are_lesions(findings)
    holds = {Alternative.LESION: lesions, Alternative.VESSEL: vessels & ~lesions}
    costs = np.stack([~holds[alternative] for alternative in model.alternatives.values()]) * np.uint8(NEVER)
    evidence = replace(evidence, alternatives=costs, lesions=findings if look else None, lesion_look=look)
    changed = np.flatnonzero(vessels)
    classes[changed] = likeliest_class(model, evidence[changed])
    classes[lesions] = WM
    return evidence, classes


def _look_painted(model: Model, evidence: Evidence) -> np.ndarray:
    offsets = (evidence.values() - model.centres[model.painted, :, None]) / model.widths[model.painted, :, None]
    near = (np.nansum(offsets**2, axis=1) < PAINTED_REACH**2).any(axis=0)
    return near | np.isin(likeliest_class(model, replace(evidence, priors=None)), model.painted)
