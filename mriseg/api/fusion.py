"""A consensus of several tools' or raters' label volumes, however each is numbered."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from mriseg import __version__
from mriseg.cluster.evidential.label_fusion import LEAST_RELIABILITY, fuse_labels
from mriseg.errors import InputError
from mriseg.io import Grid, Source, publish, read_labels
from mriseg.io.results.edited_labels import in_order_of
from mriseg.io.results.formats import Stored, stamped
from mriseg.io.results.maps import LABELS, Map, file_name
from mriseg.io.results.summary import rounded
from mriseg.log import log

STEM, DISAGREEMENT = "fused", "disagreement"
MOST_LABELS = 1000  # more are the intensities of a scan


@dataclass(frozen=True, eq=False, repr=False)
class Fusion:
    """A consensus on the first volume's grid. `summary` has each input's reliability and each label's volume."""

    summary: dict[str, Any]
    grid: Grid
    maps: dict[str, Map]
    inputs: tuple[Path, ...]

    @property
    def labels(self) -> nib.Nifti1Image:
        """Numbered as the first volume is."""
        return self.maps[LABELS].image(self.grid)

    @property
    def disagreement(self) -> nib.Nifti1Image:
        """From 0 to 1, the share of the volumes that put a voxel in another class than the consensus does."""
        return self.maps[DISAGREEMENT].image(self.grid)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write both images and the summary, all or nothing. Earlier ones are replaced only with `overwrite`."""
        files = {file_name(STEM, key): image.encoded(self.grid, key) for key, image in self.maps.items()}
        for notice in publish(folder, STEM, files, self.summary, overwrite=overwrite, inputs=self.inputs):
            log.warning(notice)
        return Path(folder)


def fuse(*labels: Source | Sequence[Source]) -> Fusion:
    """Fuse two or more label volumes of one grid. The first sets the classes and their numbers. Writes nothing.

    Each is a path or a nibabel image. They may come as one list.
    """
    sources: list[Any] = [one for given in labels for one in (given if isinstance(given, list | tuple) else [given])]
    if len(sources) < 2:
        raise InputError(f"fusing needs at least two label volumes, not {len(sources)}; give more.")
    volumes = list(map(read_labels, sources))
    grid = volumes[0].grid
    columns = [in_order_of(volume, grid, volumes[0].name).ravel(order="F") for volume in volumes]
    for volume, column in zip(volumes, columns, strict=True):
        if not 2 <= (count := len(np.unique(column))) <= MOST_LABELS:
            raise InputError(f"{volume.name}: has {count} distinct values; give a label map with 2 to {MOST_LABELS}.")
    found = fuse_labels(columns)
    records = []
    for volume, reliability in zip(volumes, found.reliabilities.tolist(), strict=True):
        records.append({"file": volume.name, "sha256": volume.sha256, "reliability": round(reliability, 4)})
        if reliability <= LEAST_RELIABILITY:
            log.warning(f"{volume.name}: agrees with the others no more than by chance; check that it is of this head.")
    names, counts = np.unique(found.labels[found.labels > 0], return_counts=True)
    summary = {
        "inputs": records,
        "volumes_ml": {str(name): rounded(count * grid.voxel_ml) for name, count in zip(names, counts, strict=True)},
        "disputed_ml": rounded(np.count_nonzero(found.dissent) * grid.voxel_ml),
        "versions": {"mriseg": __version__},
    }
    largest = names.max(initial=0)
    stored = found.labels.astype(np.uint8 if largest < 2**8 else np.int16 if largest < 2**15 else np.float32)
    maps = {
        LABELS: Map(lambda: stored.reshape(grid.shape, order="F")),
        DISAGREEMENT: Map(lambda: found.dissent.reshape(grid.shape, order="F")),
    }
    return Fusion(
        stamped(Stored.FUSION_SUMMARY, summary), grid, maps, tuple(volume.path for volume in volumes if volume.path)
    )
