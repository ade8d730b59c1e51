"""Checks on what a header claims, made before any memory is set aside for its voxels."""

import math
from collections.abc import Sequence

from mriseg.io.refusal import COPY_AGAIN, Unusable

MOST_VOXELS = 2_000_000_000  # a 256 mm cube at 0.3 mm has 621 million
LONGEST_AXIS = 32_767  # the most that a NIfTI-1 output can hold
GREATEST_COMPRESSION = 1_032  # the bound of deflate


def spatial_shape(claimed: Sequence[int]) -> tuple[int, ...]:
    """The two or three axes of one image of a size that can be segmented."""
    shape = tuple(int(length) for length in claimed)
    size = " x ".join(map(str, shape))
    if not shape or min(shape) < 1:
        raise Unusable(f"the header gives an impossible size ({size or 'no axes'})", COPY_AGAIN)
    if (volumes := math.prod(shape[3:])) > 1:
        raise Unusable(f"is a time series or other stack of {volumes} volumes", "save one volume, or their mean, as 3D")
    if sum(length > 1 for length in shape) < 2:
        raise Unusable(f"is not a volume or a slice (size {size})", "give a 3D or 2D image")
    if math.prod(shape) > MOST_VOXELS or max(shape) > LONGEST_AXIS:
        raise Unusable(
            f"the header claims {size} voxels, over the limit of {MOST_VOXELS:,} in all and {LONGEST_AXIS:,} a side",
            "crop or downsample it, or export it again if the header is wrong",
        )
    return shape[:3]


def require_one_channel(channels: int) -> None:
    if channels > 1:
        raise Unusable(
            f"is a colour image or a series ({channels} values a voxel)", "give one grey-scale image for each contrast"
        )


def require_bytes(needed: int, held: int) -> None:
    if held < needed:
        raise Unusable(f"is cut short: the header claims {needed:,} bytes, more than the file holds", COPY_AGAIN)
