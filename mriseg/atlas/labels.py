"""The labels that the shipped atlas's regions have in a result's image of structures."""

import numpy as np

from mriseg.atlas.icbm152 import REGIONS

_BY_KEY = {region.key: [structure.label for structure in region.structures] for region in REGIONS}


def labels_in(*regions: str) -> list[int]:
    """Of the regions with these keys, each left and then right."""
    return [label for key in regions for label in _BY_KEY[key]]


def is_in(structures: np.ndarray, *regions: str) -> np.ndarray:
    found = np.zeros(structures.shape, bool)
    for label in labels_in(*regions):  # for a few labels, many times quicker than np.isin
        found |= structures == label
    return found
