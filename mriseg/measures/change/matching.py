"""The differences between visits that are the scanner's: bias field, sharpness and contrast.

Thinner cortex also looks darker, so the tissues' levels are compared only in their flattest voxels, far from borders.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import GM, WM
from mriseg.preprocess.visits.gains import fit_gains
from mriseg.preprocess.visits.sharpness import curvatures
from mriseg.preprocess.visits.visit import Visit, blurred_within, dilated
from mriseg.resampling import blur

# Of tissue's intensity, or of fluid's if that is brighter. Between rescans, a level varies by less than half of this.
OTHER_CONTRAST = 0.015
OTHER_SHARPNESS = 0.15  # of a blur's variance, in square voxels; rescans differ by a fifth of this
_NOISE_BLUR = 0.5  # voxels. Without it, the noisier visit would seem to have more of each border
_INSTRUMENT_BLUR = 1.2  # voxels
_PURE = 0.9  # of a voxel
# Of each tissue's pure voxels, the share that is flat enough to show its level; and grey matter's, to show the gain.
_FLATTEST, _FLAT_GREY = (0.1, 0.2, 0.4), 0.5
_FEWEST_VOXELS = 100
_SAMPLE_VOXELS = 80_000
_KNOTS = 7  # of the functions of intensity that stand for real change while sharpness is fitted


@dataclass(frozen=True, eq=False)
class Matched:
    """One contrast of every visit.

    Attributes
    ----------
    differences : (visits, ...) from the `mean`, without those of the scanner; 0 where any visit is unknown
    gains : (visits, ...) each visit's bias field over the mean's
    levels : (tissues,) of the mean
    offsets : (visits, tissues) of each visit's levels from those
    blurs : (visits, 3) the variance by which each is blurrier than the mean along each axis, in square voxels
    """

    mean: np.ndarray
    differences: np.ndarray
    gains: np.ndarray
    levels: np.ndarray
    offsets: np.ndarray
    blurs: np.ndarray

    @property
    def contrast_differs(self) -> bool:
        return bool((np.ptp(self.offsets, axis=0) > OTHER_CONTRAST * np.maximum(self.levels, 1)).any())

    @property
    def sharpness_differs(self) -> bool:
        return bool(np.ptp(self.blurs, axis=0).max() > OTHER_SHARPNESS)


def match(images: np.ndarray, known: np.ndarray, fractions: np.ndarray) -> Matched:
    """`images` (visits, ...) are in register, all `known` in the same voxels, and of these tissue `fractions`."""
    smooth = blurred_within(images, known, _NOISE_BLUR)
    mean = smooth.mean(axis=0)
    inner = ~dilated(~(known & fractions.any(axis=0)), 2)  # away from the skull, and from lesions
    inner = inner if np.count_nonzero(inner) > _FEWEST_VOXELS else known
    slopes = np.sqrt(sum(np.square(slope) for slope in np.gradient(mean)))
    flat, even = _flat_voxels(blur(slopes * known, 1.0), inner, fractions)
    levels = np.array([np.median(mean.take(voxels)) for voxels in flat])

    gains = fit_gains(smooth, flat[WM], even)

    differences = smooth  # in place, as these arrays are large
    for line, gain in zip(differences, gains, strict=True):
        line -= gain * mean

    bends = curvatures(mean)
    bends *= inner
    blurs = _blurs(differences, mean, slopes, bends, inner, levels)
    for line, own in zip(differences, blurs.astype(np.float32), strict=True):
        line -= np.tensordot(own / 2, bends, 1)
        line *= known
    offsets = np.array([[line.take(voxels).mean() for voxels in flat] for line in differences])
    order, values = np.argsort(levels), mean[known]
    for line, own in zip(differences, offsets, strict=True):
        line[known] -= np.interp(values, levels[order], own[order])
    return Matched(mean, differences, gains, levels, offsets, blurs)


def _flat_voxels(
    roughness: np.ndarray, inner: np.ndarray, fractions: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Each tissue's voxels that lie far from its borders, as flat indices; and the grey ones that show the gain."""

    def flattest(tissue: int, share: float) -> np.ndarray:
        voxels = np.flatnonzero(inner & (fractions[tissue] > _PURE))
        if len(voxels) < _FEWEST_VOXELS:  # thick slices may leave no voxel pure
            voxels = np.flatnonzero(inner)
            voxels = voxels[np.argsort(fractions[tissue].take(voxels), kind="stable")[-_FEWEST_VOXELS:]]
        own = roughness.take(voxels)
        return voxels[own <= np.quantile(own[::3], share)]

    return [flattest(*pair) for pair in enumerate(_FLATTEST)], flattest(GM, _FLAT_GREY)


def _blurs(
    differences: np.ndarray,
    mean: np.ndarray,
    slopes: np.ndarray,
    bends: np.ndarray,
    inner: np.ndarray,
    levels: np.ndarray,
) -> np.ndarray:
    """A regression on the curvatures, beside what a shift of borders or a change of contrast would explain."""
    used = np.flatnonzero(inner)
    used = used[:: len(used) // _SAMPLE_VOXELS + 1]
    knots = np.linspace(levels.min(), levels.max(), _KNOTS)
    bands = np.array([np.interp(mean.take(used), knots, heights) for heights in np.eye(_KNOTS)])
    columns = np.vstack([bends.reshape(3, -1)[:, used], bands, bands * slopes.take(used)])
    # A noisier visit has more of the finest detail, but is no sharper. Smoother curvatures hold little of its noise.
    instruments = np.vstack(
        [curvatures(blurred_within(mean, inner, _INSTRUMENT_BLUR)).reshape(3, -1)[:, used], columns[3:]]
    )
    targets = differences.reshape(len(differences), -1)[:, used]
    return 2 * np.linalg.lstsq(instruments @ columns.T, instruments @ targets.T)[0][:3].T


def in_one_protocol(visits: Sequence[Visit], matched: Matched, voxel_mm: float) -> list[Visit]:
    """The visits, with their first images given the mean's contrast and the blurriest one's sharpness."""
    order, alike = np.argsort(matched.levels), []
    for visit, offsets, blurs in zip(visits, matched.offsets, matched.blurs, strict=True):
        images = visit.images.data.copy()
        if matched.contrast_differs:
            images[0] -= np.interp(images[0], (matched.levels + offsets)[order], offsets[order])
        if matched.sharpness_differs:
            sigma = np.sqrt(matched.blurs.max(axis=0) - blurs) * voxel_mm / visit.images.spacing
            images[0] = blurred_within(images[0], visit.shown[0] | visit.mask, sigma)
        alike.append(replace(visit, images=visit.images.holding(images)))
    return alike
