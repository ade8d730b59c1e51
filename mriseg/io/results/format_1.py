"""What a result of format 1 did not store, and the present model needs. formats.py migrates what it did store.

Its labels are those of the predicates without mixtures. Its fractions and atypical map came from another model, so
they are taken from their files.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.cluster.fuzzy.logic import truest
from mriseg.io import Grid
from mriseg.io.results.maps import ATYPICAL, Map, fraction_key, spread_out
from mriseg.model.evidence import Evidence
from mriseg.model.labelling import Classification
from mriseg.model.local_functions import locate
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.preprocess.anatomy import carry_anatomy
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.preprocess.scan import in_working_order
from mriseg.resampling import Image, bounding_box


def with_regions(
    model: Model, evidence: Evidence, positions: np.ndarray, grid: Grid, atlas: Atlas, warp: Warp
) -> Evidence:
    """The evidence with each voxel's side and regions, from the stored warp. No truth changes."""
    mask = in_working_order(Image(spread_out(np.ones(len(positions), bool), positions, grid), grid.affine))
    anatomy = carry_anatomy(atlas, warp, mask.cropped(bounding_box(mask.data, 2)))
    functions, sites = locate(model, anatomy, evidence.values())
    return replace(evidence.placed_in(anatomy), functions=functions, sites=sites)


def with_stored_maps(
    model: Model, evidence: Evidence, classification: Classification, positions: np.ndarray, maps: Mapping[str, Map]
) -> Classification:
    """The classification with the fractions and the atypical map that were stored."""
    atypical, *fractions = (
        maps[key].stored().ravel(order="F")[positions] for key in (ATYPICAL, *map(fraction_key, model.names))
    )
    shares, each = np.array(fractions), np.arange(len(positions))
    # An earlier edit left a voxel empty, or wholly of a class that neither its label nor its intensities suggest.
    offsets = (evidence.values() - model.centres[:, :, None]) / model.noise[:, None]
    likeliest, largest = truest(-np.nansum(offsets**2, axis=1)), truest(shares)
    foreign = (shares[largest, each] == FRACTION_STEPS) & (largest != classification.classes) & (largest != likeliest)
    stale = np.flatnonzero(foreign | ~shares.any(axis=0))
    shares[:, stale] = FRACTION_STEPS * (classification.classes[stale] == np.arange(len(shares))[:, None])
    return replace(classification, fractions=shares, atypical=atypical)
