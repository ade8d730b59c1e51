"""The volumes that studies of ageing ask for, beyond each tissue's own."""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM, TISSUES, WM, Atlas
from mriseg.model.labelling import SCORE_STEPS
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import transformed

DEFINITIONS = {
    "brain_ml": "Grey matter plus white matter, with the cerebellum and brainstem.",
    "icv_ml": "Everything inside the skull; n/a unless the first image shows a whole skull and tells fluid from bone.",
    "ventricles_ml": "CSF in the lateral ventricles, without the tips of the temporal horns.",
    "atypical_ml": "Voxels above 0.5 in the atypical map: lesions, tumour, vessels and non-brain in the mask.",
    "GM_left_ml": "Grey matter to the left of the warped atlas's midline.",
    "GM_right_ml": "Grey matter to the right of the warped atlas's midline.",
    "WM_left_ml": "White matter to the left of the warped atlas's midline.",
    "WM_right_ml": "White matter to the right of the warped atlas's midline.",
    "ventricles_left_ml": "CSF in the left lateral ventricle.",
    "ventricles_right_ml": "CSF in the right lateral ventricle.",
}

_SIDE_SAMPLE = 250_000  # voxels enough to share a tissue between the sides to a part in a thousand


@dataclass(frozen=True)
class Voxels:
    """Some voxels of a grid, by their flat Fortran indices."""

    positions: np.ndarray
    shape: tuple[int, ...]
    affine: np.ndarray

    def points(self, chosen: slice | np.ndarray) -> np.ndarray:
        """(3, n) millimetres."""
        rest, first = np.divmod(self.positions[chosen], np.int32(self.shape[0]))
        third, second = np.divmod(rest, np.int32(self.shape[1]))
        return transformed(self.affine, np.array([first, second, third], np.float32))


def measure(
    model: Model,
    fractions: np.ndarray,
    atypical: np.ndarray,
    voxels: Voxels,
    atlas: Atlas | None,
    warp: Warp | None,
    icv_ml: float | None,
) -> dict[str, float | None]:
    """Each of DEFINITIONS, or None where it cannot be known, from the stored `fractions` (K, n) and `atypical` (n,)."""
    voxel_ml = abs(float(np.linalg.det(voxels.affine))) / 1000
    step_ml = voxel_ml / FRACTION_STEPS
    found: dict[str, float | None] = dict.fromkeys(DEFINITIONS)
    found |= {"icv_ml": icv_ml, "atypical_ml": np.count_nonzero(atypical > SCORE_STEPS // 2) * voxel_ml}
    if all(entry.tissue is None for entry in model.classes):
        return found
    tissues = [
        fractions[[entry.tissue == name for entry in model.classes]].sum(axis=0, dtype=np.uint8) for name in TISSUES
    ]
    totals = [int(row.sum(dtype=np.int64)) * step_ml for row in tissues]
    found["brain_ml"] = totals[GM] + totals[WM]
    if not (atlas and warp):
        return found

    some = slice(None, None, max(len(atypical) // _SIDE_SAMPLE, 1) | 1)
    on_left = warp.to_atlas(voxels.points(some))[0] < 0
    for tissue in (GM, WM):
        left = totals[tissue] * float(tissues[tissue][some][on_left].sum() / max(tissues[tissue][some].sum(), 1))
        found |= {f"{TISSUES[tissue]}_left_ml": left, f"{TISSUES[tissue]}_right_ml": totals[tissue] - left}
    left, right = (steps * step_ml for steps in _ventricles(tissues[CSF], voxels, atlas, warp))
    return found | {"ventricles_ml": left + right, "ventricles_left_ml": left, "ventricles_right_ml": right}


def _ventricles(fluid: np.ndarray, voxels: Voxels, atlas: Atlas, warp: Warp) -> tuple[float, float]:
    """The fluid on each side that is nearer to the atlas's lateral ventricles than to any of its other fluid."""
    wet = np.flatnonzero(fluid > FRACTION_STEPS // 10)  # less than this is noise in the tissue round them
    points = voxels.points(wet)
    posed, (low, high) = transformed(np.linalg.inv(warp.affine), points), atlas.sizes.ventricle_box_mm[:, :, None]
    near = ((low < posed) & (posed < high)).all(axis=0)
    places = warp.to_atlas(points[:, near])
    amounts = fluid[wet[near]] * (atlas.maps("ventricle-zone").at(places)[0] > 0.5)
    return float(amounts[places[0] < 0].sum()), float(amounts[places[0] >= 0].sum())
