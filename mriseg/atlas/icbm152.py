"""The shipped atlas of adult humans: MNI ICBM152 2009c. scripts/build_atlas.py and build_guides.py make its files."""

from functools import cache
from pathlib import Path

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM, Atlas, Region, Sizes
from mriseg.resampling import Image

_DATA = Path(__file__).parent / "data"
_DEPTH_STEPS = 4  # to the millimetre

_REGIONS = (
    Region("thalamus", "the thalamus", GM),
    Region("lentiform", "the lentiform nucleus", GM),
    Region("brainstem", "the brainstem", WM),
    Region("ventricles", "a lateral ventricle", CSF),
    Region("deep-white", "the core of a hemisphere", WM),
)
_SIZES = Sizes(
    centre_mm=np.array([0.0, -22.0, 10.0]),
    typical_scale=np.array([0.94, 0.95, 0.89]),  # the template is larger than most heads, and taller
    mask_ml=1880,
    largest_mask_ml=2600,  # beyond any skull's capacity, even in a template's space
    brain_ml=(700, 1900),  # from a small child's to a large head in a template's space
    grey_share=(0.45, 0.72),
    ventricle_box_mm=np.array([[-55, -85, -33], [55, 55, 57]]),
    radius_mm=60,
    head_search_mm=(range(-12, 13, 12), range(-24, 25, 12), range(-12, 73, 12)),  # a neck lowers the centre of mass
    brain_search_mm=(range(1), range(-10, 11, 10), range(-24, 25, 12)),
)


@cache
def icbm152() -> Atlas:
    return Atlas("MNI152NLin2009cAsym", _read_map, _read_guide, _REGIONS, _SIZES)


@cache
def _stored(name: str) -> np.ndarray:
    with np.load(_DATA / "atlas.npz") as archive:
        return archive[name]


def _read_map(name: str) -> Image:
    return Image(_stored(name) * np.float32(1 / (_DEPTH_STEPS if name == "depth" else 255)), _stored("affine"))


@cache
def _read_guide(name: str) -> tuple[np.ndarray, np.ndarray]:
    with np.load(_DATA / "guides.npz") as archive:
        rows = archive[name].astype(np.float32)
    return rows[:3], rows[3:].T
