"""Segment the sample and draw docs/images/sample.png: the scan above, its tissues below."""

from pathlib import Path

import matplotlib.pyplot as plt
import nibabel as nib
import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

import mriseg
from mriseg.io.labels import class_colours

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "sample_data/colin27_T1w.nii.gz"
PICTURE = ROOT / "docs/images/sample.png"
CUTS = ((2, 82), (1, 108), (0, 78))  # axis and slice: through the deep nuclei, the hippocampi and a ventricle


def main() -> None:
    result = mriseg.segment(SAMPLE)
    scan, labels = (np.asanyarray(image.dataobj) for image in (nib.load(SAMPLE), result.labels))
    colours = np.array(class_colours(result.model)) / 255
    white = 1.15 * np.percentile(scan[labels > 0], 99)
    shapes = [np.delete(scan.shape, axis) for axis, _ in CUTS]

    plt.style.use("dark_background")
    figure, panels = plt.subplots(
        2, len(CUTS), figsize=(9, 6.4), width_ratios=[wide / high for wide, high in shapes], layout="constrained"
    )
    for column, (axis, index) in zip(panels.T, CUTS, strict=True):
        for panel in column:
            panel.imshow(scan.take(index, axis).T, "gray", vmin=0, vmax=white, origin="lower")
            panel.set_axis_off()
        tissues = np.ma.masked_equal(labels.take(index, axis).T, 0)
        column[1].imshow(
            tissues, ListedColormap(colours), vmin=1, vmax=len(colours), origin="lower", interpolation="nearest"
        )
    keys = [
        Patch(color=colour, label=entry.long_name) for colour, entry in zip(colours, result.model.classes, strict=True)
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False, fontsize=12)
    figure.savefig(PICTURE, dpi=100)


if __name__ == "__main__":
    main()
