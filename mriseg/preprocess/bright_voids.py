"""Scans in which air and bone, which give no signal, are not dark. The brain is found in a copy where they are."""

import itertools
from dataclasses import replace

import numpy as np

from mriseg.preprocess.scan import Scan
from mriseg.preprocess.tissue_levels import median, robust_deviation
from mriseg.resampling import Image, blur

VOXEL_MM = 1.5  # of the grid on which the voids are found
NOISY_BACKGROUND = 0.2  # noise over bright tissue's intensity; ordinary scans stay under 0.1
RAISED_BACKGROUND = 0.25  # the air's level over bright tissue's
FLAT_BACKGROUND = 6  # and over its own deviation; Rayleigh noise has 2, and corners that hold tissue up to 4
VOID_DEVIATIONS = 2.5  # of the noise, within which a voxel has the air's level
VOID_TOLERANCE = 0.06  # of bright tissue's intensity; wider, and a noisy scan's cortex would pass for a void
_LEAST_PATCH, _THICK_SLICE_MM = 0.6, 3  # a patch has a sigma of 1 mm or this many voxels, but not across thick slices
_CORNER = 8  # voxels along each side


def with_dark_voids(scan: Scan) -> Scan:
    """For finding the brain only, and not for labelling it."""
    if scan.may_be_stripped:
        return scan
    image = scan.image
    lines = image.data[::6, ::6]
    bright_tissue = np.quantile(lines[lines >= lines.mean()], 0.7)
    air = _corners(image.data)
    if np.quantile(_noise_variance(lines, 2), 0.8) > (NOISY_BACKGROUND * bright_tissue) ** 2:
        voids = _noisy(image)
    elif median(air) > max(RAISED_BACKGROUND * bright_tissue, FLAT_BACKGROUND * robust_deviation(air - median(air))):
        voids = _like(air, image, VOID_TOLERANCE * bright_tissue)
    else:
        return scan
    return replace(scan, image=image.holding(image.data * ~voids))


def _noisy(image: Image) -> np.ndarray:
    """MP2RAGE divides noise by noise. That varies along every axis, but an edge is smooth along at least one."""
    voxel_mm = max(VOXEL_MM, image.spacing.min())
    by_axis = [image.holding(_noise_variance(image.data, axis)).coarsened(voxel_mm, blur=0.7) for axis in range(3)]
    variance = np.min([along.data for along in by_axis], axis=0)
    return by_axis[0].holding(variance).on_grid_of(image) > 0.4 * np.quantile(variance, 0.85)


def _like(air: np.ndarray, image: Image, tolerance: float) -> np.ndarray:
    """In a phase-sensitive scan, no signal lies between fluid and white matter. So may cortex, but it is less flat."""
    level = np.float32(median(air))
    is_like = np.abs(image.data - level) < min(VOID_DEVIATIONS * robust_deviation(air - level), tolerance)
    sigma = np.clip(1 / image.spacing, _LEAST_PATCH, None) * (image.spacing < _THICK_SLICE_MM)
    return is_like & (blur(is_like, sigma) > 0.5)


def _corners(data: np.ndarray) -> np.ndarray:
    """The values in the field of view's eight corners, of which a head fills few."""
    ends = slice(_CORNER), slice(-_CORNER, None)
    return np.concatenate([data[corner].ravel() for corner in itertools.product(ends, repeat=3)])


def _noise_variance(data: np.ndarray, axis: int) -> np.ndarray:
    """Squared second differences, scaled so that their mean is the variance of white noise."""
    return np.square(np.diff(data, 2, axis, prepend=np.float32(0), append=np.float32(0))) / 6
