"""The atlas that an `atlas=` option asks for: the shipped one, none, or a user's folder."""

import os
from functools import lru_cache
from pathlib import Path

import numpy as np

from mriseg.atlas.atlas import TISSUES, Atlas
from mriseg.atlas.building import Sources, build_atlas, values_at
from mriseg.atlas.icbm152 import icbm152
from mriseg.errors import InputError
from mriseg.io.atlas_files import AtlasFiles, find_atlas_files
from mriseg.io.images.roles import read_labels, read_mask
from mriseg.io.images.volume import Volume, read_volume
from mriseg.io.names import one_line
from mriseg.io.paths import absolute
from mriseg.io.tables.region_names import read_region_names
from mriseg.log import log
from mriseg.resampling import Image, transformed

AtlasSource = bool | str | os.PathLike[str]

MOST_REGIONS = 1000  # each is learnt from the scan, and more would have too few voxels
_FEWEST_VOXELS = 8  # across the mask, along each axis
_LEAST_COVER = 0.5  # of the mask, by the maps of grey and white matter
_SAME_SPACE = "give files that lie in one space"


def read_atlas(source: AtlasSource) -> Atlas | None:
    if not isinstance(source, str | os.PathLike):
        return icbm152() if source else None
    files = find_atlas_files(absolute(source))
    if files.unused_regions:
        log.warning(one_line(f"The atlas gives no structures, because {files.unused_regions}."))
    return _built(files, files.sha256())


@lru_cache(maxsize=1)  # a cohort's worker builds it once
def _built(files: AtlasFiles, sha256: str) -> Atlas:
    log.info("Preparing the atlas")
    mask = _image(read_mask(files.mask))
    voxels = np.array(np.nonzero(mask.data), np.int32)
    if np.ptp(voxels, axis=1).min() < _FEWEST_VOXELS:
        raise InputError(f"{files.mask.name}: covers only a few slices; give the mask of a whole brain.")
    inside = transformed(mask.affine, voxels[:, :: max(voxels.shape[1] // 50_000, 1)])
    template, *tissues = (_image(read_volume(path)) for path in (files.template, *files.tissues))
    _require_overlap(files.template, template, inside)
    _require_tissues(files, tissues, inside)
    regions, names = None, {}
    if files.regions:
        regions, names = _image(read_labels(files.regions)), read_region_names(files.regions)
        _require_overlap(files.regions, regions, inside)
        if (count := np.count_nonzero(np.unique(regions.data))) > MOST_REGIONS:
            raise InputError(f"{files.regions.name}: has {count} labels; give regions with at most {MOST_REGIONS:,}.")
    return build_atlas(f"{files.name} (SHA-256 {sha256[:12]})", Sources(template, mask, tissues, regions, names))


def _image(volume: Volume) -> Image:
    for warning in volume.warnings:
        log.warning(warning)
    return Image(np.ascontiguousarray(np.nan_to_num(volume.data, copy=False)), volume.grid.affine)


def _require_overlap(path: Path, image: Image, inside: np.ndarray) -> None:
    if not values_at(image, inside).any():
        raise InputError(one_line(f"{path.name}: has nothing inside the atlas's brain mask; {_SAME_SPACE}."))


def _require_tissues(files: AtlasFiles, tissues: list[Image], inside: np.ndarray) -> None:
    values = np.array([values_at(tissue, inside) for tissue in tissues])
    for index, (path, name) in enumerate(zip(files.tissues, TISSUES, strict=True)):
        if not (values[index] > np.delete(values, index, axis=0).max(axis=0)).any():
            raise InputError(
                f"{one_line(path.name)}: makes {name} the likeliest tissue nowhere in the brain mask; "
                "give three probability maps on one scale, in the mask's space."
            )
    if np.mean(values[1:].sum(axis=0) > 0) < _LEAST_COVER:
        raise InputError(one_line(f"{files.mask.name}: most of it has neither grey nor white matter; {_SAME_SPACE}."))
