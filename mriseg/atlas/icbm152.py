"""The shipped atlas of adult humans, in the space of MNI ICBM152 2009c. data/LICENSE.md says where it comes from."""

import io
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM, Atlas, Region, Sizes, Structure
from mriseg.atlas.guides import unpacked
from mriseg.atlas.harvard_oxford import PARCELS
from mriseg.resampling import Image

SPACE = "MNI152NLin2009cAsym"
STEPS = {"depth": 4, "parcels": 1}  # stored to the unit of a map; the others have 255
_DATA = Path(__file__).parent / "data"


def _paired(name: str, left: int, right: int) -> tuple[Structure, ...]:
    return Structure(f"Left-{name}", left, "left"), Structure(f"Right-{name}", right, "right")


# Structures have FreeSurfer's names and numbers. The prototype of CSF comes from the lateral ventricles, and the sulci
# hold too little pure fluid to learn from.
REGIONS = (
    Region("sulci", "sulci and cisterns", CSF, (Structure("CSF", 24),), uniform=True),
    Region("lateral-ventricle", "lateral ventricle", CSF, _paired("Lateral-Ventricle", 4, 43), uniform=True),
    Region("temporal-horn", "inferior lateral ventricle", CSF, _paired("Inf-Lat-Vent", 5, 44)),
    Region("third-ventricle", "third ventricle", CSF, (Structure("3rd-Ventricle", 14),), compact=True),
    Region("fourth-ventricle", "fourth ventricle", CSF, (Structure("4th-Ventricle", 15),)),
    Region("choroid-plexus", "choroid plexus", CSF, _paired("choroid-plexus", 31, 63), looks_like=GM),
    Region("cortex", "cerebral cortex", GM, _paired("Cerebral-Cortex", 3, 42)),
    Region("cerebellar-cortex", "cerebellar cortex", GM, _paired("Cerebellum-Cortex", 8, 47)),
    Region("thalamus", "thalamus", GM, _paired("Thalamus", 10, 49), compact=True),
    Region("caudate", "caudate", GM, _paired("Caudate", 11, 50), compact=True),
    Region("putamen", "putamen", GM, _paired("Putamen", 12, 51), compact=True),
    Region("pallidum", "pallidum", GM, _paired("Pallidum", 13, 52), compact=True),
    Region("hippocampus", "hippocampus", GM, _paired("Hippocampus", 17, 53), compact=True),
    Region("amygdala", "amygdala", GM, _paired("Amygdala", 18, 54), compact=True),
    Region("accumbens", "accumbens", GM, _paired("Accumbens-area", 26, 58), compact=True),
    Region("ventral-dc-grey", "grey part of the ventral diencephalon", GM, _paired("VentralDC", 28, 60)),
    Region("cerebral-white", "cerebral white matter", WM, _paired("Cerebral-White-Matter", 2, 41)),
    Region("cerebellar-white", "cerebellar white matter", WM, _paired("Cerebellum-White-Matter", 7, 46)),
    Region("brainstem", "brainstem", WM, (Structure("Brain-Stem", 16),), compact=True),
    Region("ventral-dc", "white part of the ventral diencephalon", WM, _paired("VentralDC", 28, 60)),
)
SIZES = Sizes(
    centre_mm=np.array([0.0, -22.0, 10.0]),
    typical_scale=np.array([0.94, 0.95, 0.89]),  # the template is larger than most heads, and taller
    mask_ml=1880,
    largest_mask_ml=2600,  # beyond any skull's capacity, even in a template's space
    brain_ml=(700, 1900),  # from a small child's to a large head in a template's space
    grey_share=(0.45, 0.72),
    radius_mm=60,
    head_search_mm=(range(-12, 13, 12), range(-24, 25, 12), range(-12, 73, 12)),  # a neck lowers the centre of mass
    brain_search_mm=(range(1), range(-10, 11, 10), range(-24, 25, 12)),
)


@cache
def icbm152() -> Atlas:
    return Atlas(SPACE, _read_map, _read_guide, REGIONS, SIZES, PARCELS)


@cache
def _stored(file: str) -> Mapping[str, np.ndarray]:
    return np.load(io.BytesIO((_DATA / file).read_bytes()))


def _read_map(name: str) -> Image:
    archive = next(archive for archive in map(_stored, ("template.npz", "anatomy.npz")) if name in archive)
    stored = archive[name]
    return Image(stored / np.float32(STEPS[name]) if name in STEPS else stored, archive[f"{name}-affine"])


@cache
def _read_guide(name: str) -> tuple[np.ndarray, np.ndarray]:
    return unpacked(_stored("guides.npz")[name])
