"""A random sample of the brain's voxels, with each one's neighbourhood statistics and tissue priors."""

import itertools
from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import TISSUES, Atlas
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.resampling import Image, transformed

SAMPLE_SIZE = 50_000  # voxels
VENTRICLE_OVERSAMPLING = 0.25  # extra draws, as a fraction of the sample: uniform ones would miss small ventricles
_MAX_MIXED_PRIOR = 0.1  # of the deep nuclei and brainstem together, in an ordinary voxel
_NEIGHBOUR_MM = 1.0  # on finer grids, neighbours are taken this far apart
_MAX_STEP = 2.5  # times the finest spacing; the limit for very fine scans, such as those of small animals
_THICK_SLICE = 2.2  # times the finest spacing, or 0.9 mm if that is more; thicker slices are not neighbours


@dataclass(frozen=True)
class Sample:
    """Arrays over n voxels and d contrasts. A contrast that does not cover a voxel's neighbourhood is NaN there."""

    cube_size: int  # voxels in a neighbourhood, a cube about 3 mm wide
    rows: np.ndarray  # (n,) indices among the mask's voxels
    voxels: np.ndarray  # (3, n)
    means: np.ndarray  # (d, n) over the neighbourhood
    roughness: np.ndarray  # (d, n) standard deviation in the neighbourhood
    grain: np.ndarray  # (d, n) the voxel less its nearest neighbours' mean, scaled to have the noise's variance
    inner: np.ndarray  # (n,) whether the whole neighbourhood is in the mask
    priors: np.ndarray | None  # (3, n) the atlas's tissue probabilities
    ordinary: np.ndarray  # (n,) outside the deep nuclei and brainstem, where grey and white matter intermingle
    ventricular: np.ndarray  # (n,) the extra draws from the ventricles; the others represent the whole brain
    has_dark_fluid: bool | None  # in the first contrast, if that is known

    @property
    def has_ventricles(self) -> bool:
        """False where a mask of grey and white matter has left only their walls, which lie at its edge."""
        return bool(2 * np.count_nonzero(self.ventricular & self.inner) >= np.count_nonzero(self.ventricular))


def draw_sample(
    volumes: list[np.ndarray],
    mask: Image,
    atlas: Atlas | None,
    warp: Warp | None,
    rng: np.random.Generator,
    size: int = SAMPLE_SIZE,
    has_dark_fluid: bool | None = None,
) -> Sample:
    """Sample `size` voxels evenly through the mask, and more from the ventricles if there is an atlas."""
    inside = np.flatnonzero(mask.data)
    drawn = stratified_draw(inside, size, rng)
    n_uniform = len(drawn)
    if atlas and warp:
        ventricle_prior = warp.carry(atlas.maps("ventricles"), warp.shift).on_grid_of(mask)[0]
        ventricles = np.flatnonzero(mask.data & (ventricle_prior > 0.5))
        drawn = np.concatenate([drawn, stratified_draw(ventricles, int(VENTRICLE_OVERSAMPLING * size), rng)])
    voxels = np.array(np.unravel_index(drawn, mask.shape))

    steps = neighbour_steps(mask)
    cube = np.array(list(itertools.product(*([-1, 0, 1] if step else [0] for step in steps))))
    neighbourhood = _flat_indices(voxels, cube * steps, mask.shape)
    nearest = _flat_indices(voxels, cube[np.abs(cube).sum(axis=1) == 1], mask.shape)
    means, roughness, grain = np.empty((3, len(volumes), len(drawn)), np.float32)
    for contrast, volume in enumerate(volumes):
        values = volume.take(neighbourhood)
        means[contrast] = values.mean(axis=0)
        roughness[contrast] = values.std(axis=0)
        residuals = values[len(cube) // 2] - volume.take(nearest).mean(axis=0)
        grain[contrast] = residuals / np.sqrt(1 + 1 / len(nearest))

    priors, ordinary = None, np.ones(len(drawn), bool)
    if atlas and warp:
        points = warp.to_atlas(transformed(mask.affine, voxels))
        priors = atlas.maps(*TISSUES).at(points)
        ordinary = atlas.maps("intermingled").at(points)[0] < _MAX_MIXED_PRIOR
    return Sample(
        cube_size=len(cube),
        rows=np.searchsorted(inside, drawn),
        voxels=voxels,
        means=means,
        roughness=roughness,
        grain=grain,
        inner=np.all(mask.data.take(neighbourhood), axis=0),
        priors=priors,
        ordinary=ordinary,
        ventricular=np.arange(len(drawn)) >= n_uniform,
        has_dark_fluid=has_dark_fluid,
    )


def neighbour_steps(grid: Image) -> np.ndarray:
    """(3,) voxels to a neighbour about 1 mm away along each axis; 0 across slices too thick to be neighbours."""
    spacing, shape = grid.spacing, np.array(grid.shape)
    finest = spacing[shape > 1].min()
    distance_mm = min(_NEIGHBOUR_MM, _MAX_STEP * finest)
    steps = np.maximum(np.rint(distance_mm / spacing), 1).astype(int)
    thin_enough = spacing < _THICK_SLICE * max(finest, 0.9)
    return steps * thin_enough * (shape > 2 * steps)


def stratified_draw(items: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """One item from each of `count` equal runs, or all the items if they are fewer."""
    if len(items) <= count:
        return items
    positions = (np.arange(count) + rng.random(count)) * (len(items) / count)
    return items[positions.astype(np.intp)]


def _flat_indices(voxels: np.ndarray, offsets: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """(offsets, n) flat indices of neighbours. A neighbourhood that would leave the volume is moved inwards."""
    radius = np.abs(offsets).max(axis=0)[:, None]
    centres = np.clip(voxels, radius, np.array(shape)[:, None] - 1 - radius)
    strides = np.array([shape[1] * shape[2], shape[2], 1])
    return strides @ centres + (offsets @ strides)[:, None]
