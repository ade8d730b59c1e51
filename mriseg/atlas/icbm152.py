"""The shipped atlas: MNI ICBM152 2009c at 2 mm. scripts/build_atlas.py and build_guides.py make the files."""

from functools import cache
from pathlib import Path

import numpy as np

from mriseg.resampling import Image

TISSUES = ("CSF", "GM", "WM")
PLACE_STEPS = 12  # a place map holds minus the log of a truth, in this many steps to the unit
BRAIN_CENTRE = np.array([0.0, -22.0, 10.0])
GUIDE_SIGMAS = {"coarse": 5.0, "middle": 3.0, "fine": 1.5}  # millimetres of blur
_DATA = Path(__file__).parent / "data"


@cache
def _stored(name: str) -> np.ndarray:
    with np.load(_DATA / "atlas.npz") as archive:
        return archive[name]


@cache
def guide(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Atlas points (3, n) by which a pose is found, and the maps' detail (n, maps) there."""
    with np.load(_DATA / "guides.npz") as archive:
        rows = archive[name].astype(np.float32)
    return rows[:3], rows[3:].T


@cache
def atlas_maps(*names: str) -> Image:
    """The named maps as channels. `depth` is millimetres below the brain's surface; the others run from 0 to 1."""
    maps = np.empty((len(names), *_stored(names[0]).shape), np.float32)
    for name, out in zip(names, maps, strict=True):
        np.multiply(_stored(name), np.float32(1 / 4 if name == "depth" else 1 / 255), out=out)
    return Image(maps, _stored("affine"))


def prior_maps() -> Image:
    return atlas_maps(*TISSUES, "nuclei", "brainstem")


def place_maps() -> Image:
    return atlas_maps(*(f"place-{tissue}" for tissue in TISSUES), "deep-white")


def preload(whole_head: bool) -> None:
    """Unpack what the steps after the pose will need, on a core that is idle meanwhile."""
    for with_head in {False, whole_head}:
        appearance(with_head)
    prior_maps()
    place_maps()


@cache
def appearance(whole_head: bool) -> Image:
    """Maps of which a scan of any contrast is roughly a weighted sum: the tissues, the brain, and what is round it."""
    maps = atlas_maps.__wrapped__(*TISSUES, "brain", "depth", *(("T1w", "T2w", "head") if whole_head else ()))
    brain, depth = maps.data[3:5]
    np.clip(depth / 3 + 2, 0, 1, out=depth)  # the fluid between cortex and skull, which masks often keep
    maps.data[:3] *= brain
    maps.data[4:] *= 1 - brain
    return maps
