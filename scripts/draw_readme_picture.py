"""Segment the sample and draw docs/images/sample.png: a slice of the scan, and its tissues, structures and parcels."""

from pathlib import Path

import matplotlib.pyplot as plt
import nibabel as nib
import numpy as np

import mriseg
from mriseg.io.labels import Label, labels_of
from mriseg.io.structure_labels import parcel_labels, structure_labels

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "sample_data/colin27_T1w.nii.gz"
PICTURE = ROOT / "docs/images/sample.png"
AXIAL = np.s_[8:173, 8:209, 80]  # through the deep nuclei
CORONAL = np.s_[8:173, 108, 10:170]  # through the hippocampi
OPACITY = 0.8


def coloured(values: np.ndarray, labels: list[Label]) -> np.ndarray:
    """As RGBA, clear where there is no label."""
    palette = np.zeros((max(label.index for label in labels) + 1, 4))
    for label in labels:
        palette[label.index] = *np.divide(label.colour, 255), OPACITY
    return palette[values]


def main() -> None:
    result = mriseg.segment(SAMPLE)
    scan = nib.load(SAMPLE).get_fdata()
    white = 1.15 * np.percentile(scan[result.mask.get_fdata() > 0], 99)
    structures = structure_labels(result.typed_summary)
    views = [
        ("T1w scan", AXIAL, None, []),
        ("Tissues", AXIAL, result.labels, labels_of(result.model)),
        ("Structures", AXIAL, result.structures, structures),
        ("Structures, coronal", CORONAL, result.structures, structures),
        ("Cortical parcels", AXIAL, result.parcels, parcel_labels(result.typed_summary)),
    ]

    plt.style.use("dark_background")
    figure, panels = plt.subplots(1, len(views), figsize=(11, 2.95), layout="constrained")
    for panel, (title, cut, image, labels) in zip(panels, views, strict=True):
        panel.imshow(scan[cut].T, "gray", vmin=0, vmax=white, origin="lower")
        if image is not None:
            values = np.asanyarray(image.dataobj)[cut].T
            panel.imshow(coloured(values, labels), origin="lower", interpolation="nearest")
        panel.set_axis_off()
        panel.set_anchor("N")
        panel.set_title(title)
    figure.savefig(PICTURE, dpi=130)


if __name__ == "__main__":
    main()
