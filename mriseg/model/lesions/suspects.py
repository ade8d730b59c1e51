"""The voxels that may be lesions, and the clauses that each can be judged on alone: its intensities and its place."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM, PRIOR_STEPS, WM
from mriseg.model.evidence import Evidence
from mriseg.model.lesions.healthy import Healthy
from mriseg.model.lesions.surroundings import Kind
from mriseg.preprocess.anatomy import Anatomy

# Minus the log of a tissue's prior, in PRIOR_STEPS.
USUAL, LIKELY, POSSIBLE, DOUBTFUL, ABSENT = (int(cost * PRIOR_STEPS) for cost in (0.5, 1.5, 2, 3, 4))
PURE_FLUID, SUPPRESSED_FLUID = 0.75, 0.45  # of the way from white matter to fluid; lesions stop short of it
FAR_SIDE = 4.0  # deviations; fat, blood and vessels lie this far to the other side of white matter on some contrast
GREYISH = 0.7  # of the step from white matter to cortex
MIDLINE_MM = 5.0


@dataclass(frozen=True, eq=False)
class Suspects:
    """Arrays over m voxels.

    Attributes
    ----------
    excess : over the healthy white matter of the voxel's region, on the contrast that shows lesions
    priors : (3, m) as in Evidence
    greyish : whether another contrast shows it as far from white matter as grey matter is
    intermingled : whether it is in white matter that has nuclei which no map shows
    in_midline : whether it is where the septum and the fornix are
    """

    voxels: np.ndarray
    excess: np.ndarray
    priors: np.ndarray
    greyish: np.ndarray
    intermingled: np.ndarray
    in_midline: np.ndarray


def kinds_of(evidence: Evidence, classes: np.ndarray, looks: Mapping[int, Healthy], shown: int) -> np.ndarray:
    """(n,) each voxel's Kind. Fluid and grey matter count only where the atlas has them, as lesions mimic both."""
    assert evidence.priors is not None
    healthy, (fluid_costs, grey_costs, white_costs) = looks[shown], evidence.priors[:3]
    excess = healthy.excess(evidence.values()[shown])
    is_fluid = excess / np.float32(healthy.fluid) > (SUPPRESSED_FLUID if healthy.suppresses_fluid else PURE_FLUID)
    is_grey = excess > healthy.cortex / 2
    if not healthy.suppresses_fluid:
        is_fluid &= classes == CSF
    elif len(looks) > 1:  # FLAIR tells grey from white poorly
        is_grey = classes == GM
    kinds = np.full(len(classes), Kind.WHITE, np.uint8)
    kinds -= is_grey & (grey_costs < POSSIBLE)
    kinds *= ~(is_fluid & (grey_costs < DOUBTFUL))

    # Few voxels can be in a ventricle, and only theirs are worth looking up.
    wet = np.flatnonzero(
        (fluid_costs < DOUBTFUL) & (is_fluid | (fluid_costs < PRIOR_STEPS) & (white_costs > PRIOR_STEPS))
    )
    regions = evidence.functions.regions.take(evidence.sites[CSF].take(wet))
    is_plexus = np.array([region.looks_like == GM for region in evidence.regions])
    kinds[wet[is_fluid[wet] & (regions != evidence.main_region(CSF)) | is_plexus[regions]]] = Kind.VENTRICLE
    return kinds


def suspects_of(
    evidence: Evidence, anatomy: Anatomy, kinds: np.ndarray, looks: Mapping[int, Healthy], shown: int
) -> Suspects:
    """The tissue that may be white matter, and leans towards lesions on every contrast."""
    assert evidence.priors is not None
    healthy, values = looks[shown], evidence.values()
    possible = (kinds != Kind.SULCUS.value) & (kinds != Kind.VENTRICLE.value) & (evidence.priors[WM] < ABSENT)
    if not healthy.suppresses_fluid:
        possible &= evidence.priors[GM] >= USUAL
    if anatomy.pooled is not None:
        possible &= ~anatomy.pooled
    has_others = len(looks) > 1 and healthy.suppresses_fluid
    voxels = np.flatnonzero(possible & (healthy.excess(values[shown]) > (0 if has_others else healthy.white_spread)))
    greyish, normal = np.zeros(len(voxels), bool), np.ones(len(voxels), bool)
    for contrast in looks.keys() - {shown}:
        excess = looks[contrast].excess(values[contrast, voxels])
        greyish |= excess > GREYISH * looks[contrast].cortex
        normal &= ~(excess < -FAR_SIDE * looks[contrast].white_spread)
    sites = evidence.sites[WM, voxels]
    excess = healthy.excess(values[shown, voxels]) - healthy.by_site.take(sites)
    kept = np.flatnonzero(normal & (greyish | (excess > healthy.white_spread)))
    voxels, sites = voxels[kept], sites[kept]

    stem = [region.tissue == WM and "white" not in region.key for region in evidence.regions]
    priors = evidence.priors[:3].take(voxels, axis=1)
    in_midline = (np.abs(anatomy.cell_points[0]) < MIDLINE_MM).take(anatomy.cells[voxels]) & (priors[CSF] < DOUBTFUL)
    intermingled = np.array(stem).take(evidence.functions.regions).take(sites)
    return Suspects(voxels, excess[kept], priors, greyish[kept], intermingled, in_midline)
