"""What comparing visits needs of each, and the ways of reading it that the registrations share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.resampling import Image, blur, grow_region, interpolate, transformed, within

SMOOTH_MM = 0.8
_VARIANCE_OVER_MEDIAN_SQUARE = 2.2  # of Gaussian errors
_LEAST_VARIANCE = 1e-7  # of images near 1; a scan does not differ from itself at all


@dataclass(frozen=True, eq=False)
class Visit:
    """Arrays on one grid in working order, whose millimetres are magnified to a human's.

    Attributes
    ----------
    images : (contrasts, ...) corrected for bias, with no signal at 0 and tissue near 1. The first is the one measured
    shown : (contrasts, ...) where each image can be trusted: the brain, and in a whole head the skull round it
    mask : the brain with its fluid
    lesions : of the white matter, or None if they were not looked for
    turn : (3, 3) the head's rotation from the atlas's pose, or from the header's if there is no atlas
    centre : (3,) millimetres of a point that is much the same in every scan of this head
    """

    images: Image
    shown: np.ndarray
    mask: np.ndarray
    lesions: np.ndarray | None
    turn: np.ndarray
    centre: np.ndarray
    has_skull: bool

    @cached_property
    def guides(self) -> np.ndarray:
        """The voxels that may guide the brain's registration."""
        guides = self.mask & self.shown[0]
        if self.lesions is not None and self.lesions.any():  # or their growth would be taken for the tissue's
            guides &= ~dilated(self.lesions, 1)
        return guides

    @cached_property
    def smooth(self) -> Image:
        """The first image, blurred enough to be sampled every 2 mm."""
        return self.images.holding(blur(self.images.data[0], SMOOTH_MM / self.images.spacing))

    @cached_property
    def overview(self) -> Image:
        """Three coarse channels: the first image at its guides, where those are, and the mask."""
        channels = self.images.data[0] * self.guides, self.guides, self.mask
        parts = [self.images.holding(channel).coarsened(2) for channel in channels]
        return parts[0].holding(np.stack([part.data for part in parts]))


def dilated(mask: np.ndarray, steps: int) -> np.ndarray:
    return grow_region(mask, np.ones_like(mask), steps)


def blurred_within(values: np.ndarray, known: np.ndarray, sigma: float | np.ndarray) -> np.ndarray:
    """A blur of `sigma` voxels that takes nothing from outside `known`, and so extends the values a little past it."""
    sums, support = blur(values * known, sigma), blur(known, sigma)
    sums /= np.maximum(support, np.float32(1e-3), out=support)
    return sums


def blurred_where_shown(weighted: Image, sigma_mm: float) -> Image:
    """From the channels (values times weights, weights), the blurred values and the share of the blur that is known."""
    total, support = blurred = blur(weighted.data[:2], sigma_mm / weighted.spacing)
    total /= np.maximum(support, np.float32(1e-3))
    return weighted.holding(blurred)


def carried(image: Image, to_image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The image at `points` (3, ...) of a space that `to_image` takes to its millimetres; 0 outside its grid."""
    voxels = transformed(np.linalg.solve(image.affine, to_image), points)
    return interpolate(image.data, voxels) * within(voxels, image.shape)


def robust_weights(squared_errors: np.ndarray, typical: np.ndarray, outlier: float) -> np.ndarray:
    """Cauchy's, which are a half at `outlier` deviations. `typical` is a sample of the squared errors."""
    variance = _VARIANCE_OVER_MEDIAN_SQUARE * np.median(typical) + _LEAST_VARIANCE
    return 1 / (1 + squared_errors / np.float32(outlier**2 * variance))
