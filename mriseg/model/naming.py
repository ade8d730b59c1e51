"""Which tissue each cluster is, and which contrast each image is."""

import itertools
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mriseg.atlas.atlas import CSF, GM, TISSUES, WM
from mriseg.model.model import TissueClass

DARK_TO_BRIGHT = {"T1w": (CSF, GM, WM), "T2w": (WM, GM, CSF), "PDw": (WM, GM, CSF), "FLAIR": (CSF, WM, GM)}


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


def name_by_contrast(centres: np.ndarray, contrasts: Sequence[str]) -> tuple[list[int], tuple[TissueClass, ...]]:
    """Without an atlas, three clusters take their names from a known contrast. Any others are numbered."""
    known = [index for index, contrast in enumerate(contrasts) if contrast in DARK_TO_BRIGHT]
    if len(centres) == len(TISSUES) and known:
        rising = np.argsort(centres[:, known[0]])
        order = rising[np.argsort(DARK_TO_BRIGHT[contrasts[known[0]]])]
        return order.tolist(), tuple(TissueClass(tissue, tissue) for tissue in TISSUES)
    numbered = tuple(TissueClass(f"class{number + 1}", None) for number in range(len(centres)))
    return np.argsort(centres[:, 0]).tolist(), numbered
