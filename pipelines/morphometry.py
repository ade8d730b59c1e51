"""From a cohort to a voxel-wise map of where two groups differ. Needs `pip install '.[vbm]'`.

    python pipelines/morphometry.py INPUT OUT --by group --covariate age --covariate icv_ml

`--by` and each `--covariate` are columns of participants.tsv, of a manifest, or of volumes.tsv. The modulated maps are
smoothed and compared, and clusters are tested by permutation, with the family-wise error held at 5%.
Writes OUT/figures/TISSUE_{t.nii.gz,significant.nii.gz,clusters.tsv,map.png}, and prints the clusters.
"""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from nilearn import image, plotting, reporting
from nilearn.maskers import NiftiMasker
from nilearn.mass_univariate import permuted_ols

import mriseg
from mriseg.io.tables.cells import column_values

LEAST_TISSUE = 0.15  # where the mean map has less, its values are far from normal and mostly show misregistration
CLUSTER_FORMING_P, FAMILY_WISE_P = 0.001, 0.05

# nilearn warns of its own arrays' type, and of a sign that has no cluster.
warnings.filterwarnings("ignore", "Data array used to create|No clusters found")

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("source", type=Path, metavar="INPUT")
parser.add_argument("out", type=Path, metavar="OUT")
parser.add_argument("--by", default="group", metavar="COLUMN")
parser.add_argument("--covariate", action="append", default=[], metavar="COLUMN")
parser.add_argument("--tissue", default="GM", choices=["GM", "WM"])
parser.add_argument("--fwhm", type=float, default=8, metavar="MM", help="of the smoothing (default: 8)")
parser.add_argument("--permutations", type=int, default=5000, metavar="N", help="default: 5000")
args = parser.parse_args()
if not args.fwhm >= 0 or args.permutations < 1 / FAMILY_WISE_P:
    parser.exit(2, f"--fwhm must be 0 or more, and --permutations {1 / FAMILY_WISE_P:.0f} or more.\n")

try:
    table = mriseg.run_cohort(args.source, args.out, space="MNI")
except mriseg.MrisegError as error:
    parser.exit(2, f"{error}\n")
if unknown := {args.by, *args.covariate} - set(table):
    parser.exit(2, f"{min(unknown)} is not a column; there are {', '.join(table)}.\n")

try:
    scans = table.assign(**{name: column_values(name, table[name]) for name in (args.by, *args.covariate)})
except mriseg.MrisegError as error:
    parser.exit(2, f"{error}\n")
scans = scans.dropna(subset=["result", args.by, *args.covariate])
if len(scans) < len(table):
    print(f"{len(table) - len(scans)} scans failed or lack a value, and are left out.", file=sys.stderr)
groups = sorted(scans[args.by].unique())
people = scans.groupby("subject")
if (mixed := people[args.by].nunique() > 1).any():
    parser.exit(2, f"{mixed.idxmax()} is in two groups, which calls for a paired test.\n")
if len(groups) != 2 or people[args.by].first().value_counts().min() < 2:
    parser.exit(2, f"{args.by} must part the people into two groups of two or more.\n")
for name in scans[args.covariate].select_dtypes(exclude="number"):
    # Dates, or ages with units, would each be fitted by a parameter of their own.
    if (n_kinds := scans[name].nunique()) > max(2, len(people) / 2):
        cause = f"{name} is not numbers, and has {n_kinds} categories in {len(people)} people"
        parser.exit(2, f"{cause}, such as {scans[name].iloc[0]!r}; give plain numbers, or fewer categories.\n")

# Two scans of one person are not independent, so each person counts once, with the mean of their maps and covariates.
columns = pd.concat([scans[args.by] == groups[1], scans[args.covariate]], axis=1)
design = pd.get_dummies(columns, drop_first=True).astype(float).groupby(scans["subject"]).mean().to_numpy()
design = design - design.mean(axis=0)
if not np.linalg.matrix_rank(design) == design.shape[1] < len(design) - 1:
    parser.exit(2, "The covariates are too many, are constant, or repeat each other or the groups; leave some out.\n")
ending = f"_space-MNI152NLin2009cAsym_label-{args.tissue}_desc-modulated_probseg.nii.gz"
paths = [[args.out / f"{start}{ending}" for start in own["result"]] for _, own in people]
mean_map = image.mean_img([path for own in paths for path in own])
mask = image.math_img(f"mean > {LEAST_TISSUE}", mean=mean_map)
masker = NiftiMasker(mask, smoothing_fwhm=args.fwhm, standardize=None).fit()
values = np.array([np.mean([masker.transform(path).ravel() for path in own], axis=0) for own in paths])

found = permuted_ols(
    design[:, :1],
    values,
    confounding_vars=design[:, 1:] if design.shape[1] > 1 else None,
    n_perm=args.permutations,
    threshold=CLUSTER_FORMING_P,
    masker=masker,
    random_state=0,
)
t_values = found["t"][0]
significant = masker.inverse_transform(t_values * (found["logp_max_mass"][0] > -np.log10(FAMILY_WISE_P)))

start = args.out / "figures" / args.tissue
start.parent.mkdir(exist_ok=True)
masker.inverse_transform(t_values).to_filename(f"{start}_t.nii.gz")
significant.to_filename(f"{start}_significant.nii.gz")
first, second = (f"{group:.15g}" if isinstance(group, float) else group for group in groups)
title = f"{args.tissue}, {second} minus {first}"
any_found = significant.get_fdata().any()
clusters = reporting.get_clusters_table(significant, 1e-6, two_sided=True) if any_found else pd.DataFrame()
clusters.to_csv(f"{start}_clusters.tsv", sep="\t", index=False)
print(f"{title}:\n{clusters.to_string(index=False)}" if any_found else f"{title}: no cluster is significant.")

figure = Figure(figsize=(9, 3.5))
if any_found:
    plotting.plot_stat_map(significant, mean_map, figure=figure, black_bg=True, dim=0, symmetric_cbar=True)
else:
    plotting.plot_anat(mean_map, figure=figure, black_bg=True, colorbar=False)
figure.suptitle(f"{title}: t in clusters with corrected p < {FAMILY_WISE_P}", color="white", parse_math=False)
figure.savefig(f"{start}_map.png", dpi=150, facecolor="black")
