"""The feature vectors alone, for people who bring their own clustering."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import nibabel as nib
import numpy as np

from mriseg.api.subject import Images, read_subject, seeded
from mriseg.errors import InputError
from mriseg.io import Grid, Source
from mriseg.io.atlas_reader import AtlasSource, read_atlas
from mriseg.io.results.maps import spread_out
from mriseg.parallel import using_threads


@dataclass(frozen=True, eq=False)
class Features:
    """`values` has a row for each voxel of the brain and a column for each of `names`, with NaN for a missing value."""

    values: np.ndarray = field(repr=False)
    names: tuple[str, ...]
    _grid: Grid = field(repr=False)
    _positions: np.ndarray = field(repr=False)

    def to_image(self, labels: np.ndarray) -> nib.Nifti1Image:
        """A number for each row, as an image on the first scan's grid. Outside the brain it is 0, so count from 1."""
        labels = np.asarray(labels)
        if labels.shape != self._positions.shape:
            raise InputError(
                f"An array of shape {labels.shape} was given; give one number for each of the {len(self.values)} rows."
            )
        if labels.dtype.kind == "f":
            kind: type = np.float32
        else:
            kind = np.uint8 if labels.min() >= 0 and labels.max() < 256 else np.int32
        return self._grid.image(spread_out(labels.astype(kind), self._positions, self._grid))


def load_features(
    images: Images,
    *,
    mask: Source | None = None,
    contrasts: str | Sequence[str] | None = None,
    atlas: AtlasSource = True,
    threads: int | None = None,
    seed: int = 0,
) -> Features:
    """The brain's intensities in each image's own units: registered, bias-corrected and denoised.

    The options are those of `segment`.
    """
    with using_threads(threads):
        subject = read_subject(images, mask, contrasts, read_atlas(atlas), seeded(seed))
    prepared = subject.prepared
    values = (prepared.values.T * prepared.units + prepared.zeros).astype(np.float32, order="C")
    return Features(values, subject.contrasts, subject.grid, subject.positions(prepared.brain.mask))
