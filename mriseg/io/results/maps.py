"""A result's images: what each is called, and how it is stored. api/outputs.py writes them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np

from mriseg.errors import InputError
from mriseg.io import Grid, nifti_bytes, read_volume
from mriseg.io.results.edited_labels import in_order_of, read_edited, read_named_labels
from mriseg.io.results.summary import Summary
from mriseg.measures.structures import Division
from mriseg.model.ambiguity import ambiguous_sets
from mriseg.model.labelling import SCORE_STEPS, Classification
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.model.prototype_methods import EVIDENTIAL_METHOD
from mriseg.parallel import CHUNK
from mriseg.preprocess.features import Prepared
from mriseg.preprocess.scan import file_positions
from mriseg.resampling import Image, looked_up

LABELS, MASK, UNCERTAINTY, ATYPICAL = "dseg", "desc-brain_mask", "uncertainty", "atypical"
STRUCTURES, CORTEX, INTRACRANIAL = "desc-structures_dseg", "desc-cortex_dseg", "desc-intracranial_mask"
LESIONS = "label-lesion_mask"
THICKNESS = "thickness"
_IMAGE_STEPS = 512  # at least, to the tissue's level in a corrected image; rounding errs by a thousandth of it at most


def fraction_key(name: str) -> str:
    return f"label-{name}_probseg"


def mass_key(name: str) -> str:
    return f"desc-{name}_mass"


def corrected_key(contrast: str) -> str:
    return f"desc-preproc_{contrast}"


@dataclass(frozen=True)
class Map:
    """An image that is built only when it is asked for. Its values are the `stored` ones times `slope`."""

    stored: Callable[[], np.ndarray]
    slope: float | None = None

    def values(self) -> np.ndarray:
        return self.stored() if self.slope is None else self.stored() * np.float32(self.slope)

    def image(self, grid: Grid) -> nib.Nifti1Image:
        return grid.image(self.values())

    def encoded(self, grid: Grid, key: str) -> bytes:
        stored = self.stored()
        labels = key in (LABELS, STRUCTURES, CORTEX) and stored.dtype.kind != "f"  # the largest labels need floats
        return nifti_bytes(grid, stored, slope=self.slope, labels=labels)


def spread_out(values: np.ndarray, positions: np.ndarray, grid: Grid) -> np.ndarray:
    """A volume of zeros with `values` at the flat Fortran indices `positions`."""
    volume = np.zeros(np.prod(grid.shape), values.dtype)
    for start in range(0, len(positions), CHUNK):  # NumPy is twice as quick with indices of its own type
        volume[positions[start : start + CHUNK].astype(np.intp)] = values[start : start + CHUNK]
    return volume.reshape(grid.shape, order="F")


def fresh_maps(
    prepared: Prepared,
    grid: Grid,
    positions: np.ndarray,
    model: Model,
    classification: Classification,
    masses: dict[str, np.ndarray],
) -> dict[str, Map]:
    """`positions` are the brain's voxels in `grid`, as flat Fortran indices."""
    voxels = {LABELS: model.labels_for(classification.classes), MASK: np.ones_like(classification.classes)}
    voxels |= {UNCERTAINTY: classification.uncertainty, ATYPICAL: classification.atypical}
    voxels |= dict(zip(map(fraction_key, model.names), classification.fractions, strict=True))
    voxels |= {mass_key(name): values for name, values in masses.items()}
    slopes = _slopes(model, bool(masses))
    maps = {key: Map(partial(spread_out, values, positions, grid), slopes[key]) for key, values in voxels.items()}
    if inside := prepared.brain.intracranial:
        maps[INTRACRANIAL] = Map(partial(_on_grid, inside, grid))
    shown = (
        positions
        if prepared.shown is prepared.brain.mask
        else file_positions(prepared.brain.scan.at_true_size(prepared.shown), grid.shape, grid.affine)
    )
    for contrast, values, unit in zip(model.contrasts, prepared.images, prepared.units, strict=True):
        stored = values if (step := image_step(values, unit)) is None else np.rint(values / step).astype(np.int16)
        maps[corrected_key(contrast)] = Map(partial(spread_out, stored, shown, grid), step)
    return maps


def image_step(values: np.ndarray, unit: float) -> float | None:
    """The power of two in which a corrected image is stored as int16. None if it has too wide a range for that."""
    step = float(2 ** np.floor(np.log2(unit / _IMAGE_STEPS)))
    return step if max(values.max(), -values.min()) < step * np.iinfo(np.int16).max else None


def _on_grid(mask: Image, grid: Grid) -> np.ndarray:
    positions = file_positions(mask, grid.shape, grid.affine)
    return spread_out(np.ones(len(positions), np.uint8), positions, grid)


def structure_maps(division: Division | None, positions: np.ndarray, grid: Grid) -> dict[str, Map]:
    if division is None:
        return {}
    maps = {
        STRUCTURES: Map(lambda: spread_out(looked_up(division.catalogue.labels, division.numbers), positions, grid))
    }
    return maps | (
        {CORTEX: Map(partial(spread_out, division.parcels, positions, grid))} if division.parcel_voxels else {}
    )


def lesion_maps(is_lesion: np.ndarray | None, positions: np.ndarray, grid: Grid) -> dict[str, Map]:
    return {} if is_lesion is None else {LESIONS: Map(partial(spread_out, is_lesion.view(np.uint8), positions, grid))}


def saved_maps(folder: Path, stem: str, model: Model, grid: Grid, summary: Summary) -> dict[str, Map]:
    def read(key: str, slope: float | None) -> np.ndarray:
        path = folder / file_name(stem, key)
        if key == LABELS:
            return read_edited(path, model, grid)
        if key in named:
            return read_named_labels(path, named[key], grid)
        volume = read_volume(path)
        if key in (MASK, INTRACRANIAL, LESIONS):  # another program may have saved it
            return (in_order_of(volume, grid) > 0).view(np.uint8)
        if (values := volume.data).shape != grid.shape:
            raise InputError(f"{volume.name}: is not on the result's grid; segment the scan again.")
        if key not in slopes and slope is None:
            return values
        return np.rint(values / np.float32(slope or 1)).astype(np.uint8 if key in slopes else np.int16)

    slopes = _slopes(model, summary.settings.method == EVIDENTIAL_METHOD)
    named = {
        STRUCTURES: [entry.label for entry in summary.structures.values()],
        CORTEX: [entry.label for entry in summary.parcels.values()],
    }
    steps = {corrected_key(name): image.step for name, image in zip(model.contrasts, summary.inputs, strict=True)}
    keys = [*slopes, *steps, *filter(named.get, named)]
    keys += [INTRACRANIAL] if file_name(stem, INTRACRANIAL) in summary.files else []
    keys += [LESIONS] if summary.lesions else []
    keys += [THICKNESS] if summary.settings.thickness else []
    scales = slopes | steps
    return {key: Map(partial(read, key, scales.get(key)), scales.get(key)) for key in keys}


def file_name(stem: str, key: str) -> str:
    return f"{stem}_{key}.nii.gz"


def _slopes(model: Model, has_masses: bool) -> dict[str, float | None]:
    """Of the maps that are stored as bytes."""
    slopes: dict[str, float | None] = {
        LABELS: None,
        MASK: None,
        UNCERTAINTY: 1 / SCORE_STEPS,
        ATYPICAL: 1 / SCORE_STEPS,
    }
    if has_masses:
        slopes |= dict.fromkeys(map(mass_key, ambiguous_sets(model)), 1 / SCORE_STEPS)
    return slopes | dict.fromkeys(map(fraction_key, model.names), 1 / FRACTION_STEPS)
