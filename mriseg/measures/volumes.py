"""The volumes that studies of ageing ask for, beyond each tissue's own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM, TISSUES
from mriseg.model.evidence import Evidence
from mriseg.model.labelling import SCORE_STEPS
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.resampling import looked_up, transformed

DEFINITIONS = {
    "brain_ml": "Grey matter plus white matter, with the cerebellum and brainstem.",
    "icv_ml": "Everything inside the skull; n/a unless the first image shows a whole skull and tells fluid from bone.",
    "etiv_ml": "Head size, estimated without the skull from the brain's convex hull, which spans the sulci.",
    "ventricles_ml": "CSF and choroid plexus in the lateral ventricles, without the tips of the temporal horns.",
    "lesion_ml": "White-matter lesions, which WM_ml includes. Compare only scans that have the same contrasts.",
    "lesion_count": "The number of separate white-matter lesions.",
    "atypical_ml": "Voxels above 0.5 in the atypical map: tumour, blood, artefacts, vessels and non-brain in the mask.",
    "GM_left_ml": "Grey matter to the left of the warped atlas's midline.",
    "GM_right_ml": "Grey matter to the right of the warped atlas's midline.",
    "WM_left_ml": "White matter to the left of the warped atlas's midline.",
    "WM_right_ml": "White matter to the right of the warped atlas's midline.",
    "ventricles_left_ml": "CSF in the left lateral ventricle.",
    "ventricles_right_ml": "CSF in the right lateral ventricle.",
}

_VENTRICLES = ("lateral-ventricle", "choroid-plexus")
_LEAST_FLUID = FRACTION_STEPS // 10  # less than this is noise in the tissue round the ventricles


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

    def stand_ins(self, count: int) -> np.ndarray:
        """(n,) for each voxel, the nearest of the first `count`."""
        if count == len(self.positions):
            return np.arange(count)
        from scipy.spatial import KDTree

        tree = KDTree(self.points(slice(count)).T, balanced_tree=False, compact_nodes=False)
        return np.concatenate([np.arange(count), tree.query(self.points(slice(count, None)).T)[1]])


def measure(
    model: Model,
    evidence: Evidence,
    fractions: np.ndarray,
    atypical: np.ndarray,
    voxel_ml: float,
    head: Mapping[str, float | None],
) -> dict[str, float | None]:
    """Each of DEFINITIONS, or None where it cannot be known, from the stored `fractions` (K, n) and `atypical` (n,).

    `head` has the sizes of the head, which no edit changes. Lesions are measured apart, in lesions.py.
    """
    found: dict[str, float | None] = dict.fromkeys(DEFINITIONS)
    found |= {"icv_ml": head["icv_ml"], "etiv_ml": head["etiv_ml"]}
    found |= {"atypical_ml": np.count_nonzero(atypical > SCORE_STEPS // 2) * voxel_ml}
    if all(entry.tissue is None for entry in model.classes):
        return found

    def millilitres(steps: np.ndarray) -> float:
        return int(steps.sum(dtype=np.int64)) * voxel_ml / FRACTION_STEPS

    parts = {
        name: fractions[[entry.tissue == name for entry in model.classes]].sum(axis=0, dtype=np.uint8)
        for name in TISSUES[GM:]
    }
    found["brain_ml"] = sum(map(millilitres, parts.values()))
    if evidence.left is None:
        return found
    ventricles = [index for index, region in enumerate(evidence.regions) if region.key in _VENTRICLES]
    if ventricles:
        in_ventricles, fluid = np.isin(evidence.functions.regions, ventricles), np.zeros_like(atypical)
        for entry, shares, sites in zip(model.classes, fractions, evidence.sites, strict=True):
            if entry.tissue == TISSUES[CSF]:
                fluid += shares * (looked_up(in_ventricles, sites) & (shares > _LEAST_FLUID))
        parts["ventricles"], found["ventricles_ml"] = fluid, millilitres(fluid)
    for name, steps in parts.items():
        found[f"{name}_left_ml"] = millilitres(steps * evidence.left)
        found[f"{name}_right_ml"] = millilitres(steps * ~evidence.left)
    return found
