"""Fits a formula in every voxel of a finished cohort's maps in MNI space. Needs `pip install '.[vbm]'`.

    python pipelines/morphometry.py OUT "GM ~ group + age + sex + etiv_ml"

Before the ~ stands GM, WM or thickness. The first term after it is tested, and may be two groups or numbers. The maps
are smoothed, and clusters are tested by permutation, with the family-wise error held at 5%. Writes maps, a table and a
picture to OUT/figures, and prints the clusters. docs/morphometry.md has the details.
"""

import argparse
import warnings
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from nilearn import image, plotting, reporting
from nilearn.maskers import NiftiMasker
from nilearn.mass_univariate import permuted_ols

from mriseg import InputError, MrisegError
from mriseg.cohort.statistics.design import Design, sides_of, start_of_files
from mriseg.cohort.statistics.study import Study
from mriseg.io import read_volume
from mriseg.io.results.maps import file_name
from mriseg.io.results.template_space import THICKNESS_KEY, map_key
from mriseg.io.whole_file import write_whole

MAPS = {"GM": map_key("GM", modulated=True), "WM": map_key("WM", modulated=True), "thickness": THICKNESS_KEY}
LEAST_TISSUE = 0.15  # where the mean map has less, its values are far from normal and mostly show misregistration
LEAST_WITH_CORTEX = 0.5  # of the scans, for a voxel's thickness to be tested
CLUSTER_FORMING_P, FAMILY_WISE_P = 0.001, 0.05
NO_CLUSTERS = pd.DataFrame(columns=["Cluster ID", "X", "Y", "Z", "Peak Stat", "Cluster Size (mm3)"])


def read_map(path: Path) -> nib.Nifti1Image:
    volume = read_volume(path)
    return volume.grid.image(volume.data)


def smoothed(path: Path, name: str, fwhm: float) -> np.ndarray:
    """Thickness is averaged over the cortex alone, and is NaN where none is near."""
    own = read_map(path)
    values = image.get_data(image.smooth_img(own, fwhm))
    if name != "thickness":
        return values
    cortex = image.get_data(image.smooth_img(image.math_img("(own > 0).astype('float32')", own=own), fwhm))
    return values / np.where(cortex > 1e-3, cortex, np.nan)


def read_maps(paths: pd.Series, name: str, fwhm: float) -> tuple[pd.DataFrame, NiftiMasker, nib.Nifti1Image]:
    """A row of tested voxels for each scan, the masker of those voxels, and the mean map."""
    total = 0
    for path in paths:
        own = read_map(path)
        total = total + (own.get_fdata() > 0 if name == "thickness" else own.get_fdata())
    mean = total / len(paths)
    mask = mean > (LEAST_WITH_CORTEX if name == "thickness" else LEAST_TISSUE)
    values = np.array([smoothed(path, name, fwhm)[mask] for path in paths])
    mask[mask] = is_known = np.isfinite(values).all(axis=0)
    masker = NiftiMasker(image.new_img_like(own, mask), standardize=None).fit()
    return pd.DataFrame(values[:, is_known], paths.index), masker, image.new_img_like(own, mean)


def analyse(args: argparse.Namespace) -> None:
    study, (name, predictors) = Study.read(args.out), sides_of(args.formula)
    if name not in MAPS:
        raise InputError(f"{name!r} has no map; put one of {', '.join(MAPS)} before the ~.")
    paths = study.kept["result"].map(lambda start: args.out / file_name(start, MAPS[name]))
    if len(paths) and not paths.map(Path.exists).any():
        options = "--space MNI --thickness" if name == "thickness" else "--space MNI"
        raise InputError(f"No scan has a map of {name} in MNI space; run `mriseg cohort` with {options}.")
    study.leave_out([row for row, path in paths.items() if not path.exists()], f"has no map of {name} in MNI space")
    design = Design.of(study, predictors, args.test)
    if design.is_paired:
        raise InputError("A person's scans cannot be shuffled as if they were different people's; leave out `subject`.")
    if len(design.tested) > 1:
        raise InputError(f"A map shows one contrast; give --test one of {', '.join(design.tested)}.")
    print(study.account())

    values, masker, mean_map = read_maps(paths[study.kept.index], name, args.fwhm)
    matrix = design.matrix()
    matrix = (matrix - matrix.mean()).loc[:, matrix.std() > 0]  # nilearn adds the intercept itself
    others = matrix.drop(columns=design.tested)
    if np.linalg.matrix_rank(matrix / matrix.std()) < matrix.shape[1]:
        raise InputError("A map needs the intercept; leave `0 +` or `- 1` out of the formula.")
    found = permuted_ols(
        matrix[design.tested].to_numpy(),
        design.merged(values).to_numpy(),
        confounding_vars=others.to_numpy() if others.shape[1] else None,
        n_perm=args.permutations,
        threshold=CLUSTER_FORMING_P,
        masker=masker,
        random_state=0,
    )
    t_values, is_significant = found["t"][0], found["logp_max_mass"][0] > -np.log10(FAMILY_WISE_P)
    significant = masker.inverse_transform(t_values * is_significant)

    start = start_of_files(args.out, args.formula, args.test)
    write_whole(Path(f"{start}_scans.txt"), f"{study.account()}\n".encode())
    masker.inverse_transform(t_values).to_filename(f"{start}_t.nii.gz")
    significant.to_filename(f"{start}_significant.nii.gz")
    clusters = reporting.get_clusters_table(significant, 1e-6, two_sided=True) if is_significant.any() else NO_CLUSTERS
    clusters.to_csv(f"{start}_clusters.tsv", sep="\t", index=False)

    figure = Figure(figsize=(9, 3.5))
    if is_significant.any():
        title = f"{name}, {design.tested[0]}: t in clusters with corrected p < {FAMILY_WISE_P}"
        print(title, clusters.to_string(index=False), sep="\n")
        plotting.plot_stat_map(significant, mean_map, figure=figure, black_bg=True, dim=0, symmetric_cbar=True)
    else:
        print(title := f"{name}, {design.tested[0]}: no cluster is significant at corrected p < {FAMILY_WISE_P}")
        plotting.plot_anat(mean_map, figure=figure, black_bg=True, colorbar=False)
    figure.suptitle(title, color="white", parse_math=False)
    figure.savefig(f"{start}_map.png", dpi=150, facecolor="black", metadata={"Title": title})
    print(f"{start}_map.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder that `mriseg cohort --space MNI` wrote")
    parser.add_argument("formula", metavar="FORMULA")
    parser.add_argument("--test", metavar="TERM", help="default: the first after the ~")
    parser.add_argument("--fwhm", type=float, default=8, metavar="MM", help="of the smoothing (default: 8)")
    parser.add_argument("--permutations", type=int, default=5000, metavar="N", help="default: 5000")
    args = parser.parse_args()
    if not 0 <= args.fwhm <= 50 or args.permutations <= 1 / FAMILY_WISE_P:
        parser.exit(2, f"--fwhm must be from 0 to 50, and --permutations more than {1 / FAMILY_WISE_P:.0f}.\n")
    # nilearn warns of its own arrays' type, and of a sign that has no cluster.
    warnings.filterwarnings("ignore", "Data array used to create|.*[Nn]o clusters")
    try:
        analyse(args)
    except MrisegError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
