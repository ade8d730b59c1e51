"""A random sample of a brain's voxels, with what each one's surroundings say about it."""

import itertools
from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import Image, transformed

SAMPLE_SIZE = 50_000
VENTRICLE_SHARE = 0.25  # of the sample's size again: young ventricles are too small to be measured by chance draws


@dataclass(frozen=True)
class Sample:
    """Arrays over n voxels and d contrasts. A contrast that does not cover a voxel's surroundings is NaN there."""

    cube_size: int
    rows: np.ndarray  # (n,) places among the mask's voxels
    voxels: np.ndarray  # (3, n)
    means: np.ndarray  # (d, n) over a cube about 3 mm wide
    roughness: np.ndarray  # (d, n) the deviation in that cube
    grain: np.ndarray  # (d, n) the voxel against its nearest neighbours, scaled so that its deviation is the noise's
    inner: np.ndarray  # (n,) whether the whole cube is in the mask
    priors: np.ndarray | None  # (3, n) the atlas's tissue probabilities
    ordinary: np.ndarray  # (n,) outside the nuclei and brainstem, where grey and white intermingle
    ventricular: np.ndarray  # (n,) the extra draws from the ventricles; the others represent the whole brain


def draw_sample(
    volumes: list[np.ndarray],
    mask: Image,
    atlas: Atlas | None,
    warp: Warp | None,
    rng: np.random.Generator,
    size: int = SAMPLE_SIZE,
) -> Sample:
    inside = np.flatnonzero(mask.data)
    drawn = _spread_draw(inside, size, rng)
    representative = len(drawn)
    if atlas and warp:
        carried = warp.carry(atlas.maps("ventricles"), warp.shift)
        ventricles = np.flatnonzero(mask.data & (carried.on_grid_of(mask)[0] > 0.5))
        drawn = np.concatenate([drawn, _spread_draw(ventricles, int(VENTRICLE_SHARE * size), rng)])
    size, rows, voxels = len(drawn), np.searchsorted(inside, drawn), np.array(np.unravel_index(drawn, mask.shape))
    ventricular = np.arange(size) >= representative
    reach = neighbour_steps(mask)
    cube = np.array(list(itertools.product(*([-1, 0, 1] if step else [0] for step in reach))))
    around = _flat(voxels, cube * reach, mask.shape)
    nearest = _flat(voxels, cube[np.abs(cube).sum(axis=1) == 1], mask.shape)
    means, roughness, grain = np.empty((3, len(volumes), size), np.float32)
    for contrast, volume in enumerate(volumes):
        values = volume.take(around)
        means[contrast], roughness[contrast] = values.mean(axis=0), values.std(axis=0)
        grain[contrast] = (values[len(cube) // 2] - volume.take(nearest).mean(axis=0)) / np.sqrt(1 + 1 / len(nearest))
    priors, ordinary = None, np.ones(size, bool)
    if atlas and warp:
        maps = atlas.tissue_probabilities().at(warp.to_atlas(transformed(mask.affine, voxels)))
        priors, ordinary = maps[:3], maps[3] + maps[4] < 0.1
    return Sample(
        len(cube),
        rows,
        voxels,
        means,
        roughness,
        grain,
        np.all(mask.data.take(around), axis=0),
        priors,
        ordinary,
        ventricular,
    )


def neighbour_steps(grid: Image) -> np.ndarray:
    """Voxels to a neighbour about 1 mm away along each axis; 0 across slices too thick to be neighbours."""
    spacing = grid.spacing
    finest = spacing[np.array(grid.shape) > 1].min()
    steps = np.maximum(np.rint(min(1.0, 2.5 * finest) / spacing), 1).astype(int)
    return steps * (spacing < 2.2 * max(finest, 0.9)) * (np.array(grid.shape) > 2 * steps)


def _spread_draw(items: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """One item from each of `count` equal runs, or all the items if they are fewer."""
    if len(items) <= count:
        return items
    return items[((np.arange(count) + rng.random(count)) * (len(items) / count)).astype(np.intp)]


def _flat(voxels: np.ndarray, offsets: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(offsets, n) flat indices; a voxel on a face of the volume borrows the surroundings of the next one in."""
    reach = np.abs(offsets).max(axis=0)[:, None]
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    return strides @ np.clip(voxels, reach, np.array(shape)[:, None] - 1 - reach) + (offsets @ strides)[:, None]
