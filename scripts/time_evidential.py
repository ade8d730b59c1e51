"""Time our ECM and k-EVCLUS against PyPI's evclust in CPU seconds, and measure how k-CEVCLUS scales.

Needs `pip install evclust`, best in an environment of its own. Both sides' masses are scored by the same code.
evclust's k-EVCLUS returns negative masses, so its rows are first moved to the nearest mass functions.
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from evclust.ecm import ecm
from evclust.kevclus import kevclus
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from mriseg.cluster import ECM, EVCLUS
from mriseg.cluster.evidential.credal import CredalPartition, disjoint
from mriseg.cluster.evidential.ecm import EcmCost
from mriseg.cluster.evidential.evclus import SCALE_QUANTILE, conflict_targets, partner_distances
from mriseg.cluster.evidential.links import Links
from mriseg.cluster.evidential.mass_fit import onto_simplex, stress

CENTRES = [[0, 0], [5, 0], [0, 5], [5, 5]]


def timed(work: Callable[[], object]) -> tuple[object, float]:
    start = time.process_time()
    return work(), time.process_time() - start


def ecm_cost(rows: np.ndarray, partition: CredalPartition, centres: np.ndarray) -> float:
    return float(np.vdot(partition.masses.T**2, EcmCost().charges(rows, centres, partition.sets)))


def full_stress(rows: np.ndarray, partition: CredalPartition, _: None) -> float:
    distances = partner_distances(rows, None)
    targets = conflict_targets(distances, np.quantile(distances, SCALE_QUANTILE))
    return stress([(disjoint(partition.sets), targets)], None, np.ones(len(rows)))(partition.masses)[0]


def compare(name: str, count: int, model: ECM | EVCLUS, theirs: Callable, score: Callable) -> None:
    rows, truth = make_blobs(count, centers=CENTRES, random_state=0)
    _, seconds = timed(partial(model.fit, rows))
    found, their_seconds = timed(partial(theirs, x=rows, c=len(CENTRES), disp=False))
    their_partition = CredalPartition(onto_simplex(np.asarray(found["mass"])), np.asarray(found["F"]) > 0)
    for side, taken, partition, centres in (
        ("mriseg", seconds, model.partition_, getattr(model, "cluster_centers_", None)),
        ("evclust", their_seconds, their_partition, found.get("g")),
    ):
        cost, rand = score(rows, partition, centres), adjusted_rand_score(truth, partition.labels)
        print(f"| {name}, {count:,} rows | {side} | {taken:.3f} | {cost:.5g} | {rand:.3f} |", flush=True)


def scale_up(count: int) -> None:
    rows, truth = make_blobs(count, centers=CENTRES, random_state=0)
    links = Links.among(np.arange(200), truth[:200], 1, np.random.default_rng(0))
    must, cannot = links.pairs[links.together], links.pairs[~links.together]
    model = EVCLUS(len(CENTRES), n_expansions=5)
    tracemalloc.start()
    _, seconds = timed(partial(model.fit, rows, must_link=must, cannot_link=cannot))
    megabytes = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    print(f"| {count:,} | {seconds:.1f} | {megabytes:.0f} | {adjusted_rand_score(truth, model.labels_):.3f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        print("| Task | Package | CPU seconds | Cost | Adjusted Rand |\n|---|---|---|---|---|")
        compare("ECM", 2000, ECM(len(CENTRES)), ecm, ecm_cost)
        compare("k-EVCLUS", 1000, EVCLUS(len(CENTRES), n_init=1), partial(kevclus, k=100), full_stress)
        print("\n| Rows | CPU seconds | Peak MB | Adjusted Rand |\n|---|---|---|---|")
        for size in (2500, 5000, 10_000):
            scale_up(size)
