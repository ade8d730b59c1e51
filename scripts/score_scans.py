"""Segment every scan in a table with default settings, and score each against its reference.

The table is CSV or TSV in UTF-8, with the columns `scan` and `reference`. Further contrasts of the same head go in
`scan2`, `scan3` and so on. Paths count from the table's folder. A reference has 1 for CSF, 2 for GM and 3 for WM.

Prints TSV: a row for each scan and tissue, then the means. Exits 1 if a scan failed, and 2 if the table is unusable.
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

import mriseg
from mriseg.atlas.atlas import TISSUES
from mriseg.cluster.fuzzy.logic import truest
from mriseg.io import read_labels
from mriseg.io.results.maps import spread_out
from mriseg.io.tables.sheet import read_sheet
from mriseg.model.predicates import evaluate as evaluate_predicates

MEASURES = ("dice", "hd95_mm", "volume_difference_percent")
# The evidence that each step leaves out. Neighbours come last, because they are judged by all the other clauses.
LEFT_OUT: dict[str, dict[str, Any]] = {
    "intensity": {"place": None, "exceptions": None, "neighbours": None},
    "intensity+place": {"exceptions": None, "neighbours": None},
    "intensity+place+exceptions": {"neighbours": None},
    "all": {},
}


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


def labels_by_clauses(result: mriseg.Result) -> Iterator[tuple[str, np.ndarray]]:
    """The labels that the same predicates give as their clauses are added one by one."""
    evidence, positions = result.evidence()
    for clauses, left_out in LEFT_OUT.items():
        classes = truest(evaluate_predicates(result.model, replace(evidence, **left_out)).scores)
        yield clauses, spread_out(classes + 1, positions, result.grid)


def score(case: Case, labelled_only: bool, by_clauses: bool) -> dict[tuple[str, str], dict[str, Any]]:
    """The measures of `mriseg.evaluate`, by clauses and tissue."""
    reference = read_labels(case.reference)
    if not 0 < reference.data.max() <= len(TISSUES):
        raise mriseg.InputError(f"{reference.name}: is not a tissue reference; number it 1 CSF, 2 GM and 3 WM.")
    result = mriseg.segment(case.scans)
    scored = np.ones(result.grid.shape, bool)
    if labelled_only:  # the reference may have another axis order
        labelled = nib.Nifti1Image((reference.data > 0).astype(np.uint8), reference.grid.affine)
        scored = np.asanyarray(resample_from_to(labelled, result.labels, order=0, mode="nearest").dataobj) > 0
    versions = labels_by_clauses(result) if by_clauses else [("all", np.asanyarray(result.labels.dataobj))]
    return {
        (clauses, tissue): measures
        for clauses, labels in versions
        for tissue, measures in mriseg.evaluate(result.grid.image(labels * scored), case.reference).items()
    }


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
    parser.add_argument("--clauses", action="store_true", help="also score the predicates with clauses left out")
    args = parser.parse_args(arguments)
    try:
        cases = read_cases(args.table)
    except mriseg.MrisegError as error:
        print(error, file=sys.stderr)
        return 2
    return 1 if report(cases, args.labelled_only, args.clauses) else 0


if __name__ == "__main__":
    sys.exit(main())
