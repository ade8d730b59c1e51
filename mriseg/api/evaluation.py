"""Scoring a label volume against a reference."""

from dataclasses import asdict
from typing import Any

import numpy as np

from mriseg.atlas.atlas import TISSUES
from mriseg.errors import InputError
from mriseg.io import Source, read_labels
from mriseg.measures.overlap import compare
from mriseg.parallel import in_parallel, using_threads
from mriseg.preprocess.scan import in_working_order
from mriseg.resampling import Image


def evaluate(labels: Source, reference: Source) -> dict[str, dict[str, Any]]:
    """For each label: `dice`, `hd95_mm`, `volume_ml`, `reference_ml` and `volume_difference_percent`.

    The keys are CSF, GM and WM if neither volume has a label above 3, and otherwise the labels' numbers.
    The two must have the same voxels, in any axis order.
    """
    with using_threads(None):
        ours, theirs = in_parallel(read_labels, (labels, reference))
        found, wanted = (in_working_order(Image(volume.data, volume.grid.affine)) for volume in (ours, theirs))
        if found.shape != wanted.shape or not np.allclose(found.affine, wanted.affine, atol=0.02 * found.spacing.min()):
            raise InputError(f"{ours.name}: is not on the grid of {theirs.name}; resample one by nearest neighbour.")
        if not (wanted.data.any() or found.data.any()):
            raise InputError(f"{ours.name}: is empty, and so is {theirs.name}; give two label volumes.")
        agreements = compare(found.data, wanted.data, found.affine)
    return {
        TISSUES[label - 1] if max(agreements) <= len(TISSUES) else str(label): {
            "label": label,
            **asdict(agreement),
            "volume_difference_percent": agreement.volume_difference_percent,
        }
        for label, agreement in agreements.items()
    }
