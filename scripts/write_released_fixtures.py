"""Write the files that tests/released/ opens, with the release that they stand for.

    mkdir RELEASE && git archive 650bfc7 | tar -x -C RELEASE
    PYTHONPATH=RELEASE:RELEASE/tests python scripts/write_released_fixtures.py tests/released/data

Everything comes from that release's generated phantom. Never write them with later code: they are what users have.
"""

import argparse
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import nibabel as nib
import numpy as np
from scipy import ndimage

import mriseg

from phantom import make_phantom, voxels

VOXEL_MM = 4.0
FIELD_STEP_MM = 0.5
PAINTED_LABEL = 7
PAINTED_VOXELS = 40
EDITED_VOXELS = 125  # 8 mL


def write_cohort(folder: Path) -> None:
    """Two people, of whom the first has white matter relabelled as grey, and measured."""
    (folder / "scans").mkdir(parents=True)
    for person in range(2):
        scan = make_phantom(person, VOXEL_MM).scan("T1w")
        nib.save(
            nib.Nifti1Image(voxels(scan).astype(np.int16), scan.affine), folder / f"scans/sub-0{person + 1}_T1w.nii.gz"
        )
    mriseg.run_cohort(folder / "scans", folder / "out", jobs=1, progress=False)
    result = mriseg.load(folder / "out/sub-01_mriseg")
    labels = voxels(result.labels).copy()
    pure_white = np.argwhere((voxels(result.fractions["WM"]) == 1) & (labels == 3))
    labels[tuple(pure_white[:EDITED_VOXELS].T)] = 2
    nib.save(nib.Nifti1Image(labels, result.labels.affine), folder / "out/sub-01_mriseg/sub-01_dseg.nii.gz")
    mriseg.run_cohort(folder / "scans", folder / "out", jobs=1, progress=False)
    for lock in folder.rglob("*.lock"):
        lock.unlink()


def write_with_regions(folder: Path, scan: Path) -> None:
    phantom = make_phantom(0, VOXEL_MM)
    # The displacement field is on the template's 2 mm grid whatever the scan, and takes 7 MB unless it is rounded.
    segmentation = sys.modules[mriseg.segment.__module__]
    exact = segmentation.fitted_field
    with patch.object(
        segmentation, "fitted_field", lambda *given: np.rint(exact(*given) / FIELD_STEP_MM) * FIELD_STEP_MM
    ):
        mriseg.segment(scan, space="MNI").save(folder)
    heights = np.indices(phantom.mask.shape)[2]
    halves = np.where(heights < heights.mean(), 1, 2) * phantom.mask
    mriseg.measure(folder, regions=phantom.image(halves.astype(np.uint8)), regions_space="scan")


def write_painted(folder: Path) -> None:
    """T1w and FLAIR, with a lesion in the left white matter that strokes make a class of."""
    phantom = make_phantom(0, VOXEL_MM)
    lesion = ndimage.binary_erosion(phantom.labels == 3)
    lesion[len(lesion) // 2 :] = False
    gains = {"T1w": 0.75, "FLAIR": 1.7}
    scans = [phantom.image(voxels(phantom.scan(name)) * np.where(lesion, gain, 1)) for name, gain in gains.items()]
    strokes = np.zeros(lesion.shape, np.uint8)
    strokes.flat[np.random.default_rng(0).choice(np.flatnonzero(lesion), PAINTED_VOXELS, replace=False)] = PAINTED_LABEL
    mriseg.segment(scans, contrasts=list(gains), scribbles=phantom.image(strokes)).save(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the released formats' test files.")
    parser.add_argument("out", type=Path, help="a new folder")
    out = parser.parse_args().out
    write_cohort(out / "cohort")
    scan = out / "cohort/scans/sub-01_T1w.nii.gz"
    write_with_regions(out / "mni_and_regions", scan)
    shutil.copy(out / "mni_and_regions/sub-01_model.json", out / "model.json")
    write_painted(out / "painted")
    mriseg.segment(scan, classes=4, atlas=False).save(out / "discovered")
    mriseg.fit(out / "cohort/scans", jobs=1).save(out / "pooled_model.json")
    labels = [out / f"{name}/sub-01_dseg.nii.gz" for name in ("mni_and_regions", "cohort/out/sub-01_mriseg")]
    phantom = make_phantom(0, VOXEL_MM)
    mriseg.fuse([*labels, phantom.image(phantom.labels)]).save(out / "fusion")


if __name__ == "__main__":
    main()
