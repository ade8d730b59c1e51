"""Rebuild mriseg/atlas/data/guides.npz from the atlas: the points of affine registration. Run it after build_atlas.py.

They are the same for every scan, and working them out would take a tenth of a run.
"""

from pathlib import Path

import numpy as np

from mriseg.atlas.atlas import GUIDE_SIGMAS_MM
from mriseg.atlas.icbm152 import icbm152
from mriseg.preprocess.registration.linear import band_pass

GUIDES = Path(__file__).parents[1] / "mriseg/atlas/data/guides.npz"
SPACINGS_MM = {"coarse": 12, "middle": 9, "fine": 6}


def lattice(spacing: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (3, n) over the atlas, and their depths below the brain's surface."""
    points = np.mgrid[-96:97:spacing, -132:97:spacing, -78:115:spacing].reshape(3, -1).astype(np.float32)
    return points, icbm152().maps("depth").at(points)[0]


def detail_at(points: np.ndarray, sigma: float, whole_head: bool) -> np.ndarray:
    maps = icbm152().appearance(whole_head).coarsened(3)
    return maps.holding(band_pass(maps, sigma)).at(points)


def in_and_round_the_brain(level: str, whole_head: bool) -> np.ndarray:
    points, depth = lattice(SPACINGS_MM[level])
    vault = points[2] > 0.35 * points[1] - 15  # faces and necks differ too much to guide, and are often cut away
    points = points[:, depth > (np.where(vault, -26, -8) if whole_head else -12)]
    maps = detail_at(points, GUIDE_SIGMAS_MM[level], whole_head)
    bias_terms = (points - icbm152().sizes.centre_mm[:, None]) / 100 * maps[3]
    return np.vstack([points, maps, bias_terms])


def guides() -> dict[str, np.ndarray]:
    """Each is three rows of points, and then a row for each map."""
    found = {
        f"{kind}-{level}": in_and_round_the_brain(level, kind == "head")
        for kind in ("brain", "head")
        for level in GUIDE_SIGMAS_MM
    }
    # Too deep for the brain's outline to count for much, so that stripped and whole heads compare fairly.
    points, depth = lattice(5)
    found["interior"] = np.vstack([points, detail_at(points, GUIDE_SIGMAS_MM["fine"], False)[:3]])[:, depth > 9]
    points, depth = lattice(6)
    found["scalp"] = points[:, (depth < -9) & (depth > -17)]
    return {name: rows.astype(np.float16) for name, rows in found.items()}


if __name__ == "__main__":
    np.savez(GUIDES, **guides())
