"""Generated heads whose tissues are known exactly.

    person = make_phantom(person=1)
    result = mriseg.segment(person.scan("T2w", skull=True))
    person.dice(result.labels)["GM"], person.volumes_ml["GM"]

The anatomy is the atlas's, moved, bent and given folds of its own, so that copying the atlas does not score well.
A `regional` person lies further from the atlas, has nuclei, and has tissues whose contrast varies from place to place.
"""

import itertools
from dataclasses import dataclass, field
from functools import cache

import nibabel as nib
import numpy as np
from scipy import ndimage, special

from mriseg.atlas.atlas import TISSUES
from mriseg.atlas.icbm152 import icbm152

# Proton density, T1 and T2 in milliseconds: round figures for 1.5 T.
BRAIN = {"CSF": (1.0, 4000, 2000), "GM": (0.82, 1200, 95), "WM": (0.7, 600, 75)}
SURROUNDINGS = {"bone": (0.08, 400, 30), "muscle": (0.7, 1000, 45), "fat": (0.9, 280, 70)}
# Spin echoes: repetition, echo and inversion times in milliseconds.
SEQUENCES = {"T1w": (450, 10, None), "T2w": (4000, 100, None), "PDw": (8000, 12, None), "FLAIR": (9000, 110, 2500)}

FIELD_OF_VIEW_MM = np.array([184, 220, 184])
CENTRE_MM = np.array([0, -18, 10])
BEND_MM = 2.5
FOLD_STRENGTH = 0.6
SKULL_MM = 6

REGIONAL_BEND_MM, REGIONAL_FOLD_STRENGTH = 3.5, 1.0
# How far a region's look lies from its own tissue's towards the other solid tissue's, as myelin and iron make it.
NUCLEI = {"thalamus": 0.5, "caudate": 0.15, "putamen": 0.4, "pallidum": 0.65}
CEREBELLAR_WHITE = 0.3
MOST_DRIFT, DRIFT_MM = 0.4, 40  # of the same kind, over the cortex and the white matter; no bias field can undo it


def tissue_levels(contrast):
    """Each tissue's intensity in a scan without noise or shading. The brain's brightest tissue has 1000."""
    repetition, echo, inversion = SEQUENCES[contrast]
    density, t1, t2 = np.array([*BRAIN.values(), *SURROUNDINGS.values()]).T
    left = np.exp(-repetition / t1)
    recovered = 1 - left if inversion is None else np.abs(1 - 2 * np.exp(-inversion / t1) + left)
    signal = density * recovered * np.exp(-echo / t2)
    return dict(zip([*BRAIN, *SURROUNDINGS], 1000 * signal / signal[: len(BRAIN)].max(), strict=True))


@dataclass(frozen=True, eq=False)
class Phantom:
    affine: np.ndarray
    fractions: dict[str, np.ndarray]  # of CSF, GM and WM; they sum to 1 in the mask and to 0 outside
    surroundings: dict[str, np.ndarray]
    nuclei: dict[str, np.ndarray] = field(default_factory=dict)  # the mask of each
    likeness: dict[str, np.ndarray] = field(default_factory=dict)  # of GM to WM, and of WM to GM, from 0 to 1

    @property
    def mask(self):
        return sum(self.fractions.values()) > 0

    @property
    def labels(self):
        """0 outside, 1 CSF, 2 GM, 3 WM."""
        return ((np.argmax(list(self.fractions.values()), axis=0) + 1) * self.mask).astype(np.uint8)

    @property
    def volumes_ml(self):
        return {name: share.sum() * np.linalg.det(self.affine) / 1000 for name, share in self.fractions.items()}

    def image(self, data):
        """An array on this grid, such as `mask` or `labels`, as a NIfTI image."""
        return nib.Nifti1Image(data.astype(np.uint8) if data.dtype == bool else data, self.affine)

    def scan(self, contrast="T1w", *, noise=0.03, shading=0.2, skull=False, seed=0):
        """`noise` is Rician, as a share of the brightest tissue; `shading` is the gain's range over the brain."""
        rng = np.random.default_rng([seed, list(SEQUENCES).index(contrast)])
        levels, mask = tissue_levels(contrast), self.mask
        step = levels["WM"] - levels["GM"]
        levels["GM"] += step * self.likeness.get("GM", 0)
        levels["WM"] -= step * self.likeness.get("WM", 0)
        signal = sum(levels[name] * share for name, share in (self.fractions | self.surroundings).items())
        coil = rng.normal(size=(3, 1, 1, 1))
        places = np.indices(mask.shape) / np.reshape(mask.shape, (3, 1, 1, 1)) - 0.5
        distance = np.linalg.norm(places - coil / np.linalg.norm(coil), axis=0)
        gain = np.exp(-shading * (distance - distance[mask].mean()) / np.ptp(distance[mask]))
        real, imaginary = rng.normal(0, 1000 * noise, (2, *mask.shape))
        magnitude = np.hypot(signal * gain + real, imaginary)
        return self.image((magnitude if skull else magnitude * mask).astype(np.float32))

    def moved(self, motion):
        """The same person after a `rigid_motion` in the scanner, on the same grid."""
        to_before = np.linalg.inv(motion @ self.affine) @ self.affine

        def carried(shares):
            return {name: ndimage.affine_transform(share, to_before, order=0) for name, share in shares.items()}

        return Phantom(self.affine, *map(carried, (self.fractions, self.surroundings, self.nuclei, self.likeness)))

    def dice(self, labels):
        """Each tissue's overlap with a label image on this grid."""
        found, truth = voxels(labels), self.labels
        return {name: dice(found == label, truth == label) for label, name in enumerate(TISSUES, 1)}


@cache
def make_phantom(person=0, voxel_mm=2.0, fluid_mm=1.5, regional=False):
    """`person` seeds the anatomy; `voxel_mm` is one size or a tuple of three; `fluid_mm` parts brain from skull."""
    rng = np.random.default_rng(person)
    spacing = np.broadcast_to(voxel_mm, 3)
    shape = np.rint(FIELD_OF_VIEW_MM / spacing).astype(int)
    affine = nib.affines.from_matvec(np.diag(spacing), CENTRE_MM - (shape - 1) * spacing / 2)

    atlas = icbm152().maps(*TISSUES, "depth", "T1w")
    bend_mm, fold_strength = (REGIONAL_BEND_MM, REGIONAL_FOLD_STRENGTH) if regional else (BEND_MM, FOLD_STRENGTH)
    places = _bent_places(shape, affine, bend_mm, rng)
    *odds, depth, template = _read(atlas, places, "nearest")
    depth += fluid_mm
    folded = [part * np.exp(fold_strength * _random_field(shape, 5, rng)) for part in odds]
    nuclei, likeness = _regions(places, rng) if regional else ({}, {})
    for nucleus in nuclei.values():
        folded = [np.where(nucleus, tissue == "GM", part) for tissue, part in zip(TISSUES, folded, strict=True)]
    fractions = dict(zip(TISSUES, _sharpened(np.array(folded)) * (depth > 0), strict=True))
    return Phantom(affine, fractions, _surroundings(depth, template, spacing), nuclei, likeness)


def rigid_motion(degrees, shift_mm=(0, 0, 0)):
    """The affine that turns a head about its centre, by `degrees` round x, y and z, and then shifts it."""
    rotation = nib.eulerangles.euler2mat(*np.radians(degrees[::-1]))
    return nib.affines.from_matvec(rotation, CENTRE_MM - rotation @ CENTRE_MM + shift_mm)


def voxels(image):
    return np.asanyarray(image.dataobj)


def dice(found, truth):
    return 2 * np.count_nonzero(found & truth) / (np.count_nonzero(found) + np.count_nonzero(truth))


def _random_field(shape, wavelength_mm, rng):
    """Smooth, of deviation about 1, and the same for any voxel size."""
    knots = rng.normal(size=FIELD_OF_VIEW_MM // wavelength_mm + 1).astype(np.float32)
    for axis, size in enumerate(shape):
        spline = ndimage.zoom(np.eye(knots.shape[axis]), (size / knots.shape[axis], 1), mode="reflect", grid_mode=True)
        knots = np.moveaxis(np.tensordot(spline.astype(np.float32), knots, (1, axis)), 0, axis)
    return knots


def _read(maps, places, mode):
    indices = np.moveaxis(nib.affines.apply_affine(np.linalg.inv(maps.affine), places), -1, 0)
    return [ndimage.map_coordinates(part, indices, order=1, mode=mode) for part in maps.data]


def _regions(places, rng):
    """The nuclei, and each solid tissue's likeness to the other."""
    atlas = icbm152()
    shares = {key: _read(atlas.maps(f"region-{key}"), places, "constant")[0] for key in (*NUCLEI, "cerebellar-white")}
    priors = np.array(_read(atlas.priors(), places, "nearest")[: len(TISSUES)])
    nuclei = {key: (shares[key] > 0.5) & (priors.argmin(axis=0) == TISSUES.index("GM")) for key in NUCLEI}
    grey, white = (MOST_DRIFT * special.ndtr(_random_field(places.shape[:3], DRIFT_MM, rng)) for _ in range(2))
    for key, nucleus in nuclei.items():
        grey[nucleus] = NUCLEI[key]
    white = np.maximum(white / 2, CEREBELLAR_WHITE * shares["cerebellar-white"])
    return nuclei, {"GM": grey, "WM": white}


def _bent_places(shape, affine, bend_mm, rng):
    """Where each voxel lies in the atlas, in millimetres. The atlas is larger than most heads."""
    places = nib.affines.apply_affine(affine, np.moveaxis(np.indices(shape), 0, -1)) - CENTRE_MM
    pose = nib.eulerangles.euler2mat(*rng.uniform(-0.1, 0.1, 3)) * rng.uniform(1.03, 1.12, 3)
    bend = np.stack([bend_mm * _random_field(shape, 35, rng) for _ in range(3)], axis=-1)
    return places @ pose.T + CENTRE_MM + rng.uniform(-3, 3, 3) + bend


def _sharpened(odds):
    """Give each eighth of a voxel wholly to its likeliest tissue, so that only voxels on a border are mixed."""
    fractions = np.zeros_like(odds)
    for corner in itertools.product((-1, 1), repeat=3):
        there = odds
        for axis, step in enumerate(corner, 1):
            there = 0.75 * there + 0.25 * np.roll(there, step, axis)
        fractions += there.argmax(axis=0) == np.arange(len(odds)).reshape(-1, 1, 1, 1)
    return fractions / 8


def _surroundings(depth, template, spacing):
    """A shell of bone round the brain, then muscle, with fat under the skin."""
    head = (ndimage.gaussian_filter(template, 3 / spacing) > 0.15) | (depth > -SKULL_MM - 5)
    bone, flesh = depth > -SKULL_MM, (depth <= -SKULL_MM) & head
    deep = ndimage.gaussian_filter(np.float32(head), 4 / spacing) > 0.85
    layers = {"bone": bone, "muscle": flesh & deep, "fat": flesh & ~deep}
    return {name: ndimage.gaussian_filter(np.float32(layer), 0.5) * (depth <= 0) for name, layer in layers.items()}
