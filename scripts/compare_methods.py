"""Compare the clustering methods, and print the Markdown tables for docs/figures.md.

DATA is a folder of CSV files, each with a header and with the true class in its last column.
"""

import argparse
import runpy
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import minmax_scale, scale
from threadpoolctl import threadpool_limits

import mriseg
from mriseg import cluster
from mriseg.model.prototype_methods import METHODS

Table = tuple[str, np.ndarray, np.ndarray]
Row = tuple[str, Sequence[float]]

ROWS = (100, 800)  # a smaller set is skipped, and a larger one is sampled
PHANTOM = Path(__file__).parent.parent / "tests" / "phantom.py"


def baselines(count: int) -> dict[str, Any]:
    return {"k-means": KMeans(count, n_init=4, random_state=0), "GMM": GaussianMixture(count, n_init=4, random_state=0)}


def estimators(count: int) -> dict[str, Any]:
    return baselines(count) | {
        "FCM": cluster.FuzzyCMeans(count),
        "SFPC": cluster.SFPC(count),
        "T2-DFPC": cluster.T2DFPC(count),
        "T2-SFPC": cluster.T2SFPC(count),
        "DBSCAN": cluster.NaturalDBSCAN(),
        "SNN": cluster.NaturalSNN(),
        "Peaks": cluster.DensityPeaks(count),
        "Quasi": cluster.QuasiEquivalence(count),
        "ECM": cluster.ECM(count, family="simple"),
        "EVCLUS": cluster.EVCLUS(count),
        "Hard ens.": cluster.HardEnsemble(count),
        "Fuzzy ens.": cluster.FuzzyEnsemble(count),
        "Credal ens.": cluster.CredalEnsemble(count),
    }


def read_tables(folder: Path) -> Iterator[Table]:
    """Each set's name, its complete rows scaled to 0-1, and their classes. A square matrix is no table of features."""
    for path in sorted(folder.glob("*.csv")):
        frame = pd.read_csv(path).dropna()
        if len(frame) >= ROWS[0] and len(frame) != frame.shape[1] - 1:
            frame = frame.sample(min(len(frame), ROWS[1]), random_state=0)
            yield path.stem, minmax_scale(frame.iloc[:, :-1]), pd.factorize(frame.iloc[:, -1])[0]


def agreement(tables: Iterable[Table]) -> Iterator[Row]:
    """The adjusted Rand index, with each row of noise as a cluster of its own."""
    for name, rows, truth in tables:
        found = (estimator.fit_predict(rows) for estimator in estimators(truth.max() + 1).values())
        yield name, [adjusted_rand_score(truth, np.where(own < 0, -1 - np.arange(len(own)), own)) for own in found]


def matched_f(truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each class's F-measure, which is its Dice, under the best matching. Noise is never matched."""
    shared = contingency_matrix(truth, labels)
    scores = (2 * shared / (shared.sum(axis=0) + shared.sum(axis=1, keepdims=True)))[:, np.unique(labels) >= 0]
    classes, clusters = linear_sum_assignment(scores, maximize=True)
    return np.bincount(classes, scores[classes, clusters], len(shared))


def best_f(table: Table, n_natural: int | None) -> list[float]:
    """For DBSCAN, SNN and density peaks: the best over a grid of settings, which is how their paper scores them."""
    _, rows, truth = table
    radii = np.geomspace(0.5, 2, 30) if n_natural else np.geomspace(0.01, 0.4, 30) * rows.shape[1] ** 0.5
    grids = (
        [cluster.NaturalDBSCAN(eps, min_samples=least) for eps, least in product(radii, (4, 8, 16))],
        [cluster.NaturalSNN(eps, min_samples=least) for eps, least in product(np.linspace(0.2, 0.7, 6), (4, 10))],
        [cluster.DensityPeaks(truth.max() + 1, reach=reach) for reach in (0.005, 0.01, 0.02, 0.05, 0.1)],
    )
    return [
        max(matched_f(truth, one.set_params(n_natural=n_natural).fit_predict(rows)).mean() for one in grid)
        for grid in grids
    ]


def head_scores(images: Sequence[Any], reference: np.ndarray) -> Iterator[Row]:
    """Mean Dice inside the reference: with the atlas, without it, and of five classes merged by tissue; then time."""
    inside = reference > 0

    def labels_of(image: nib.Nifti1Image) -> np.ndarray:
        return np.asanyarray(image.dataobj)[inside].astype(int)

    def dice(result: mriseg.Result) -> float:
        tissues = [0, *(("CSF", "GM", "WM").index(entry.tissue or "") + 1 for entry in result.model.classes)]
        found, truth = np.take(tissues, labels_of(result.labels)), reference[inside]
        return float(
            np.mean([2 * (found[truth == k] == k).sum() / (np.r_[found, truth] == k).sum() for k in (1, 2, 3)])
        )

    contrasts = ["T1w", "T2w", "PDw"][: len(images)]
    for method in METHODS:
        start = time.process_time()
        usual = mriseg.segment(images, contrasts=contrasts, method=method, threads=1)
        seconds = time.process_time() - start
        free = mriseg.segment(images, contrasts=contrasts, method=method, atlas=False, threads=1)
        five = mriseg.segment(images, contrasts=contrasts, method=method, classes=5, threads=1)
        yield f"`{method}`", [dice(usual), dice(free), dice(five), seconds]
    features = mriseg.load_features(images, contrasts=contrasts)
    values = scale(np.nan_to_num(features.values.astype(float)))
    for name, estimator in baselines(3).items():
        labels = labels_of(features.to_image(estimator.fit(values[:: len(values) // 20_000 + 1]).predict(values) + 1))
        yield name, [matched_f(reference[inside], labels - 1).mean(), np.nan, np.nan, np.nan]


def show(headings: Sequence[str], rows: Iterable[Row], decimals: int, *, mean: bool = False) -> None:
    def line(name: str, values: Sequence[float]) -> None:
        cells = ("" if np.isnan(value) else f"{value:z.{decimals}f}" for value in values)
        print("|", " | ".join([name, *cells]), "|", flush=True)

    print("\n|", " | ".join(headings), "|\n" + "|---" * len(headings) + "|")
    seen = []
    for name, values in rows:
        line(name, values)
        seen.append(values)
    if mean:
        line("**Mean**", np.mean(seen, axis=0))


def main() -> None:
    parts = ("tables", "natural", "brains")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument(
        "--head", type=Path, nargs="+", action="append", default=[], metavar="FILE",
        help="also score a head: its reference labels, its T1w, then any T2w and PDw, all on one grid",
    )  # fmt: skip
    args = parser.parse_args()
    tables = list(read_tables(args.data))
    if not tables:
        parser.error(f"{args.data} has no CSV file of {ROWS[0]} rows or more")
    if "tables" in args.only:
        show(["Data set", *estimators(2)], agreement(tables), 2, mean=True)
    if "natural" in args.only:
        scores = {
            name: np.array([best_f(table, k) for table in tables]) for name, k in (("plain", None), ("natural", 20))
        }
        rows: list[Row] = [(f"Mean best F, {name}", own.mean(axis=0)) for name, own in scores.items()]
        rows.append(("Share of sets that gain 0.01", (scores["natural"] > scores["plain"] + 0.01).mean(axis=0)))
        rows.append(("Share that lose 0.01", (scores["natural"] < scores["plain"] - 0.01).mean(axis=0)))
        show(["Dissimilarity", "DBSCAN", "SNN", "Density peaks"], rows, 2)
    if "brains" in args.only:
        phantom = runpy.run_path(str(PHANTOM))["make_phantom"]()
        heads = [("Phantom", [phantom.scan("T1w", noise=0.05)], phantom.labels)]
        for reference, *scans in args.head:
            heads.append((reference.name, scans, np.asanyarray(nib.load(reference).dataobj).squeeze()))
        for name, images, labels in heads:
            show([name, "Dice", "`--no-atlas`", "`--classes 5`", "CPU seconds"], head_scores(images, labels), 3)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
