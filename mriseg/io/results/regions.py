"""A user's parcellation: resampled to the scan, measured, and stored with the result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.errors import InputError
from mriseg.io import Grid, Source, Volume, nifti_bytes, read_labels
from mriseg.io.images.parcellation_space import MNI, SCAN, nearest, space_of
from mriseg.io.results.maps import file_name, spread_out
from mriseg.io.results.store import is_edited
from mriseg.io.results.summary import FileRecord, RegionRow, RegionTable, Summary, rounded
from mriseg.io.results.typed_json import to_json
from mriseg.io.tables.region_names import read_region_names
from mriseg.io.tables.tsv_writer import tsv_text
from mriseg.log import log
from mriseg.measures.edits import Corrected
from mriseg.measures.volumes import Voxels
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.preprocess.brain_mask import MARGIN_MM
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import Image, blur

REGIONS, REGIONS_TABLE_ENDING = "regions", "_regions.tsv"
_MOST_REGIONS = 20_000  # an image with more distinct values is a scan, not a parcellation
_TWO_DEVIATIONS_OUT = 0.023  # a blurred edge's value at two standard deviations outside it


@dataclass(frozen=True, eq=False)
class Regions:
    """A parcellation on the scan's grid."""

    data: np.ndarray
    names: Mapping[int, str | None]  # of every label of the file, even one that misses this brain
    source: FileRecord
    space: str  # that of the file

    def measured(self, classes: Sequence[str], voxels: Corrected, voxel_ml: float) -> RegionTable:
        labels = self.data.ravel(order="F")[voxels.positions]
        sums = {
            f"{name}_ml": np.bincount(labels, shares, max(self.names) + 1)[list(self.names)] * voxel_ml / FRACTION_STEPS
            for name, shares in zip(classes, voxels.fractions, strict=True)
        }
        rows = tuple(
            RegionRow(index=index, name=name, volumes={column: rounded(each[row]) for column, each in sums.items()})
            for row, (index, name) in enumerate(self.names.items())
        )
        return RegionTable(file=self.source.file, sha256=self.source.sha256, space=self.space, table=rows)


def read_parcellation(source: Source, space: str | None) -> tuple[Volume, dict[int, str | None]]:
    """The image, and the name of each of its labels."""
    if space not in (None, SCAN, MNI):
        raise InputError(f"{space!r} is not a space for regions; give {SCAN} or {MNI}.")
    volume = read_labels(source)
    for warning in volume.warnings:
        log.warning(warning)
    indices = [index for index in np.unique(volume.data).tolist() if index]
    if not 1 <= len(indices) <= _MOST_REGIONS:
        raise InputError(f"{volume.name}: has {len(indices)} labels; give a parcellation with 1 to {_MOST_REGIONS:,}.")
    names = read_region_names(volume.path) if volume.path else {}
    return volume, {index: names.get(index) or None for index in indices}


def read_regions(
    source: Source, space: str | None, stem: str, grid: Grid, brain: np.ndarray, atlas: Atlas | None, warp: Warp | None
) -> Regions:
    """Give each voxel in or near the brain the label at its centre. The margin is for later edits, and has no face."""
    volume, names = read_parcellation(source, space)
    space = space or space_of(volume, grid, brain, atlas)
    if space == MNI and atlas is None:
        raise InputError(
            f"{volume.name}: is in MNI space, but {stem} was segmented {'with another' if warp else 'without the'} "
            "atlas; give regions in the scan's space."
        )
    near = brain | (blur(brain, MARGIN_MM / 2 / grid.spacing) > _TWO_DEVIATIONS_OUT)
    positions = np.flatnonzero(near.ravel(order="F"))
    points = Voxels(positions, grid.shape, grid.affine).points(slice(None))
    found = nearest(Image(volume.data, volume.grid.affine), warp.to_atlas(points) if warp and space == MNI else points)
    data = spread_out(found, positions, grid)
    if not data[brain].any():
        raise InputError(f"{volume.name}: misses the brain when read in {space} space; check that it is for this scan.")
    record = FileRecord(file=volume.name, sha256=volume.sha256)
    return Regions(data, names, record, space)


def saved_regions(folder: Path, stem: str, summary: Summary) -> Regions | None:
    """The parcellation that was last given, so that its volumes follow an edit."""
    if not (record := summary.regions):
        return None
    path = folder / file_name(stem, REGIONS)
    if not path.exists() or is_edited(path, summary.files):
        log.warning(f"{path.name} is missing or changed, so the regions are dropped; give --regions again.")
        return None
    names = {row.index: row.name for row in record.table}
    return Regions(read_labels(path).data, names, FileRecord(file=record.file, sha256=record.sha256), record.space)


def regions_image_bytes(regions: Regions, grid: Grid) -> bytes:
    short = max(regions.names) <= np.iinfo(np.int16).max
    return nifti_bytes(grid, regions.data.astype(np.int16 if short else np.float32), labels=short)


def regions_table_text(regions: RegionTable) -> str:
    return tsv_text(to_json(regions.table))
