"""The edge of a scan that was stripped and then resampled, whose outermost voxels are part cortex and part nothing."""

import numpy as np

from mriseg.resampling import blur, grow_region

DIM = 0.73  # of the darkest tissue's level; no tissue or mixture of them is dimmer
DIM_SHARE = 0.2  # of the outermost voxels, above which the edge has been blurred


def with_filled_edge(
    values: np.ndarray, mask: np.ndarray, content: np.ndarray, fluid: float, grey: float
) -> np.ndarray:
    """`values` (n,) with fluid in place of the nothing, so that the edge's grey matter counts in its true share."""
    outermost = values[grow_region(~content, mask, 1)[mask]]
    if np.count_nonzero(outermost < DIM * min(fluid, grey)) <= DIM_SHARE * len(outermost):
        return values
    edge = blur(~content, 0.6)[mask] > 0.02  # those that meet the background at a face or along an edge
    inner = np.zeros((2, *mask.shape), np.float32)
    inner[0][mask], inner[1][mask] = values * ~edge, ~edge
    total, weight = (channel[mask] for channel in blur(inner, 1.0))
    # A voxel would look like those within it if it were full.
    full = np.maximum(total / np.maximum(weight, np.float32(1e-6)), min(fluid, grey))
    return values + edge * fluid * np.clip(1 - values / full, 0, 1)
