"""What surrounds each voxel."""

import numpy as np

from mriseg.parallel import in_parallel
from mriseg.preprocess.voxel_sample import neighbour_steps
from mriseg.resampling import Image, sides


def neighbour_shares(classes: np.ndarray, n_classes: int, mask: Image) -> np.ndarray:
    """(K, n) out of 255, over the rest of the cube round each voxel, as far as it lies in the mask."""
    labels = np.zeros(mask.shape, np.uint8)
    labels[mask.data] = classes + 1

    def count(label: int) -> np.ndarray:
        own = total = (labels == label).view(np.uint8)
        for axis, step in enumerate(neighbour_steps(mask)):
            if step:
                low, high = sides(axis, step)
                before, total = total, total.copy()
                total[low] += before[high]
                total[high] += before[low]
        return (total - own)[mask.data]

    counts = np.stack(in_parallel(count, range(1, n_classes + 1)))
    scale = np.float32(255) / np.maximum(counts.sum(axis=0, dtype=np.uint8), 1)
    return np.stack([(row * scale + 0.5).astype(np.uint8) for row in counts])
