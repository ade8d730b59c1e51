"""The evidence that the labels were made from, as gzipped NumPy arrays, so that any label can be explained later."""

import io
import json
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import IO, cast
from zipfile import ZipFile

import numpy as np
from isal import igzip

from mriseg.atlas.atlas import Parcel, Region
from mriseg.io.gzipping import GzipSink
from mriseg.io.refusal import Unusable, naming, require_content
from mriseg.io.results.formats import VERSION_KEY, Stored, stamped, upgraded
from mriseg.io.results.packing import (
    as_differences,
    from_differences,
    full_length,
    shortest,
    with_total_second,
    without_total,
)
from mriseg.io.results.typed_json import from_json, to_json
from mriseg.model.evidence import PER_VOXEL, Evidence, Rates
from mriseg.model.lesions.predicate import Finding, LesionLook
from mriseg.model.local_functions import NO_REGION, LocalFunctions, locate
from mriseg.model.model import Model
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import Image

_REMEDY = "segment the scan again"
_WARP_VOXEL_MM = 3
_WARP_STEPS = 8  # to the millimetre; rounded shifts pack well
_WARP_KEYS = ("affine", "shift", "shift_affine")
_SMOOTH, _DIFFERENCES, _STEP = ("intensities", "sites", "priors"), "differences_of_", "step_of_"
_NEIGHBOURS = "neighbours_with_total"
_FUNCTION_KEYS = tuple(field.name for field in fields(LocalFunctions))


@dataclass(frozen=True)
class _Constants:
    """The part of the evidence that is no array. It is stored as JSON."""

    rates: Rates
    regions: tuple[Region, ...] = ()
    parcel_names: tuple[Parcel, ...] = ()
    lesion_look: LesionLook | None = None


def storable_warp(warp: Warp, brain: Image) -> Warp:
    """The warp as the file keeps it: rounded, and over the brain's box alone, so that it holds no shape of a face."""
    lattice = brain.lattice(_WARP_VOXEL_MM)
    return Warp(warp.affine, lattice.holding(np.rint(warp.shift.on_grid_of(lattice) * _WARP_STEPS) / _WARP_STEPS))


def evidence_bytes(evidence: Evidence, positions: np.ndarray, warp: Warp | None = None) -> bytes:
    """`positions` (n,) are the voxels' flat indices in the labels' Fortran order."""
    arrays = {name: part for name in PER_VOXEL if (part := getattr(evidence, name)) is not None}
    arrays |= {name: shortest(getattr(evidence.functions, name)) for name in _FUNCTION_KEYS}
    # Counted from each class's first, the sites take half the room.
    arrays["first_sites"] = first = evidence.sites.min(axis=1, keepdims=True)
    packed = np.empty(evidence.sites.shape, np.min_scalar_type((evidence.sites.max(axis=1) - first[:, 0]).max()))
    arrays["sites"] = np.subtract(evidence.sites, first, out=packed, casting="unsafe")
    constants = _Constants(evidence.rates, evidence.regions, evidence.parcel_names, evidence.lesion_look)
    arrays["constants"] = np.array(json.dumps(to_json(constants)).encode())
    if warp:
        arrays |= zip(_WARP_KEYS, (warp.affine, warp.shift.data.astype(np.float16), warp.shift.affine), strict=True)
    arrays["steps"] = np.diff(positions, prepend=np.int32(0))  # nearly all alike, so they pack well
    # As np.savez, but without a second copy of everything in memory.
    with ZipFile(cast(IO[bytes], sink := GzipSink()), "w") as archive:
        for whole in stamped(Stored.EVIDENCE, arrays).items():
            for name, array in _packed(*whole):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, np.asarray(array))
    return sink.packed()


def _packed(name: str, array: np.ndarray) -> Iterable[tuple[str, np.ndarray]]:
    if name in _SMOOTH:
        return zip((_DIFFERENCES + name, _STEP + name), as_differences(array), strict=True)
    return [(_NEIGHBOURS, with_total_second(array)) if name == "neighbours" else (name, array)]


def read_evidence(path: Path, model: Model, n_voxels: int) -> tuple[Evidence, np.ndarray, Warp | None]:
    """The evidence, its voxels' positions and any warp, once they are known to fit the model and the grid's size."""
    with naming(path.name):
        require_content(path)
        try:
            with np.load(io.BytesIO(igzip.decompress(path.read_bytes()))) as archive:
                stored = {name: array.item() if name == VERSION_KEY else array for name, array in archive.items()}
            arrays = upgraded(Stored.EVIDENCE, stored)
            for name in _SMOOTH:
                if (differences := arrays.pop(_DIFFERENCES + name, None)) is not None:
                    arrays[name] = from_differences(differences, arrays.pop(_STEP + name))
            if _NEIGHBOURS in arrays:
                arrays["neighbours"] = without_total(arrays.pop(_NEIGHBOURS))
            steps, constants = arrays.pop("steps"), from_json(_Constants, json.loads(arrays.pop("constants").item()))
            if "sites" in arrays:
                functions = LocalFunctions(*(full_length(arrays.pop(name)) for name in _FUNCTION_KEYS))
                arrays["sites"] = np.add(arrays["sites"], arrays.pop("first_sites"), dtype=np.int32)
            else:  # every class has one function throughout
                functions, arrays["sites"] = locate(model, None, arrays["intensities"])
        except (MemoryError, PermissionError, Unusable):
            raise
        except Exception:  # gzip, zip and NumPy's header parser raise a dozen unrelated kinds between them
            raise Unusable("is damaged", _REMEDY) from None
        warp = _warp(*(arrays.pop(key) for key in _WARP_KEYS)) if arrays.keys() >= set(_WARP_KEYS) else None
        fits = _fits_grid(steps, n_voxels) and _fits_model(arrays, model, len(steps))
        fits = fits and np.max(arrays.get("parcels", 0)) <= len(constants.parcel_names)
        fits = fits and _lesions_are_sound(arrays.get("lesions"), constants.lesion_look, len(model.contrasts))
        if not (fits and _are_sound(functions, arrays["sites"], len(model.contrasts), len(constants.regions))):
            raise Unusable("does not match the model and the images beside it", _REMEDY)
    evidence = Evidence(functions=functions, **arrays)
    return replace(evidence, **vars(constants)), np.cumsum(steps, dtype=np.int32), warp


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
    each_class = (len(model.classes), count)
    wanted: dict[str, tuple[type, tuple[int, ...]]] = {
        "intensities": (np.int16, (len(model.contrasts), count)),
        "sites": (np.int32, each_class),
        "neighbours": (np.uint8, each_class),
    }
    if model.has_priors:
        wanted |= {"priors": (np.uint8, each_class), "alternatives": (np.uint8, (len(model.alternatives), count))}
    optional = {"left": bool, "parcels": np.uint8, "lesions": np.uint8}
    wanted |= {name: (kind, (count,)) for name, kind in optional.items() if name in arrays}
    return {name: (array.dtype, array.shape) for name, array in arrays.items()} == wanted


def _lesions_are_sound(findings: np.ndarray | None, look: LesionLook | None, n_contrasts: int) -> bool:
    if findings is None or look is None:
        return findings is look
    shaped = 0 <= look.contrast < len(look.directions) == n_contrasts and len(look.centres) > 0
    return shaped and look.centre != look.edge and findings.max() <= max(Finding)


def _are_sound(functions: LocalFunctions, sites: np.ndarray, n_contrasts: int, n_regions: int) -> bool:
    *tables, regions = (getattr(functions, name) for name in _FUNCTION_KEYS)
    if regions.dtype != np.int16 or regions.ndim != 1 or not 0 <= sites.min() <= sites.max() < len(regions):
        return False
    shaped = all((table.dtype, table.shape) == (np.float32, (n_contrasts, len(regions))) for table in tables)
    in_range = NO_REGION <= regions.min() <= regions.max() < n_regions
    return bool(shaped and in_range and np.isfinite(tables).all() and (np.array(tables[2:]) > 0).all())
