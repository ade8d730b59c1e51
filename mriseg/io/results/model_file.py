"""The model as JSON: the prototypes and predicates, enough to apply and plot them, and no voxel."""

import base64
import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from mriseg.atlas.atlas import TISSUES
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.regional_som import RegionalMaps
from mriseg.cluster.fuzzy.som import Codebook
from mriseg.errors import InputError, OutputError
from mriseg.io.names import one_line
from mriseg.io.refusal import Unusable, naming
from mriseg.io.results.finding import read_json
from mriseg.io.results.formats import Stored, read_stored, stamped, upgraded
from mriseg.io.whole_file import check_file_destination
from mriseg.model.model import INTENSITY_STEPS, LARGEST_LABEL, MOST_CLASSES, Mode, Model, TissueClass
from mriseg.resampling import Image

_REMEDY = "give a model file that mriseg wrote"
_UNIT_TYPE = np.dtype("<i2")  # of the regional maps' units, which are too many to write as numbers


def model_bytes(model: Model) -> bytes:
    content = {
        "contrasts": model.contrasts,
        "classes": [{"name": entry.name, "tissue": entry.tissue, "label": entry.label} for entry in model.classes],
        "atlas": model.atlas,
        "memberships": asdict(model.memberships),
        "contrast_weights": model.contrast_weights,
        "regional_maps": {key: _maps_json(maps) for key, maps in model.regional_maps.items()},
        "source_levels": model.source_levels,
        "painted_lesion": model.painted_lesion,
        "codebooks": [asdict(codebook) for codebook in model.codebooks],
    }
    return (json.dumps(stamped(Stored.MODEL, content), default=np.ndarray.tolist, allow_nan=False) + "\n").encode()


def read_model(path: str | os.PathLike[str]) -> Model:
    content = read_stored(path, Stored.MODEL)
    with naming(Path(path).name):
        try:
            return model_from(content)
        except KeyError as error:
            raise Unusable(f"the model has no {error}", _REMEDY) from None
        except (TypeError, ValueError, OverflowError) as error:
            raise Unusable(f"the model is malformed ({error})", _REMEDY) from None


def model_from(content: dict[str, Any]) -> Model:
    contrasts = _names(content["contrasts"])
    classes = tuple(TissueClass(entry["name"], entry["tissue"], entry.get("label")) for entry in content["classes"])
    classes = tuple(entry.with_anatomy() for entry in classes) if content["atlas"] else classes
    _names([entry.name for entry in classes])
    if not 2 <= len(classes) <= MOST_CLASSES or any(entry.tissue not in (*TISSUES, None) for entry in classes):
        raise ValueError(f"it needs 2 to {MOST_CLASSES} classes, each of a known tissue or none")
    shape, stored = (len(classes), len(contrasts)), content["memberships"]
    centres = _array(stored, "centres", (len(stored["centres"]), *shape), -1e3)
    widths = _array(stored, "widths", centres.shape, 1e-4)
    shoulders = np.sign(_array(stored, "shoulders", shape, -1)).astype(np.int8)
    codebooks = tuple(_codebook(book, len(contrasts)) for book in content["codebooks"])
    memberships, contrast_weights = (
        Memberships(centres, widths, shoulders),
        np.minimum(_array(content, "contrast_weights", shape[1:], 1e-4), 1),
    )
    if not isinstance(content["atlas"], str | None) or not isinstance(content["regional_maps"], dict):
        raise ValueError("its atlas must be a name, and its regional maps a table")
    maps = {key: _maps(stored, len(contrasts)) for key, stored in content["regional_maps"].items()}
    levels = _array(content, "source_levels", (len(TISSUES), shape[1]), -1e3) if content.get("source_levels") else None
    lesion = _array(content, "painted_lesion", shape[1:], -1e3) if content.get("painted_lesion") else None
    model = Model(contrasts, classes, memberships, contrast_weights, codebooks, content["atlas"], maps, levels, lesion)
    if len({label for label in model.labels if type(label) is int and 0 < label <= LARGEST_LABEL}) < len(classes):
        raise ValueError(f"its labels must be distinct, from 1 to {LARGEST_LABEL}")
    if model.mode is Mode.TISSUES and not all(
        entry.label and (entry.tissue or not model.atlas) for entry in classes[3:]
    ):
        raise ValueError("a class beyond the three tissues needs a label, and a tissue for its prior")
    return model


def _maps_json(maps: RegionalMaps) -> dict[str, Any]:
    steps = np.rint(maps.units.data * INTENSITY_STEPS).clip(-(2**15), 2**15 - 1).astype(_UNIT_TYPE)
    units = base64.b64encode(steps.tobytes()).decode()
    return {"affine": maps.units.affine, "shape": maps.units.shape, "widths": maps.widths, "units": units}


def _maps(stored: dict[str, Any], n_contrasts: int) -> RegionalMaps:
    widths, affine = (
        _array(stored, "widths", (len(stored["widths"]), n_contrasts), 1e-4),
        _array(stored, "affine", (4, 4), -1e6),
    )
    x, y, z = stored["shape"]
    steps = np.frombuffer(base64.b64decode(stored["units"], validate=True), _UNIT_TYPE).reshape(*widths.shape, x, y, z)
    if not (steps.size and np.linalg.det(affine)):
        raise ValueError("a regional map has no lattice")
    return RegionalMaps(Image(steps / np.float32(INTENSITY_STEPS), affine), widths)


def _codebook(stored: dict[str, Any], n_contrasts: int) -> Codebook:
    shape = (len(stored["weights"]), n_contrasts)
    return Codebook(
        _array(stored, "vectors", shape, -1e3),
        _array(stored, "weights", shape[:1], 0),
        _array(stored, "variances", shape, 0),
        _array(stored, "counts", shape, 0),
    )


def _names(names: Any) -> tuple[str, ...]:
    if not (isinstance(names, list) and names and all(map(is_plain_name, names)) and len(set(names)) == len(names)):
        raise ValueError("names must be distinct, and made of letters and digits")
    return tuple(names)


def is_plain_name(name: object) -> bool:
    """Whether the name of a class or a contrast is safe in a file name, as BIDS wants it."""
    return isinstance(name, str) and name.isascii() and name.isalnum() and len(name) <= 32


def _array(stored: dict[str, Any], key: str, shape: tuple[int, ...], least: float) -> np.ndarray:
    values = np.array(stored[key], float)
    if values.shape != shape or not values.size or not ((values >= least) & (values < 1e12)).all():
        raise ValueError(f"its {key} have the wrong shape or range")
    return values


def check_model_destination(path: Path, *, overwrite: bool) -> None:
    """Even `overwrite` replaces only a model, so that a slip of the hand cannot cost a scan or a manifest."""
    check_file_destination(path, overwrite=overwrite)
    if path.exists() and path.stat().st_size:
        try:
            read_json(path, "model")["memberships"]
        except (InputError, KeyError):
            raise OutputError(one_line(f"{path}: is not a model, so is not replaced; choose another name.")) from None


def pool_bytes(model: Model, members: Sequence[Model], choose_count: bool) -> bytes:
    predicates, *scans = (json.loads(model_bytes(each)) for each in (model, *members))
    return (json.dumps(predicates | {"choose_count": choose_count, "scans": scans}) + "\n").encode()


def read_pool(path: str | os.PathLike[str]) -> tuple[Model, tuple[Model, ...], bool]:
    """What `pool_bytes` was given. One scan's own model file has no members."""
    model, content = read_model(path), read_stored(path, Stored.MODEL)
    with naming(Path(path).name):
        try:
            members = tuple(model_from(upgraded(Stored.MODEL, scan)) for scan in content.get("scans", []))
            if any(len(member.codebooks) != 1 for member in members):
                raise ValueError("each needs one codebook")
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise Unusable(f"the model's scans are malformed ({error})", "run `mriseg fit` again") from None
    return model, members, bool(content.get("choose_count"))
