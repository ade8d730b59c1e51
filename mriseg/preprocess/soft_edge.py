"""The edge of a scan that was stripped and then resampled, whose outermost voxels are part cortex and part nothing."""

import numpy as np

from mriseg.preprocess.skull_stripping import grow_region
from mriseg.resampling import blur

DIM = 0.7  # of the darkest tissue's level; no tissue or mixture of them is dimmer
DIM_SHARE = 0.2  # of the outermost voxels, above which the edge has been blurred


def with_filled_edge(values: np.ndarray, mask: np.ndarray, content: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """`values` (n,) with fluid in place of the nothing, so that the edge's grey matter counts in its true share."""
    fluid, grey, _ = levels.tolist()
    outermost = values[grow_region(~content, mask, 1)[mask]]
    if np.count_nonzero(outermost < DIM * levels.min()) <= DIM_SHARE * len(outermost):
        return values
    edge = blur(~content, 0.6)[mask] > 0.02  # those that meet the background at a face or along an edge
    return values + edge * fluid * np.clip(1 - values / grey, 0, 1, dtype=np.float32)
