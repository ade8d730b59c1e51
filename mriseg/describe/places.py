"""What the atlas calls a place."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.icbm152 import atlas_maps
from mriseg.model.model import CSF, GM, WM

DEEP_MM = 3  # a place is deep in a region that goes on this far in all six directions
SURFACE_MM, DEEPEST_MM = 2, 30  # the map of depth goes no further than the second
# Each map's name in a sentence, and the tissue that it stands for. Where two overlap, the first is taken.
_REGIONS = {
    "thalamus": ("the thalamus", GM),
    "lentiform": ("the lentiform nucleus", GM),
    "brainstem": ("the brainstem", WM),
    "ventricles": ("a lateral ventricle", CSF),
    "deep-white": ("the core of a hemisphere", WM),
}
_PROBES = DEEP_MM * np.hstack([np.zeros((3, 1)), np.eye(3), -np.eye(3)])


@dataclass(frozen=True)
class Place:
    phrase: str  # such as "deep in the thalamus"
    tissue: int | None = None  # the one that the phrase alone speaks for


def place_at(point: np.ndarray) -> Place:
    """The place at `point` (3,), in the atlas's millimetres."""
    *shares, depth = atlas_maps(*_REGIONS, "depth").at(point[:, None] + _PROBES)
    for (name, tissue), inside in zip(_REGIONS.values(), np.array(shares) > 0.5, strict=True):
        if inside[0]:
            return Place(f"{'deep in' if inside.all() else 'in'} {name}", tissue)
    if depth[0] < SURFACE_MM:
        return Place("at the brain's surface")
    amount = "over" if depth[0] > DEEPEST_MM - 0.5 else "about"
    return Place(f"{amount} {depth[0]:.0f} mm below the brain's surface")
