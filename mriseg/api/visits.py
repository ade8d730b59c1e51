"""The visits that `change` is given. A scan is first segmented, so that it and its result give the same answer."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from mriseg.api.result import Result, load
from mriseg.atlas.atlas import Atlas
from mriseg.errors import InputError
from mriseg.io import Source, find_result
from mriseg.io.names import UNKNOWN_CONTRAST
from mriseg.io.results import maps as keys
from mriseg.io.results.finding import SUMMARY_ENDING
from mriseg.preprocess.registration.linear import nearest_rotation
from mriseg.preprocess.scan import in_working_order, magnified
from mriseg.preprocess.visits.visit import Visit, blurred_within, dilated
from mriseg.resampling import Box, Image, blur, bounding_box, transformed

VisitSource: TypeAlias = Source | Sequence[Source] | Result

_BEST_FIRST = ("T1w", "T2w", "PDw", "FLAIR")  # for following borders
_RIM = 2  # empty voxels round a visit's arrays
_THINNEST_MM = 20
_ENCLOSED = 0.75  # of its neighbourhood; a voxel of zero with so much signal round it is dark bone, and not background
_DIM, _SOFT_EDGE = 0.15, 0.05  # of tissue's intensity, which even fluid exceeds; and the share of an edge below it
_ALIASING_MM = 0.75  # finer voxels are smoothed, as the half-way grid's are no finer than 1 mm
_HUMAN_MASK_ML, _SMALL_MASK_ML = 1400, 300


def saved_result(source: Any) -> Result | None:
    """The result that `source` is or names. None for a scan."""
    if isinstance(source, Result):
        return source
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source)
    try:
        find_result(path)
    except InputError:
        if path.name.endswith(SUMMARY_ENDING) or (os.path.isdir(path) and any(path.glob(f"*{SUMMARY_ENDING}"))):  # noqa: PTH112
            raise
        return None
    return load(path)


def arrays_of(results: Sequence[Result], atlas: Atlas | None) -> list["VisitArrays"]:
    names, magnification = _names(results), _magnification(results, atlas)
    parts = zip(results, names, _shared_contrasts(results, names), strict=True)
    return [VisitArrays(result, name, contrasts, magnification) for result, name, contrasts in parts]


def _names(results: Sequence[Result]) -> list[str]:
    """Their stems, unless some are the same, as when only their folders tell the visits apart."""
    stems = [result.stem for result in results]
    return stems if len(set(stems)) == len(stems) else [f"visit {n} ({stem})" for n, stem in enumerate(stems, 1)]


def _shared_contrasts(results: Sequence[Result], names: Sequence[str]) -> list[tuple[str, ...]]:
    """For each visit, its own names of the contrasts that all have, in one order."""
    owned = [result.model.contrasts for result in results]
    shared = sorted(set(owned[0]).intersection(*owned), key=lambda name: ((*_BEST_FIRST, name).index(name), name))
    if shared:
        return [tuple(shared)] * len(results)
    if len({own[0] for own in owned} - {UNKNOWN_CONTRAST}) == 1:
        return [own[:1] for own in owned]
    listed = ", ".join(f"{name} has {' and '.join(own)}" for name, own in zip(names, owned, strict=True))
    raise InputError(f"the visits have no contrast in common ({listed}); give the same kind of image for each.")


def shared_atlas(results: Sequence[Result], atlas: Atlas | None) -> Atlas | None:
    """`atlas`, unless no visit was segmented with one."""
    used = [result.model.atlas if result.typed_summary.settings.atlas else None for result in results]
    if atlas is None or not any(used):
        return None
    for name, space in zip(_names(results), used, strict=True):
        if space != atlas.space:
            raise InputError(
                f"{name}: was segmented {'with another' if space else 'without an'} atlas; "
                "give the --atlas that all the visits were segmented with, or --no-atlas."
            )
    return atlas


def _magnification(results: Sequence[Result], atlas: Atlas | None) -> float:
    """What gives the brain a human's size, since the lengths in the registration are a human's."""
    if atlas:
        return atlas.magnification
    mask_ml = max(sum(result.volumes_ml.values()) for result in results)
    return float(np.cbrt(_HUMAN_MASK_ML / mask_ml)) if mask_ml < _SMALL_MASK_ML else 1.0


class VisitArrays:
    """A result's maps in working order, cropped to what it shows and given an empty rim."""

    def __init__(self, result: Result, name: str, contrasts: Sequence[str], magnification: float) -> None:
        self.result, self.name, self.contrasts, self.magnification = result, name, contrasts, magnification
        self._images = [result.maps[keys.corrected_key(contrast)].values() for contrast in contrasts]
        first = in_working_order(Image(self._images[0], result.grid.affine))
        self._box: Box = bounding_box(first.data != 0)
        corner = np.eye(4)
        corner[:3, 3] = [edge.start - _RIM for edge in self._box]
        self._grid = magnified(Image(np.empty(0), first.affine @ corner), magnification)

    def of(self, volume: np.ndarray) -> np.ndarray:
        """A volume that is on the result's grid."""
        cropped = in_working_order(Image(volume, self.result.grid.affine)).data[self._box]
        return np.pad(np.ascontiguousarray(cropped), _RIM)

    def visit(self, atlas: Atlas | None) -> Visit:
        summary, maps = self.result.typed_summary, self.result.maps
        mask = self.of(maps[keys.MASK].stored()) > 0
        if ((np.array(mask.shape) - 2 * _RIM) * self._grid.spacing).min() < _THINNEST_MM or not mask.any():
            raise InputError(f"{self.name}: is a slice or a thin slab, which cannot be registered; give the 3D scan.")
        has_skull = not summary.stripped and summary.settings.atlas
        images, shown = zip(*(self._image(index, mask, has_skull) for index in range(len(self._images))), strict=True)
        if atlas and (warp := self.result.warp):
            to_atlas = np.eye(4) if atlas.to_working is None else np.linalg.inv(atlas.to_working)
            turn = nearest_rotation(warp.affine[:3, :3])
            centre = self.magnification * transformed(warp.affine @ to_atlas, atlas.sizes.centre_mm[:, None])
        else:
            turn, centre = np.eye(3), transformed(self._grid.affine, np.argwhere(mask).mean(axis=0)[:, None])
        lesions = self.of(maps[keys.LESIONS].stored()) > 0 if keys.LESIONS in maps else None
        stack = self._grid.holding(np.array(images))
        return Visit(stack, np.array(shown), mask, lesions, turn, centre[:, 0].astype(float), has_skull)

    def _image(self, index: int, mask: np.ndarray, has_skull: bool) -> tuple[np.ndarray, np.ndarray]:
        """One contrast, extended a little so that resampling does not darken its edge, and where it is trusted."""
        entry = next(each for each in self.result.typed_summary.inputs if each.contrast == self.contrasts[index])
        stored = self.of(self._images[index])
        present = stored != 0
        if entry is self.result.typed_summary.inputs[0]:  # a further contrast may not cover the mask
            present |= mask
        if has_skull:
            present |= blur(present, 1.5) > _ENCLOSED
        image = (stored - np.float32(entry.zero)) / np.float32(entry.unit)
        image = np.where(present, image, blurred_within(image, present, 0.7))
        if (spacing := self._grid.spacing).min() < _ALIASING_MM:
            image = blur(image, 0.4 * np.sqrt(np.maximum(spacing**-2 - 1, 0)))
        inner = present if has_skull else ~dilated(~present, 1)
        # In a scan that was stripped and then resampled, the outermost voxels are partly nothing.
        outermost = image[present & ~inner]
        return image, inner if np.count_nonzero(outermost < _DIM) > _SOFT_EDGE * len(outermost) else present
