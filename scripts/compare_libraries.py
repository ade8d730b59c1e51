"""Time our own image operations against those of SciPy, scikit-image and SimpleITK. It needs scikit-image installed.

python scripts/compare_libraries.py [--repeats N]

Each figure is the least CPU time of a whole process on one thread, since importing a library is part of its cost.
Every process imports mriseg and makes the same input; the first row is the time of that alone.
"""

import argparse
import os
import resource
import subprocess
import sys

import numpy as np

from mriseg.preprocess.registration.nonlinear import TISSUE_STAGES, Warp, register_stage
from mriseg.resampling import Image, blur, grow_region, interpolate

LIBRARIES = ("ours", "SciPy", "scikit-image", "SimpleITK")
GRID = (110, 130, 110)  # a brain at 1.5 mm, as in skull stripping
DEMONS_GRID = (60, 72, 60)  # a head at 3 mm
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS"), "1")


def head(shape: tuple[int, ...] = GRID, size: float = 1.0) -> np.ndarray:
    """A folded ellipsoid, with values from 0 to 1."""
    x, y, z = (axis.astype(np.float32) / size for axis in np.ix_(*(np.linspace(-1.2, 1.2, n) for n in shape)))
    return (x * x + y * y + z * z < 1) * (0.6 + 0.4 * np.sin(14 * x) * np.sin(14 * y) * np.sin(14 * z))


def gaussian_blur(library: str) -> None:
    """Ten blurs, with sigmas of 1 to 4 voxels."""
    volume = head()
    for sigma in np.linspace(1, 4, 10):
        if library == "ours":
            blur(volume, sigma)
        elif library == "SciPy":
            from scipy import ndimage

            ndimage.gaussian_filter(volume, sigma)
        elif library == "scikit-image":
            from skimage import filters

            filters.gaussian(volume, sigma)
        else:
            import SimpleITK as sitk

            sitk.SmoothingRecursiveGaussian(sitk.GetImageFromArray(volume), sigma)


def interpolation(library: str) -> None:
    """Four maps, read trilinearly through one displacement field."""
    maps = np.stack([head()] * 4)
    displacement = maps[:3]
    points = np.indices(GRID, np.float32) + displacement
    if library == "ours":
        interpolate(maps, points)
    elif library == "SciPy":
        from scipy import ndimage

        for volume in maps:
            ndimage.map_coordinates(volume, points, order=1, mode="nearest")
    elif library == "scikit-image":
        from skimage import transform

        for volume in maps:
            transform.warp(volume, points, order=1, mode="edge", clip=False)
    else:
        import SimpleITK as sitk

        field = sitk.GetImageFromArray(np.moveaxis(displacement, 0, -1).astype(float), isVector=True)
        warp = sitk.DisplacementFieldTransform(field)
        for volume in maps:
            sitk.Resample(sitk.GetImageFromArray(volume), warp)


def region_growing(library: str) -> None:
    """Fourteen dilations of a seed within a mask."""
    allowed, steps = head() > 0.5, 14
    seed = allowed & (head(size=0.7) > 0)
    if library == "ours":
        grow_region(seed, allowed, steps)
    elif library == "SciPy":
        from scipy import ndimage

        ndimage.binary_dilation(seed, iterations=steps, mask=allowed)
    elif library == "scikit-image":
        from skimage import morphology

        for _ in range(steps):
            seed = morphology.dilation(seed) & allowed
    else:
        import SimpleITK as sitk

        region, mask = (sitk.GetImageFromArray(part.view(np.uint8)) for part in (seed, allowed))
        for _ in range(steps):
            region = sitk.GrayscaleGeodesicDilate(region, mask, runOneIteration=True)


def connected_components(library: str) -> None:
    """The part of a mask that is connected to a seed. Ours stops after 11 voxels, as skull stripping needs."""
    mask = head() > 0.5
    seed = mask & (head(size=0.8) > 0)
    if library == "ours":
        grow_region(seed, mask, 11)
        return
    if library == "SciPy":
        from scipy import ndimage

        labels = ndimage.label(mask)[0]
    elif library == "scikit-image":
        from skimage import measure

        labels = measure.label(mask, connectivity=1)
    else:
        import SimpleITK as sitk

        labels = sitk.GetArrayFromImage(sitk.ConnectedComponent(sitk.GetImageFromArray(mask.view(np.uint8))))
    (np.bincount(labels[seed], minlength=labels.max() + 1) > 0).take(labels)


def morphology(library: str) -> None:
    """An erosion by one voxel, then a closing by two. Ours thresholds a blur, which allows fractions of a voxel."""
    mask = head() > 0.5
    ball = np.square(np.indices((5, 5, 5)) - 2).sum(axis=0) <= 4
    if library == "ours":
        mask &= blur(mask, 1.2) > 0.8
        mask |= blur(mask, 2.3) > 0.5
    elif library == "SciPy":
        from scipy import ndimage

        ndimage.binary_closing(ndimage.binary_erosion(mask), ball)
    elif library == "scikit-image":
        from skimage.morphology import closing, erosion

        closing(erosion(mask), ball)
    else:
        import SimpleITK as sitk

        eroded = sitk.BinaryErode(sitk.GetImageFromArray(mask.view(np.uint8)), [1] * 3, sitk.sitkCross)
        sitk.BinaryMorphologicalClosing(eroded, [2] * 3)


def demons(library: str) -> None:
    """Ten steps at 3 mm. scikit-image has no demons, so its nearest method, iterative Lucas-Kanade, stands in."""
    stage = TISSUE_STAGES[-1]
    fixed, moving = head(DEMONS_GRID), head(DEMONS_GRID, 0.95)
    if library == "ours":
        affine = np.diag([stage.voxel_mm] * 3 + [1.0])
        start = Warp(np.eye(4), Image(np.zeros((3, 1, 1, 1), np.float32), affine))
        register_stage(start, Image(fixed, affine), Image(moving, affine), np.ones_like(fixed), stage)
    elif library == "scikit-image":
        from skimage import registration

        registration.optical_flow_ilk(fixed, moving, radius=2, num_warp=stage.steps)
    else:
        import SimpleITK as sitk

        method = sitk.FastSymmetricForcesDemonsRegistrationFilter()
        method.SetNumberOfIterations(stage.steps)
        method.SetMaximumRMSError(0)
        method.SetStandardDeviations(stage.elastic_mm / stage.voxel_mm)
        method.SmoothUpdateFieldOn()
        method.SetUpdateFieldStandardDeviations(stage.fluid_mm / stage.voxel_mm)
        method.Execute(sitk.GetImageFromArray(fixed), sitk.GetImageFromArray(moving))


def nothing(library: str) -> None:
    head()


TASKS = {
    task.__name__: task
    for task in (nothing, gaussian_blur, interpolation, region_growing, connected_components, morphology, demons)
}
NOT_OFFERED = {("demons", "SciPy"), *(("nothing", library) for library in LIBRARIES[1:])}


def cpu_seconds(task: str, library: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, __file__, "--run", task, library], check=True, env=os.environ | ONE_THREAD)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--run", nargs=2, metavar=("TASK", "LIBRARY"), help="do one task in this process, untimed")
    args = parser.parse_args()
    if args.run:
        task, library = args.run
        TASKS[task](library)
        return
    print("task", *LIBRARIES, sep="\t")
    for task in TASKS:
        times: dict[str, list[float]] = {library: [] for library in LIBRARIES if (task, library) not in NOT_OFFERED}
        for _ in range(args.repeats):  # libraries take turns, so that a busy spell slows them alike
            for library, seconds in times.items():
                seconds.append(cpu_seconds(task, library))
        cells = [f"{min(times[library]):.2f}" if library in times else "" for library in LIBRARIES]
        print(task, *cells, sep="\t", flush=True)


if __name__ == "__main__":
    main()
