"""Compare our ECM and EVCLUS with the values published in the vignette of the R package evclust 2.0.3.

Give a folder with that package's data sets as butterfly.csv, fourclass.csv and protein_dissimilarity.csv, each with
a header and with the class in its last column. Exits with 1 if a value is missed.
"""

import argparse
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score

from mriseg.cluster import ECM, EVCLUS
from mriseg.cluster.evidential.credal import CredalPartition
from mriseg.cluster.evidential.credal_rand import consistency, pairwise_nonspecificity


def read_table(path: Path) -> tuple[np.ndarray, np.ndarray]:
    table = np.loadtxt(path, str, delimiter=",", skiprows=1)
    return table[:, :-1].astype(float), table[:, -1]


def comparisons(folder: Path) -> list[tuple[str, float, float, float]]:
    """Each value's name, the published figure, ours, and the tolerance."""
    butterfly = ECM(2, delta=5).fit(read_table(folder / "butterfly.csv")[0])
    left, right = sorted(butterfly.cluster_centers_.tolist())
    found = [
        ("Butterfly, ECM: J", 35.16, butterfly.cost_, 0.005),
        ("Butterfly, ECM: nonspecificity", 0.29, butterfly.partition_.nonspecificity, 0.005),
        ("Butterfly, ECM: outliers", 1, butterfly.partition_.outliers.sum(), 0),
        ("Butterfly, ECM: left prototype, x", -3.521806, left[0], 0.01),
        ("Butterfly, ECM: left prototype, y", 0.005541, left[1], 0.01),
        ("Butterfly, ECM: right prototype, x", 3.641838, right[0], 0.01),
        ("Butterfly, ECM: right prototype, y", 0.069231, right[1], 0.01),
    ]
    rows, classes = read_table(folder / "fourclass.csv")
    for model, consistent, vague in (
        (EVCLUS(4, n_partners=None), 0.8015894, 0.2690493),
        (ECM(4, family=list(combinations(range(4), 2)), delta=3.5), 0.7948521, 0.4504993),
    ):
        name, partition = f"Fourclass, {type(model).__name__}", model.fit(rows).partition_
        truth = CredalPartition.from_labels(classes)
        found.append((f"{name}: consistency", consistent, consistency(partition, truth), 1e-3))
        found.append((f"{name}: pairwise nonspecificity", vague, pairwise_nonspecificity(partition), 1e-3))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    found = comparisons(folder)
    print("| Value | Published | Ours |\n|---|---|---|")
    for name, published, ours, _ in found:
        print(f"| {name} | {published} | {ours:.6g} |")
    gaps, classes = read_table(folder / "protein_dissimilarity.csv")
    protein = EVCLUS(4, n_partners=None, metric="precomputed", scale=gaps.max()).fit(gaps)
    print(f"\nProtein: stress {protein.cost_:.5f}, adjusted Rand {adjusted_rand_score(classes, protein.labels_):.3f}")
    return int(any(abs(published - ours) > tolerance for _, published, ours, tolerance in found))


if __name__ == "__main__":
    sys.exit(main())
