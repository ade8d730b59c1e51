"""Segment every scan in a table with default settings, and score each against its reference.

The table is CSV or TSV in UTF-8, with the columns `scan` and `reference`. Further contrasts of the same head go in
`scan2`, `scan3` and so on. Paths count from the table's folder. A reference has 1 for CSF, 2 for GM and 3 for WM.

Prints TSV: a row for each scan and tissue, then the means. `auroc` is how well the uncertainty ranks the scan's wrong
voxels above its right ones. Exits 1 if a scan failed, and 2 if the table is unusable.
"""

import argparse
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import nibabel as nib
import numpy as np
from nibabel.processing import resample_from_to
from scipy.stats import rankdata

import mriseg
from mriseg.atlas.atlas import TISSUES
from mriseg.io import read_labels
from mriseg.io.results.maps import spread_out
from mriseg.io.tables.sheet import read_sheet
from mriseg.model.evidence import Evidence
from mriseg.model.labelling import classify

MEASURES = ("dice", "hd95_mm", "volume_difference_percent", "auroc")


@dataclass(frozen=True)
class Case:
    scans: list[Path]
    reference: Path


def read_cases(table: Path) -> list[Case]:
    sheet = read_sheet(table, ["scan"])
    further = [key for key in sheet.titles if re.fullmatch(r"scan_?\d+", key)]
    cases = []
    for line, row in sheet.rows.items():
        scan, reference, *others = (sheet.path(row.get(key, "")) for key in ("scan", "reference", *further))
        if not (scan and reference):
            raise mriseg.InputError(f"{table.name}: line {line} lacks a scan or a reference; fill it in or remove it.")
        cases.append(Case([scan, *filter(None, others)], reference))
    if not cases:
        raise mriseg.InputError(f"{table.name}: lists no scans; add a row for each.")
    return cases


def ablations(case: Case, result: mriseg.Result) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The labels and the uncertainty with each part of the model left out in turn, and nothing learnt anew."""
    model, (evidence, positions) = result.model, result.evidence()
    without_maps = mriseg.segment(case.scans, model=replace(model, regional_maps={}))
    yield "no-maps", *_maps_of(without_maps)
    variants = {
        "type-1": _without_intervals(evidence),
        "no-prior": replace(evidence, priors=None),
        "no-neighbours": replace(evidence, neighbours=None),
    }
    for name, rest in variants.items():
        found = classify(model, rest)
        labels = spread_out(model.labels_for(found.classes), positions, result.grid)
        yield name, labels, spread_out(found.uncertainty, positions, result.grid)


def _without_intervals(evidence: Evidence) -> Evidence:
    old = evidence.functions
    widths = (old.narrowest + old.widest) / 2
    functions = replace(old, half_spans=np.zeros_like(old.half_spans), narrowest=widths, widest=widths)
    return replace(evidence, functions=functions)


def _maps_of(result: mriseg.Result) -> tuple[np.ndarray, np.ndarray]:
    return np.asanyarray(result.labels.dataobj), np.asanyarray(result.uncertainty.dataobj)


def auroc(wrong: np.ndarray, uncertainty: np.ndarray) -> float | None:
    """The chance that a wrong voxel is more uncertain than a right one. A tie counts as a half."""
    n_wrong, n_right = np.count_nonzero(wrong), np.count_nonzero(~wrong)
    if not (n_wrong and n_right):
        return None
    return float(rankdata(uncertainty.astype(float))[wrong].mean() - (n_wrong + 1) / 2) / int(n_right)


def score(case: Case, labelled_only: bool, by_clauses: bool) -> dict[tuple[str, str], dict[str, Any]]:
    """The measures of `mriseg.evaluate` and the AUROC, by variant and tissue."""
    reference = read_labels(case.reference)
    if not 0 < reference.data.max() <= len(TISSUES):
        raise mriseg.InputError(f"{reference.name}: is not a tissue reference; number it 1 CSF, 2 GM and 3 WM.")
    result = mriseg.segment(case.scans)
    stored = nib.Nifti1Image(reference.data.astype(np.uint8), reference.grid.affine)  # perhaps in another axis order
    truth = np.asanyarray(resample_from_to(stored, result.labels, order=0, mode="nearest").dataobj)
    scored = truth > 0 if labelled_only else np.ones(result.grid.shape, bool)
    ranked = scored & (np.asanyarray(result.mask.dataobj) > 0)
    scores = {}
    for variant, labels, uncertainty in [("all", *_maps_of(result)), *(ablations(case, result) if by_clauses else ())]:
        ranking = {"auroc": auroc(labels[ranked] != truth[ranked], uncertainty[ranked])}
        for tissue, measures in mriseg.evaluate(result.grid.image(labels * scored), case.reference).items():
            scores[variant, tissue] = {**measures, **ranking}
    return scores


def report(cases: list[Case], labelled_only: bool, by_clauses: bool) -> int:
    """Print the scores, and return how many scans failed. A row gives a case's number, counted from 1."""
    print("case", "clauses", "tissue", *MEASURES, sep="\t")
    gathered, failures = defaultdict(list), 0
    for number, case in enumerate(cases, 1):
        try:
            scores = score(case, labelled_only, by_clauses)
        except mriseg.MrisegError as error:
            print(f"Case {number} is left out of the means. {error}", file=sys.stderr)
            failures += 1
            continue
        for key, measures in scores.items():
            gathered[key].append(values := [measures[name] for name in MEASURES])
            print(number, *key, *map(_cell, values), sep="\t", flush=True)
    for key, rows in gathered.items():
        means = (None if None in column else fmean(column) for column in zip(*rows, strict=True))
        print("mean", *key, *map(_cell, means), sep="\t")
    return failures


def _cell(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.4f}"


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, metavar="TABLE")
    parser.add_argument("--labelled-only", action="store_true", help="score only the voxels that the reference labels")
    parser.add_argument(
        "--clauses", action="store_true", help="also score without the maps, intervals, prior or neighbours"
    )
    args = parser.parse_args(arguments)
    try:
        cases = read_cases(args.table)
    except mriseg.MrisegError as error:
        print(error, file=sys.stderr)
        return 2
    return 1 if report(cases, args.labelled_only, args.clauses) else 0


if __name__ == "__main__":
    sys.exit(main())
