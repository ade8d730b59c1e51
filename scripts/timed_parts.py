"""The processes that time_features.py starts. Each imports only what it needs, since that is part of what is timed."""

import io
import itertools
import logging
import sys
import tempfile
import time
from contextlib import redirect_stdout
from pathlib import Path

FINE_MM = 0.45
LEVELS = {"T2w": (1000, 420, 300), "PDw": (1000, 860, 720)}  # of CSF, GM and WM


def inputs(head: str, scratch: str, cohort_size: str) -> None:
    """Stripped, coarse and fine copies of a head, two more contrasts, a result, other labels, strokes and a cohort."""
    import nibabel as nib
    import numpy as np
    from nibabel.processing import resample_to_output

    import mriseg

    folder, image, rng = Path(scratch), nib.as_closest_canonical(nib.load(head)), np.random.default_rng(0)
    found = mriseg.segment(image)
    mask, values = np.asarray(found.mask.dataobj), image.get_fdata(dtype=np.float32)
    white = np.median(values[np.asarray(found.labels.dataobj) == 3])

    def save(name: str, clean: np.ndarray, affine: np.ndarray = image.affine) -> None:
        noisy = np.abs(clean + 30 * rng.standard_normal(clean.shape, np.float32)) + 1
        nib.save(nib.Nifti1Image((noisy * (clean > 0)).astype(np.int16), affine), folder / f"{name}.nii.gz")

    values *= 1000 / white
    save("head_T1w", values)
    save("misnamed_T1w", values, image.affine[[0, 2, 1, 3]] * [[1], [-1], [1], [1]])
    save("stripped_T1w", values * mask)
    for contrast, levels in LEVELS.items():
        save(f"stripped_{contrast}", np.tensordot(levels, [part.get_fdata() for part in found.fractions.values()], 1))
    for name, source, millimetres in (("small", values * mask, 2), ("large", values, FINE_MM)):
        resampled = resample_to_output(nib.Nifti1Image(source, image.affine), millimetres, order=1)
        save(f"{name}_T1w", np.asarray(resampled.dataobj), resampled.affine)
    (folder / "cohort").mkdir()
    for number in range(int(cohort_size)):
        save(f"cohort/sub-{number}_T1w", values * mask)
    mriseg.segment(folder / "stripped_T1w.nii.gz").save(folder / "result")
    other = mriseg.segment(folder / "stripped_T2w.nii.gz").labels
    nib.save(other, folder / "other_dseg.nii.gz")
    strokes = np.asarray(other.dataobj) * (rng.random(mask.shape) < 2e-4)
    nib.save(nib.Nifti1Image(strokes, image.affine), folder / "scribbles.nii.gz")


def peer(*paths: str) -> None:
    """N4 on each stripped image and then Atropos, with the settings that antspyx's manual shows."""
    import ants

    images = [ants.image_read(path) for path in paths]
    mask = ants.threshold_image(images[0], low_thresh=1e-6)
    corrected = [ants.n4_bias_field_correction(image, mask) for image in images]
    found = ants.atropos(corrected if len(paths) > 1 else corrected[0], mask, i="Kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")
    with tempfile.TemporaryDirectory() as out:
        ants.image_write(found["segmentation"], f"{out}/labels.nii.gz")


def floor(path: str) -> None:
    """Start Python, import what reading and writing need, read the scan, and write eight volumes like ours."""
    marks = [("Importing", time.time())]
    import numpy as np

    from mriseg.io import nifti_bytes, read_volume

    marks.append(("Reading", time.time()))
    volume = read_volume(path)
    marks.append(("Writing", time.time()))
    byte_map = (volume.data * np.float32(0.05)).astype(np.uint8)
    with tempfile.TemporaryDirectory() as out:
        for number, array in enumerate([volume.data] + [byte_map] * 7):
            Path(out, f"{number}.nii.gz").write_bytes(nifti_bytes(volume.grid, array))
    print_stages("Floor", marks)


def call(path: str) -> None:
    """A call in a Python that has made one before, as in a notebook or a loop."""
    import mriseg

    mriseg.segment(path)
    start = time.perf_counter()
    mriseg.segment(path)
    print(time.perf_counter() - start)


def stages(path: str) -> None:
    """The command's own progress messages mark its stages."""
    marks = [("Importing", time.time())]

    def note(record: logging.LogRecord) -> bool:
        if marks[-1][0] != "Writing":  # the last stage; what follows it are results
            marks.append((record.getMessage().partition(" to ")[0], record.created))
        return False

    logging.getLogger("mriseg").addFilter(note)
    from mriseg.cli import main

    with tempfile.TemporaryDirectory() as out, redirect_stdout(io.StringIO()):
        main(["segment", path, "-o", out])
    print_stages("Stage", marks)


def print_stages(title: str, marks: list[tuple[str, float]]) -> None:
    print(f"\n| {title} | Seconds |\n|---|---|")
    for (name, start), (_, end) in itertools.pairwise([*marks, ("", time.time())]):
        print(f"| {name} | {end - start:.2f} |")


def cluster(name: str, n_rows: str) -> None:
    """Three clusters in three features; the time to fit and label every row."""
    from sklearn.cluster import KMeans
    from sklearn.datasets import make_blobs

    from mriseg.cluster import T2SFPC

    rows = make_blobs(int(float(n_rows)), 3, centers=3, cluster_std=2, random_state=0)[0]
    estimator = KMeans(3, n_init=1, random_state=0) if name == "KMeans" else T2SFPC(3)
    start = time.perf_counter()
    estimator.fit(rows)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    part, *arguments = sys.argv[1:]
    if part in ("KMeans", "T2SFPC"):
        cluster(part, *arguments)
    else:
        {"inputs": inputs, "peer": peer, "floor": floor, "call": call, "stages": stages}[part](*arguments)
