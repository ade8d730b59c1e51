"""How healthy tissue looks on one contrast. Lesions are measured from it.

The regional maps will not do for this: a large lesion is much of the white matter near it, and they learn it.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM, PRIOR_STEPS, WM
from mriseg.model.evidence import Evidence
from mriseg.model.model import NARROWEST, Model

SAMPLE_SIZE = 50_000
FEWEST_VOXELS = 30  # of the sample, for a tissue's level to be known
CLEAR_OF_GREY = 2 * PRIOR_STEPS  # minus the log of grey matter's prior
DENSEST_SHARE = 0.4  # the level of white matter is the middle of its densest voxels, which lesions do not move
SUPPRESSED = 0.4  # of white matter's signal, which fluid lacks on FLAIR; on PDw it is only a little darker
LEAST_STEP = 0.1  # of tissue's intensity; a FLAIR of an old brain may hardly tell grey from white
MEDIAN_DEVIATION = 0.6745  # of a Gaussian, in standard deviations


@dataclass(frozen=True, eq=False)
class Healthy:
    """All but `white` are distances from white matter towards lesions, in a model's units.

    Attributes
    ----------
    direction : 1 if lesions are brighter than white matter, and -1 if darker
    by_site : the level of each site's region of white matter; the brainstem's and the cerebellum's look greyer
    """

    direction: int
    white: float
    white_spread: float
    cortex: float
    cortex_spread: float
    fluid: float
    by_site: np.ndarray

    @property
    def suppresses_fluid(self) -> bool:
        """As on FLAIR. Lesions then outshine every tissue, where on other contrasts they pass for grey matter."""
        return self.fluid < -SUPPRESSED * abs(self.white)

    def excess(self, values: np.ndarray) -> np.ndarray:
        """Over cerebral white matter."""
        return (values - np.float32(self.white)) * np.float32(self.direction)


def healthy_looks(model: Model, evidence: Evidence, classes: np.ndarray) -> dict[int, Healthy]:
    """By contrast, from the voxels' likeliest `classes` (n,). One that shows too little of the brain is left out."""
    every = slice(None, None, max(len(evidence) // SAMPLE_SIZE, 1))
    looks = (_healthy_look(model, evidence[every], classes[every], index) for index in range(len(model.contrasts)))
    return {index: look for index, look in enumerate(looks) if look}


def showing_contrast(looks: Mapping[int, Healthy]) -> int:
    """The one that lesions are found on: a FLAIR, or else the first."""
    return max(looks, key=lambda index: looks[index].suppresses_fluid)


def _healthy_look(model: Model, sample: Evidence, classes: np.ndarray, contrast: int) -> Healthy | None:
    assert sample.priors is not None
    values, regions = sample.values()[contrast], sample.functions.regions[sample.sites]
    cortex_region, cerebral_region = sample.main_region(GM), sample.main_region(WM)
    other_regions = (i for i, region in enumerate(sample.regions) if region.tissue == WM and i != cerebral_region)
    is_white = (sample.priors[WM] == 0) & ~np.isnan(values)
    whites = np.sort(values[is_white & (sample.priors[GM] > CLEAR_OF_GREY) & (regions[WM] == cerebral_region)])
    greys = values[(classes == GM) & (sample.priors[GM] == 0) & (regions[GM] == cortex_region) & ~np.isnan(values)]
    if min(len(whites), len(greys)) < FEWEST_VOXELS:
        return None

    span = int(DENSEST_SHARE * len(whites))
    white = float(whites[np.argmin(whites[span:] - whites[:-span]) + span // 2])
    fluid = float(model.centres[CSF, contrast]) - white or NARROWEST
    is_flair = model.contrasts[contrast].startswith("FLAIR")
    direction = 1 if is_flair or np.median(greys) > white else -1
    whites, greys = direction * (whites - white), direction * (greys - white)
    cortex, cortex_top = np.percentile(greys, [50, 84]).tolist()

    levels = np.zeros(len(sample.regions), np.float32)
    for region in other_regions:
        if len(own := values[is_white & (classes != CSF) & (regions[WM] == region)]) >= FEWEST_VOXELS:
            levels[region] = max(direction * (np.median(own) - white), 0)
    spread = -float(np.median(whites[whites <= 0])) / MEDIAN_DEVIATION  # on the side that has no lesions
    return Healthy(
        direction,
        white,
        max(spread, NARROWEST),
        max(cortex, LEAST_STEP),
        cortex_top - cortex,
        direction * fluid,
        levels[sample.functions.regions],
    )
