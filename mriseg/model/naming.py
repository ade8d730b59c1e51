"""Which tissue each cluster is, and which contrast each image is."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mriseg.atlas.atlas import CSF, GM, TISSUES, WM
from mriseg.model.model import TissueClass

DARK_TO_BRIGHT = {"T1w": (CSF, GM, WM), "T2w": (WM, GM, CSF), "PDw": (WM, GM, CSF), "FLAIR": (CSF, WM, GM)}
# These allow any mammal's brain, and severe atrophy.
MOST_FLUID = 0.5  # of the mask
LEAST_GREY, LEAST_GREY_IN_A_SLAB = 0.36, 0.2  # of grey and white matter
FLAT = 0.3  # a slab's thickness over its length is less, and its tissues may lie anyhow
MOST_WHITE_RADIUS = 1.04  # its mean distance from the centre over grey matter's; 0.85 to 0.95 in a human brain
LEAST_FLUID_STEP = 0.2  # from the nearer tissue, as a share of the tissues' intensity


def contrast_from_levels(levels: np.ndarray) -> str:
    """The contrast that gives CSF, GM and WM these levels above zero."""
    fluid, grey, white = levels
    if white > grey:
        return "T1w"
    if fluid > 1.6 * white:
        return "T2w"
    return "FLAIR" if fluid < 0.7 * white else "PDw"


def numbered_apart(names: Sequence[str]) -> tuple[str, ...]:
    """The names, with a number on each one that is repeated."""
    return tuple(
        f"{name}{names[: index + 1].count(name)}" if Counter(names)[name] > 1 else name
        for index, name in enumerate(names)
    )


def name_by_anatomy(
    overlap: np.ndarray, brightness: np.ndarray, one_each: bool
) -> tuple[list[int], tuple[TissueClass, ...]]:
    """The clusters in order of tissue, and their classes, from how much of each tissue (K, 3) each one covers."""
    shares = overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1e-9)
    if one_each:
        order = max(itertools.permutations(range(3)), key=lambda order: shares[order, range(3)].sum())
        return list(order), tuple(TissueClass(tissue, tissue) for tissue in TISSUES)
    ranked = np.lexsort((brightness, shares.argmax(axis=1))).tolist()
    tissues = [TISSUES[shares[cluster].argmax()] for cluster in ranked]
    # Always numbered: a discovered class that is mostly grey matter is not the grey matter.
    names = [f"{tissue}{tissues[: index + 1].count(tissue)}" for index, tissue in enumerate(tissues)]
    return ranked, tuple(map(TissueClass, names, tissues))


def name_by_contrast(
    centres: np.ndarray, contrasts: Sequence[str], places: Sequence[np.ndarray] = ()
) -> tuple[list[int], tuple[TissueClass, ...]]:
    """Without an atlas, three clusters take their names from a known contrast, if those are plausible.

    `places` are a sample (n, 3) of each one's voxels, in millimetres. Any other clusters are numbered.
    """
    known = [index for index, contrast in enumerate(contrasts) if contrast in DARK_TO_BRIGHT]
    if len(centres) == len(TISSUES) and known:
        rising = np.argsort(centres[:, known[0]])
        order = rising[np.argsort(DARK_TO_BRIGHT[contrasts[known[0]]])]
        is_brain = not places or _could_be_a_brain(*(places[cluster] for cluster in order))
        if is_brain and _fluid_stands_out(centres[order, known[0]], contrasts[known[0]]):
            return order.tolist(), tuple(TissueClass(tissue, tissue) for tissue in TISSUES)
    numbered = tuple(TissueClass(f"class{number + 1}", None) for number in range(len(centres)))
    return np.argsort(centres[:, 0]).tolist(), numbered


def _fluid_stands_out(levels: np.ndarray, contrast: str) -> bool:
    """Whether the cluster that would be CSF is as far from the nearer tissue as fluid is. On PDw it need not be."""
    step = np.abs(levels[GM:] - levels[CSF]).min()
    return contrast == "PDw" or bool(step > LEAST_FLUID_STEP * np.abs(levels[GM:]).mean())


def _could_be_a_brain(fluid: np.ndarray, grey: np.ndarray, white: np.ndarray) -> bool:
    solid = np.vstack([grey, white])
    if len(fluid) > MOST_FLUID * (len(fluid) + len(solid)) or not (len(grey) and len(white)):
        return False
    least, _, most = np.linalg.eigvalsh(np.cov(solid.T))
    if least < FLAT**2 * most:
        return len(grey) > LEAST_GREY_IN_A_SLAB * len(solid)
    # Cortex lies round white matter. A newborn's contrast is reversed, so its names would put them inside out.
    radii = np.linalg.norm(solid - solid.mean(axis=0), axis=1)
    return len(grey) > LEAST_GREY * len(solid) and bool(
        radii[len(grey) :].mean() < MOST_WHITE_RADIUS * radii[: len(grey)].mean()
    )
