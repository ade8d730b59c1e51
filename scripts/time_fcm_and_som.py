"""Time our fuzzy c-means against scikit-fuzzy's, and our self-organising map against MiniSom, in CPU seconds.

Needs `pip install scikit-fuzzy minisom`. Prints a Markdown table; in both kinds of error, lower is better.
"""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import skfuzzy
from minisom import MiniSom
from sklearn.datasets import make_blobs
from threadpoolctl import threadpool_limits

from mriseg.cluster import FuzzyCMeans
from mriseg.cluster.fuzzy.fcm import fuzzy_degrees, squared_distances
from mriseg.cluster.fuzzy.som import fit_codebook

REPEATS = 3
SIDE = 11


def fuzzy_cost(centres: np.ndarray, rows: np.ndarray) -> float:
    distances = squared_distances(centres, rows)
    return float((fuzzy_degrees(distances, 2) ** 2 * distances).sum() / len(rows))


def quantisation_error(vectors: np.ndarray, rows: np.ndarray) -> float:
    return float(np.sqrt(squared_distances(vectors, rows).min(axis=0)).mean())


def our_centres(rows: np.ndarray, max_rows: int | None) -> np.ndarray:
    return FuzzyCMeans(3, max_rows=max_rows).fit(rows).cluster_centers_


def their_centres(rows: np.ndarray, steps: int) -> np.ndarray:
    return skfuzzy.cmeans(rows.T, 3, 2, error=0.005, maxiter=steps, seed=0)[0]


def our_map(rows: np.ndarray) -> np.ndarray:
    return fit_codebook(rows, max_units=SIDE**2, search=False).vectors


def their_map(rows: np.ndarray, steps: int, assign: bool = False) -> np.ndarray:
    som = MiniSom(SIDE, SIDE, rows.shape[1], topology="hexagonal", random_seed=0)
    som.pca_weights_init(rows)
    som.train(rows, steps, random_order=True)
    if assign:  # as ours does, to weigh its units
        som.quantization(rows)
    return som.get_weights().reshape(-1, rows.shape[1])


def timed(name: str, fit: Callable[[np.ndarray], np.ndarray], error: Callable[..., float], rows: np.ndarray) -> float:
    """Print a row with the best of a few times, and return the error."""
    seconds = []
    for _ in range(REPEATS):
        start = time.process_time()
        found = fit(rows)
        seconds.append(time.process_time() - start)
    reached = error(found, rows)
    print(f"| {name} | {min(seconds):.3f} | {reached:.5f} |", flush=True)
    return reached


def fewest_steps(reaches: Callable[[int], bool], choices: list[int]) -> int:
    """So that a peer is not charged for work beyond our quality. The last choice, if none reaches it."""
    return next((steps for steps in choices if reaches(steps)), choices[-1])


def main() -> None:
    rows = make_blobs(1_000_000, 3, centers=3, cluster_std=2.0, random_state=0)[0]
    print("| Program | CPU seconds | Error |\n|---|---|---|")
    cost = timed("`FuzzyCMeans(3)`", partial(our_centres, max_rows=FuzzyCMeans().max_rows), fuzzy_cost, rows)
    timed("`FuzzyCMeans(3, max_rows=None)`", partial(our_centres, max_rows=None), fuzzy_cost, rows)
    steps = fewest_steps(lambda steps: fuzzy_cost(their_centres(rows, steps), rows) <= cost, list(range(10, 31)))
    timed(f"scikit-fuzzy, stopped after {steps} steps", partial(their_centres, steps=steps), fuzzy_cost, rows)
    timed("scikit-fuzzy, to a tolerance of 0.005", partial(their_centres, steps=300), fuzzy_cost, rows)

    rows = rows[:20_000]
    error = timed("`fit_codebook`", our_map, quantisation_error, rows)
    choices = [round(1000 * 1.1**power) for power in range(50)]
    steps = fewest_steps(lambda steps: quantisation_error(their_map(rows, steps), rows) <= error, choices)
    timed(f"MiniSom, {steps:,} steps", partial(their_map, steps=steps), quantisation_error, rows)
    timed("The same, and each row's unit", partial(their_map, steps=steps, assign=True), quantisation_error, rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
