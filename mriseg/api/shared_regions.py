"""One mask, one atlas warp and one model for all the visits: those of their mean image, with any visit's hand edits."""

from collections.abc import Sequence
from dataclasses import dataclass

import nibabel as nib
import numpy as np

from mriseg.api.result import Result
from mriseg.api.segmentation import segment
from mriseg.api.visits import VisitArrays
from mriseg.atlas.atlas import TISSUES
from mriseg.errors import InputError, MrisegError, SegmentationError
from mriseg.io import Grid
from mriseg.io.atlas_reader import AtlasSource
from mriseg.io.results import maps as keys
from mriseg.io.results.summary import Summary
from mriseg.measures.change.regions import Regions
from mriseg.measures.structures import divide
from mriseg.model.labelling import classify
from mriseg.preprocess.visits.half_way import HalfWay

_LEVEL = 1000  # of tissue in the mean image
_VENTRICLES = [f"{side}-{part}" for side in ("Left", "Right") for part in ("Lateral-Ventricle", "choroid-plexus")]


@dataclass(frozen=True, eq=False)
class SharedRegions:
    regions: Regions
    structures: np.ndarray | None  # each voxel's label
    edited: np.ndarray  # the voxels that were labelled by hand
    summary: Summary  # of the mean image


def stored_grid(space: HalfWay, magnification: float) -> Grid:
    """The half-way grid as files have it: with its axes reversed, to right, anterior and superior, at its true size."""
    affine = np.diag([1 / magnification] * 3 + [1]) @ space.grid.affine[:, [2, 1, 0, 3]]
    return Grid.from_affine(space.grid.shape[::-1], affine)


def shared_regions(
    space: HalfWay, arrays: Sequence[VisitArrays], atlas: AtlasSource, threads: int | None, seed: int
) -> SharedRegions:
    affine = stored_grid(space, arrays[0].magnification).affine
    images = [nib.Nifti1Image(_LEVEL * mean.T, affine) for mean in space.mean_images()]
    mask = nib.Nifti1Image(space.mask.T.view(np.uint8), affine)
    try:
        mean = segment(images, mask=mask, contrasts=arrays[0].contrasts, atlas=atlas, threads=threads, seed=seed)
    except MrisegError as error:
        raise SegmentationError(f"the mean of the visits could not be segmented ({error}); check each one.") from error

    def volume(key: str) -> np.ndarray:
        return np.ascontiguousarray(mean.maps[key].values().T)

    if tuple(mean.model.names) != TISSUES:
        raise InputError(
            f"{arrays[0].name}: without an atlas, its tissues are known only from its contrast; "
            "give --contrast T1w, T2w, PDw or FLAIR, and segment any result again with it."
        )
    fractions, tissues = np.array([volume(keys.fraction_key(name)) for name in TISSUES]), volume(keys.LABELS)
    structures, parcels = (volume(key) if key in mean.maps else None for key in (keys.STRUCTURES, keys.CORTEX))
    edited = np.zeros_like(space.mask)
    for own, reading in zip(arrays, space.readings, strict=True):
        if edits := _hand_labelled(own.result):
            where, their_tissues, their_structures = (reading.labels(own.of(part)) for part in edits)
            edited |= where
            tissues[where] = their_tissues[where]
            fractions[:, where] = their_tissues[where] == np.arange(1, len(TISSUES) + 1)[:, None]
            if structures is not None:
                structures[where] = their_structures[where]
    pieces, names = _pieces(mean.typed_summary, structures, parcels, tissues.shape)
    return SharedRegions(Regions(fractions, tissues, pieces, names), structures, edited, mean.typed_summary)


def _hand_labelled(result: Result) -> tuple[np.ndarray, np.ndarray, np.ndarray] | None:
    """The voxels that were edited, or are of a painted class such as a tumour; and all the tissues and structures."""
    model, summary = result.model, result.typed_summary
    numbers = np.zeros(max(model.labels) + 1, np.uint8)
    for label, entry in zip(model.labels, model.classes, strict=True):
        numbers[label] = TISSUES.index(entry.tissue) + 1 if entry.tissue else 0
    has_own_class = summary.settings.scribbles is not None and not numbers[list(model.labels)].all()
    if not (numbers.any() and (summary.edited or has_own_class)):
        return None
    labels, (evidence, positions) = result.maps[keys.LABELS].stored(), result.evidence()
    original = classify(model, evidence)
    unedited, tissues = model.labels_for(original.classes), numbers.take(labels)
    where = labels != keys.spread_out(unedited, positions, result.grid)
    where |= has_own_class & (labels > 0) & (tissues == 0)
    structures = np.zeros_like(tissues)
    if keys.STRUCTURES in result.maps:
        structures = result.maps[keys.STRUCTURES].stored()
        before = keys.structure_maps(divide(model, evidence, unedited, original.fractions), positions, result.grid)
        where |= structures != before[keys.STRUCTURES].stored()
    return where, tissues, structures


def _pieces(
    summary: Summary, structures: np.ndarray | None, parcels: np.ndarray | None, shape: tuple[int, ...]
) -> tuple[np.ndarray, dict[str, list[int]]]:
    """Number the structures from 1, and the parcels after them."""
    if structures is None:
        return np.zeros(shape, np.uint8), {"ventricles": []}
    count, labels = len(summary.structures), [entry.label for entry in summary.structures.values()]
    # The last entry is for a label that only an edited visit has.
    numbers = np.zeros(max(labels) + 2, np.min_scalar_type(count + len(summary.parcels)))
    numbers[labels] = np.arange(1, count + 1)
    pieces = numbers.take(structures.astype(np.int32), mode="clip")
    names = {name: [number] for number, name in enumerate(summary.structures, 1)}
    if parcels is not None:
        cortex = [names[f"{side}-Cerebral-Cortex"][0] for side in ("Left", "Right")]
        in_parcel = (parcels > 0) & ((pieces == cortex[0]) | (pieces == cortex[1]))
        pieces = np.where(in_parcel, parcels.astype(pieces.dtype) + count, pieces)
        names |= {lobe: [] for lobe in summary.lobes}
        for name, parcel in summary.parcels.items():
            side = name.partition("-")[0]
            for whole in (f"{side}-Cerebral-Cortex", f"{side}-{parcel.lobe}-lobe".title(), name):
                names.setdefault(whole, []).append(count + parcel.label)
    return pieces, {"ventricles": [piece for name in _VENTRICLES for piece in names.get(name, [])]} | names
