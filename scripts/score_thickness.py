"""Score cortical thickness on generated sheets, or on scans.

python scripts/score_thickness.py
python scripts/score_thickness.py --rescans FIRST SECOND [--rescans FIRST SECOND ...] [--scans SCAN ...]
"""

import argparse
import sys
from pathlib import Path

import numpy as np

import mriseg
from mriseg.measures.thickness.means import Columns
from mriseg.measures.thickness.projection import thickness_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from sheets import knobs, make_ball, make_sheet, ribbon_of, steep_waves, sulci, waves

THICKNESSES_MM = (1.5, 2.5, 4.0)
SHAPES = (waves, knobs, sulci(0), sulci(0.5), sulci(1.5))
OBLIQUE = (20, 33, 10)
GRIDS = ((0.7, OBLIQUE), (1, (0, 0, 0)), (1, OBLIQUE), ((1, 1, 1.5), OBLIQUE), ((1, 1, 2), OBLIQUE), (2, OBLIQUE))


def error_of_fractions(shape, thickness_mm, grid):
    ribbon = ribbon_of(make_sheet(shape, thickness_mm, *grid))
    return Columns.of(ribbon, thickness_of(ribbon)).mean() - thickness_mm


def error_of_scan(thickness_mm, grid):
    result = mriseg.segment(make_ball(thickness_mm, *grid).scan(), contrasts="T1w", atlas=False, thickness=True)
    return result.thickness_mm["cortex"] - thickness_mm


def score_sheets():
    print("| Voxels, mm | Turned by | Exact fractions | Too narrow a sulcus | Scan of a ball |\n|---|---|---|---|---|")
    for grid in GRIDS:
        errors = (
            [error_of_fractions(shape, each, grid) for shape in SHAPES for each in THICKNESSES_MM],
            [error_of_fractions(steep_waves, each, grid) for each in THICKNESSES_MM],
            [error_of_scan(each, grid) for each in THICKNESSES_MM],
        )
        print("|", " | ".join([*map(str, grid), *(f"{min(own):+.2f} to {max(own):+.2f}" for own in errors)]), "|")


def means_of(scan):
    """Of the cortex, and then of each parcel."""
    result = mriseg.segment(scan, thickness=True)
    print(f"{scan.name}: {result.thickness_mm['cortex']:.2f} mm")
    return np.array([result.thickness_mm[name] for name in ("cortex", *result.parcel_volumes_ml)], float)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rescans", type=Path, nargs=2, action="append", default=[], help="two scans of one person")
    parser.add_argument("--scans", type=Path, nargs="+", default=[])
    args = parser.parse_args()
    for pair in args.rescans:
        first, second = map(means_of, pair)
        whole, *parcels = 200 * np.abs(first - second) / (first + second)
        print(f"They differ by {whole:.2f}% overall, and by {np.nanmean(parcels):.2f}% in a parcel on average.")
    for scan in args.scans:
        means_of(scan)
    if not (args.rescans or args.scans):
        score_sheets()


if __name__ == "__main__":
    main()
