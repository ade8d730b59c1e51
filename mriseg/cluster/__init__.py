"""Clustering by fuzzy predicates, on plain arrays.

The estimators load on first use, so that importing the NumPy modules beside them does not import scikit-learn.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mriseg.cluster.estimators.credal_partitions import ECM, EVCLUS
    from mriseg.cluster.estimators.ensembles import CredalEnsemble, FuzzyEnsemble, HardEnsemble
    from mriseg.cluster.estimators.fuzzy_c_means import FuzzyCMeans
    from mriseg.cluster.estimators.pairwise import DensityPeaks, NaturalDBSCAN, NaturalSNN, QuasiEquivalence
    from mriseg.cluster.estimators.predecessors import SFPC, T2DFPC
    from mriseg.cluster.estimators.t2sfpc import T2SFPC

__all__ = [
    "ECM",
    "EVCLUS",
    "SFPC",
    "T2DFPC",
    "T2SFPC",
    "CredalEnsemble",
    "DensityPeaks",
    "FuzzyCMeans",
    "FuzzyEnsemble",
    "HardEnsemble",
    "NaturalDBSCAN",
    "NaturalSNN",
    "QuasiEquivalence",
]

_ESTIMATOR_MODULES = {
    "ECM": "credal_partitions",
    "EVCLUS": "credal_partitions",
    "CredalEnsemble": "ensembles",
    "FuzzyEnsemble": "ensembles",
    "HardEnsemble": "ensembles",
    "SFPC": "predecessors",
    "T2DFPC": "predecessors",
    "FuzzyCMeans": "fuzzy_c_means",
    "DensityPeaks": "pairwise",
    "NaturalDBSCAN": "pairwise",
    "NaturalSNN": "pairwise",
    "QuasiEquivalence": "pairwise",
    "T2SFPC": "t2sfpc",
}

# The docs name modules without their folders, so `mriseg.cluster.logic` and the like can be imported too.
__path__ += [str(Path(__file__).parent / folder) for folder in ("fuzzy", "evidential", "density", "estimators")]


def __getattr__(name: str) -> type:
    if name not in _ESTIMATOR_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.estimators.{_ESTIMATOR_MODULES[name]}"), name)
