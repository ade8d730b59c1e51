"""From a BIDS data set to a comparison of two groups, with a plot.

    python pipelines/compare_groups.py BIDS OUT --by group --measure GM_ml

`--by` is a column of participants.tsv, or of a manifest. Writes OUT/figures/MEASURE.png and prints Welch's t-test.
If OUT holds results of `mriseg cohort` with options of your own, they are used as they are, and none is redone.
It adjusts for nothing: a study would add age, sex and head size (`icv_ml`) as covariates.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

import mriseg
from mriseg.cohort.running import Cohort
from mriseg.io.tables.cells import column_values

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("bids", type=Path, metavar="BIDS")
parser.add_argument("out", type=Path, metavar="OUT")
parser.add_argument("--by", default="group", metavar="COLUMN")
parser.add_argument("--measure", default="GM_ml", metavar="COLUMN")
args = parser.parse_args()

try:
    level = "group" if Cohort(args.bids, args.out, None, None).has_other_settings() else "participant"
    if level == "group":
        print("OUT was made with other settings, so nothing is segmented; `mriseg cohort` adds scans.", file=sys.stderr)
    table = mriseg.run_cohort(args.bids, args.out, level=level)
    # A column that is still text may hold numbers such as 89+ or 71,5, or words for a missing value.
    for title in {args.by, args.measure} & set(table.select_dtypes(exclude="number")):
        table[title] = column_values(title, table[title])
except mriseg.MrisegError as error:
    parser.exit(2, f"{error}\n")
if args.by not in table or args.measure not in table.select_dtypes("number"):
    parser.exit(2, f"--by must be a column, and --measure one of numbers; there are {', '.join(table)}.\n")

usable = table.dropna(subset=[args.by, args.measure])
if len(usable) < len(table):
    print(f"{len(table) - len(usable)} scans lack {args.by} or {args.measure}, and are left out.", file=sys.stderr)

# Two scans of one person are not independent, so each person counts once.
groups = {name: scans.groupby("subject")[args.measure].mean() for name, scans in usable.groupby(args.by)}
if len(groups) != 2 or min(map(len, groups.values())) < 2:
    parser.exit(2, f"{args.by} must part the people into two groups of two or more.\n")
(first_name, first), (second_name, second) = groups.items()
if both := set(first.index) & set(second.index):
    parser.exit(2, f"{min(both)} is in both groups, which calls for a paired test.\n")

test = stats.ttest_ind(second, first, equal_var=False)
low, high = test.confidence_interval()
finding = f"{second.mean() - first.mean():+.1f} (95% CI {low:+.1f} to {high:+.1f}), p = {test.pvalue:.2g}"
print(f"{args.measure}, {second_name} minus {first_name}: {finding}")

figure = Figure(figsize=(5, 4), layout="constrained")
axes = figure.subplots()
for place, values in enumerate(groups.values()):
    axes.plot(place + np.linspace(-0.12, 0.12, len(values)), values, "o", alpha=0.7)
    axes.hlines(values.mean(), place - 0.25, place + 0.25, color="black")
axes.set_xticks([0, 1], [f"{name} (n = {len(values)})" for name, values in groups.items()], parse_math=False)
axes.set(xlim=(-0.6, 1.6), ylabel=args.measure, title=finding)
(args.out / "figures").mkdir(exist_ok=True)
figure.savefig(args.out / "figures" / f"{args.measure}.png", dpi=150)
