"""The evidence that the labels were made from, as gzipped NumPy arrays, so that any label can be explained later."""

import io
from dataclasses import fields
from pathlib import Path

import numpy as np
from isal import igzip

from mriseg.io.images.volume import read_volume
from mriseg.io.refusal import Unusable, naming, require_content
from mriseg.io.results.formats import VERSION_KEY, Stored, stamped, upgraded
from mriseg.io.results.model_file import read_model
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import Image

_REMEDY = "segment the scan again"
_WARP_VOXEL_MM = 3
_WARP_STEPS = 8  # to the millimetre; rounded shifts pack well
_WARP_KEYS = ("pose", "shift", "shift_affine")


def storable_warp(warp: Warp, brain: Image) -> Warp:
    """The warp as the file keeps it: rounded, and over the brain's box alone, so that it holds no shape of a face."""
    lattice = brain.lattice(_WARP_VOXEL_MM)
    return Warp(warp.affine, lattice.holding(np.rint(warp.shift.on_grid_of(lattice) * _WARP_STEPS) / _WARP_STEPS))


def evidence_bytes(evidence: Evidence, positions: np.ndarray, warp: Warp | None = None) -> bytes:
    """`positions` (n,) are the voxels' flat indices in the labels' Fortran order."""
    arrays = {field.name: part for field in fields(evidence) if (part := getattr(evidence, field.name)) is not None}
    if warp:
        arrays |= zip(_WARP_KEYS, (warp.affine, warp.shift.data.astype(np.float16), warp.shift.affine), strict=True)
    archive = io.BytesIO()
    steps = np.diff(positions, prepend=np.int32(0))  # nearly all alike, so they pack well
    np.savez(archive, **stamped(Stored.EVIDENCE, {"steps": steps, **arrays}))
    return igzip.compress(archive.getbuffer(), 1, mtime=0)


def read_evidence(path: Path) -> tuple[Evidence, np.ndarray, Warp | None]:
    """The evidence, its voxels' positions and any warp, once they are known to fit the model and grid beside them."""
    stem = path.name.rpartition("_")[0]
    model = read_model(path.with_name(f"{stem}_model.json"))
    n_voxels = read_volume(path.with_name(f"{stem}_atypical.nii.gz")).data.size
    with naming(path.name):
        require_content(path)
        try:
            with np.load(io.BytesIO(igzip.decompress(path.read_bytes()))) as archive:
                stored = {
                    name: array.item() if name == VERSION_KEY else np.asarray(array) for name, array in archive.items()
                }
            arrays = upgraded(Stored.EVIDENCE, stored)
            steps = arrays.pop("steps")
        except (MemoryError, PermissionError, Unusable):
            raise
        except Exception:  # gzip, zip and NumPy's header parser raise a dozen unrelated kinds between them
            raise Unusable("is damaged", _REMEDY) from None
        warp = _warp(*(arrays.pop(key) for key in _WARP_KEYS)) if arrays.keys() >= set(_WARP_KEYS) else None
        if not (_fits_grid(steps, n_voxels) and _fits_model(arrays, model, len(steps))):
            raise Unusable("does not match the model and the images beside it", _REMEDY)
    return Evidence(**arrays), np.cumsum(steps, dtype=np.int32), warp


def _warp(registration: np.ndarray, shift: np.ndarray, affine: np.ndarray) -> Warp:
    numbers = all(
        part.dtype.kind == "f" and part.size and np.isfinite(part).all() for part in (registration, shift, affine)
    )
    shaped = registration.shape == affine.shape == (4, 4) and shift.ndim == 4 and len(shift) == 3
    if not (numbers and shaped and np.linalg.det(np.array([registration, affine], float)).all()):
        raise Unusable("is damaged", _REMEDY)
    return Warp(registration, Image(shift.astype(np.float32), affine))


def _fits_grid(steps: np.ndarray, n_voxels: int) -> bool:
    if steps.dtype != np.int32 or steps.ndim != 1 or not steps.size:
        return False
    positions = np.cumsum(steps, dtype=np.int64)
    return bool(positions.min() >= 0 and positions.max() < n_voxels and np.diff(np.sort(positions)).all())


def _fits_model(arrays: dict[str, np.ndarray], model: Model, count: int) -> bool:
    each_class = (np.uint8, (len(model.classes), count))
    wanted = {"intensities": (np.int16, (len(model.contrasts), count)), "neighbours": each_class}
    if model.has_priors:
        wanted |= {"place": each_class, "exceptions": (np.uint8, (2, count))}
    return {name: (array.dtype, array.shape) for name, array in arrays.items()} == wanted
