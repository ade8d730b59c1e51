"""What the atlas calls a place."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import Atlas

DEEP_MM = 3  # a place is deep in a region that goes on this far in all six directions
SURFACE_MM, DEEPEST_MM = 2, 30  # the map of depth goes no further than the second
_PROBES = DEEP_MM * np.hstack([np.zeros((3, 1)), np.eye(3), -np.eye(3)])


@dataclass(frozen=True)
class Place:
    phrase: str  # such as "deep in the thalamus"
    tissue: int | None = None  # the one that the phrase alone speaks for


def place_at(atlas: Atlas, point: np.ndarray) -> Place:
    """The place at `point` (3,), in the atlas's millimetres."""
    *shares, depth = atlas.maps(*(region.key for region in atlas.regions), "depth").at(point[:, None] + _PROBES)
    for region, inside in zip(atlas.regions, np.array(shares) > 0.5, strict=True):
        if inside[0]:
            return Place(f"{'deep in' if inside.all() else 'in'} {region.term}", region.tissue)
    if depth[0] < SURFACE_MM:
        return Place("at the brain's surface")
    amount = "over" if depth[0] > DEEPEST_MM - 0.5 else "about"
    return Place(f"{amount} {depth[0]:.0f} mm below the brain's surface")
