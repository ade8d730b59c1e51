"""A lesion mask as separate lesions: the size, centre and place of each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mriseg.atlas.atlas import SIDES, Side
from mriseg.measures.structures import Division
from mriseg.measures.volumes import Voxels
from mriseg.model.lesions.surroundings import sphere_steps

Place = Literal["infratentorial", "periventricular", "juxtacortical", "deep"]

_TOUCHING_MM = (1.0, 2.0)  # a voxel of partial volume lies between a lesion and what it touches
_INFRATENTORIAL = ("Cerebellum-White-Matter", "Cerebellum-Cortex", "Brain-Stem")
_VENTRICLES = ("Lateral-Ventricle", "Inf-Lat-Vent", "choroid-plexus")
_CORTEX = ("Cerebral-Cortex",)


@dataclass(frozen=True, kw_only=True)
class Lesion:
    """The centre is that of the lesion's voxel nearest to its middle, so it always lies in the lesion."""

    volume_ml: float
    centre_mm: tuple[float, float, float]
    centre_voxel: tuple[int, int, int]
    side: Side
    place: Place


def separate_lesions(voxels: Voxels, chosen: np.ndarray, division: Division, left: np.ndarray) -> list[Lesion]:
    """Largest first. `chosen` (m,) are the lesions' among the brain's `voxels`. Those that share a corner are one."""
    if not len(chosen):
        return []
    import cc3d

    indices = np.array(np.unravel_index(voxels.positions[chosen], voxels.shape, order="F"))
    in_box = tuple(indices - indices.min(axis=1, keepdims=True))
    box = np.zeros(np.ptp(indices, axis=1) + 1, bool)
    box[in_box] = True
    numbers = cc3d.connected_components(box, connectivity=26)[in_box].astype(np.intp) - 1
    sizes = np.bincount(numbers)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(numbers, values) / sizes

    def is_one_of(endings: tuple[str, ...]) -> np.ndarray:
        return np.array([False, *(structure.name.endswith(endings) for structure in division.catalogue.structures)])

    round_about = _structures_round(voxels, indices, division)
    places = np.select(
        [
            mean(is_one_of(_INFRATENTORIAL)[division.numbers[chosen]]) > 0.5,
            mean(is_one_of(_VENTRICLES)[round_about].any(axis=0)) > 0,
            mean(is_one_of(_CORTEX)[round_about].any(axis=0)) > 0,
        ],
        ["infratentorial", "periventricular", "juxtacortical"],
        "deep",
    ).tolist()
    points, is_left = voxels.points(chosen), mean(left[chosen]) > 0.5
    offsets = points - np.array([mean(line) for line in points])[:, numbers]
    centres = np.lexsort((np.square(offsets).sum(axis=0), numbers))[np.cumsum(sizes) - sizes]
    voxel_ml = abs(float(np.linalg.det(voxels.affine[:3, :3]))) / 1000
    return [
        Lesion(
            volume_ml=float(f"{sizes[number] * voxel_ml:.6g}"),
            centre_mm=tuple(points[:, centres[number]].astype(float).round(1).tolist()),
            centre_voxel=tuple(indices[:, centres[number]].tolist()),
            side=SIDES[not is_left[number]],
            place=places[number],
        )
        for number in np.argsort(-sizes, kind="stable")
    ]


def _structures_round(voxels: Voxels, indices: np.ndarray, division: Division) -> np.ndarray:
    """(directions, m) the numbers of the structures that the voxels at `indices` (3, m) touch."""
    volume = np.zeros(np.prod(voxels.shape), division.numbers.dtype)
    volume[voxels.positions] = division.numbers
    steps = sphere_steps(np.linalg.norm(voxels.affine[:3, :3], axis=0), _TOUCHING_MM)
    moved = (np.ravel_multi_index(tuple(indices + step[:, None]), voxels.shape, "clip", "F") for step in steps)
    return np.array([volume.take(positions) for positions in moved])
