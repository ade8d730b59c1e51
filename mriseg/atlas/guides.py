"""The points that guide affine registration, and an atlas's detail at each."""

import numpy as np

from mriseg.atlas.atlas import GUIDE_SIGMAS_MM, Atlas
from mriseg.resampling import Image, blur, transformed

SPACINGS_MM = {"coarse": 12, "middle": 9, "fine": 6}
HIGH_PASS_MM = 6.0  # the band-pass filter's wider sigma, less its narrower


def band_pass(image: Image, sigma_mm: float) -> np.ndarray:
    """A difference of Gaussians. It removes the bias field, and the broad outline that a brain shares with a head."""
    return blur(image.data, sigma_mm / image.spacing) - blur(image.data, (sigma_mm + HIGH_PASS_MM) / image.spacing)


def guides_of(atlas: Atlas) -> dict[str, np.ndarray]:
    """Each is three rows of points, and then a row for each map."""
    found = {
        f"{kind}-{level}": _in_and_round_the_brain(atlas, level, kind == "head")
        for kind in ("brain", "head")
        for level in GUIDE_SIGMAS_MM
    }
    # Too deep for the brain's outline to count for much, so that stripped and whole heads compare fairly.
    points, depth = _lattice(atlas, 5)
    detail = _detail_at(atlas, points, GUIDE_SIGMAS_MM["fine"], False)
    found["interior"] = np.vstack([points, detail[:3]])[:, depth > 9]
    points, depth = _lattice(atlas, 6)
    found["scalp"] = points[:, (depth < -9) & (depth > -17)]
    return {name: rows.astype(np.float16) for name, rows in found.items()}


def unpacked(guide: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Its points (3, n) and its detail (n, maps)."""
    rows = guide.astype(np.float32)
    return rows[:3], rows[3:].T


def _lattice(atlas: Atlas, spacing: int) -> tuple[np.ndarray, np.ndarray]:
    """Points (3, n) over the atlas, and their depths below the brain's surface."""
    depth = atlas.maps("depth")
    corners = transformed(depth.affine, np.array([(1, 1, 1), depth.shape]).T - 1)
    box = tuple(slice(int(low), int(high) + 1, spacing) for low, high in np.ceil(corners))
    points = np.mgrid[box].reshape(3, -1).astype(np.float32)
    return points, depth.at(points)[0]


def _detail_at(atlas: Atlas, points: np.ndarray, sigma_mm: float, whole_head: bool) -> np.ndarray:
    maps = atlas.appearance(whole_head).coarsened(3)
    return maps.holding(band_pass(maps, sigma_mm)).at(points)


def _in_and_round_the_brain(atlas: Atlas, level: str, whole_head: bool) -> np.ndarray:
    points, depth = _lattice(atlas, SPACINGS_MM[level])
    vault = points[2] > 0.35 * points[1] - 15  # faces and necks differ too much to guide, and are often cut away
    points = points[:, depth > (np.where(vault, -26, -8) if whole_head else -12)]
    maps = _detail_at(atlas, points, GUIDE_SIGMAS_MM[level], whole_head)
    bias_terms = (points - atlas.sizes.centre_mm[:, None]) / 100 * maps[3]
    return np.vstack([points, maps, bias_terms])
