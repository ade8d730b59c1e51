"""Each class's volume in each region of a parcellation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mriseg.api.region_space import MNI, SCAN, nearest, space_of
from mriseg.api.subject import log
from mriseg.api.summary import rounded
from mriseg.errors import InputError
from mriseg.io import Source, nifti_bytes, read_labels
from mriseg.io.results.maps import MASK, file_name, spread_out
from mriseg.io.results.store import is_edited
from mriseg.io.tables.region_names import read_region_names
from mriseg.io.tables.tsv_writer import tsv_text
from mriseg.measures.edits import Corrected
from mriseg.measures.volumes import Voxels
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.preprocess.brain_mask import MARGIN_MM
from mriseg.resampling import Image, blur

if TYPE_CHECKING:
    from mriseg.api.result import Result

REGIONS, REGIONS_TABLE_ENDING = "regions", "_regions.tsv"
_MOST_REGIONS = 20_000
_TWO_DEVIATIONS_OUT = 0.023  # a blurred edge's value there


@dataclass(frozen=True, eq=False)
class Regions:
    """A parcellation on the scan's grid."""

    data: np.ndarray
    names: Mapping[int, str | None]  # of every label of the file, even one that misses this brain
    origin: Mapping[str, str]  # file, sha256 and space

    @classmethod
    def recorded(cls, data: np.ndarray, record: Mapping[str, Any]) -> "Regions":
        names = {row["index"]: row["name"] for row in record["table"]}
        return cls(data, names, {key: value for key, value in record.items() if key != "table"})

    def record(self, classes: Sequence[str], voxels: Corrected, voxel_ml: float) -> dict[str, Any]:
        """What the summary keeps."""
        labels = self.data.ravel(order="F")[voxels.positions]
        sums = {
            f"{name}_ml": np.bincount(labels, shares, max(self.names) + 1)[list(self.names)] * voxel_ml / FRACTION_STEPS
            for name, shares in zip(classes, voxels.fractions, strict=True)
        }
        table = [
            {"index": index, "name": name} | {column: rounded(volumes[row]) for column, volumes in sums.items()}
            for row, (index, name) in enumerate(self.names.items())
        ]
        return {**self.origin, "table": table}


def place_regions(source: Source, space: str | None, result: "Result", labels: np.ndarray) -> Regions:
    """Give each voxel in or near the brain the label at its centre. The margin is for later edits, and has no face."""
    if space not in (None, SCAN, MNI):
        raise InputError(f"{space!r} is not a space for regions; give {SCAN} or {MNI}.")
    volume, grid, warp = read_labels(source), result.grid, result.warp
    for warning in volume.warnings:
        log.warning(warning)
    indices = [index for index in np.unique(volume.data).tolist() if index]
    if not 1 <= len(indices) <= _MOST_REGIONS:
        raise InputError(f"{volume.name}: has {len(indices)} labels; give a parcellation with 1 to {_MOST_REGIONS:,}.")
    names = read_region_names(volume.path) if volume.path else {}
    brain = (result.maps[MASK].stored() > 0) | (labels > 0)
    space = space or space_of(volume, grid, brain, result.atlas)
    if space == MNI and warp is None:
        raise InputError(
            f"{volume.name}: is in MNI space, but {result.stem} was segmented without the atlas; "
            "give regions in the scan's space."
        )
    near = brain | (blur(brain, MARGIN_MM / 2 / grid.spacing) > _TWO_DEVIATIONS_OUT)
    positions = np.flatnonzero(near.ravel(order="F"))
    points = Voxels(positions, grid.shape, grid.affine).points(slice(None))
    found = nearest(Image(volume.data, volume.grid.affine), warp.to_atlas(points) if warp and space == MNI else points)
    data = spread_out(found, positions, grid)
    if not data[brain].any():
        raise InputError(f"{volume.name}: misses the brain when read in {space} space; check that it is for this scan.")
    origin = {"file": volume.name, "sha256": volume.sha256, "space": space}
    return Regions(data, {index: names.get(index) or None for index in indices}, origin)


def saved_regions(folder: Path, stem: str, summary: Mapping[str, Any]) -> Regions | None:
    """The parcellation that was last given, so that its volumes follow an edit."""
    if not (record := summary["regions"]):
        return None
    path = folder / file_name(stem, REGIONS)
    if not path.exists() or is_edited(path, summary):
        log.warning(f"{path.name} is missing or changed, so the regions are dropped; give --regions again.")
        return None
    return Regions.recorded(read_labels(path).data, record)


def region_files(result: "Result", regions: Regions | None) -> dict[str, bytes]:
    if regions is None:
        return {}
    short = max(regions.names) <= np.iinfo(np.int16).max
    stored = regions.data.astype(np.int16 if short else np.float32)
    return {
        file_name(result.stem, REGIONS): nifti_bytes(result.grid, stored, labels=short),
        result.stem + REGIONS_TABLE_ENDING: tsv_text(result.summary["regions"]["table"]).encode(),
    }
