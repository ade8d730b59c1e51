"""Brain MRI tissue segmentation that says why each voxel got its label.

The public names load on first use, so that `import mriseg` and `mriseg --help` are instant.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mriseg.errors import InputError, MrisegError, OutputError, SegmentationError

if TYPE_CHECKING:
    from mriseg.api.change import change
    from mriseg.api.change_result import Change
    from mriseg.api.evaluation import evaluate
    from mriseg.api.feature_vectors import Features, load_features
    from mriseg.api.fusion import Fusion, fuse
    from mriseg.api.measuring import measure
    from mriseg.api.merging import PooledModel, merge
    from mriseg.api.result import Result, load
    from mriseg.api.segmentation import segment
    from mriseg.cohort.pooled_fit import fit
    from mriseg.cohort.running import run_cohort

__version__ = "0.2.0"

__all__ = [
    "Change",
    "Features",
    "Fusion",
    "InputError",
    "MrisegError",
    "OutputError",
    "PooledModel",
    "Result",
    "SegmentationError",
    "change",
    "evaluate",
    "fit",
    "fuse",
    "load",
    "load_features",
    "measure",
    "merge",
    "run_cohort",
    "segment",
]

_MODULES = {
    "change": "api.change",
    "Change": "api.change_result",
    "evaluate": "api.evaluation",
    "Features": "api.feature_vectors",
    "load_features": "api.feature_vectors",
    "Fusion": "api.fusion",
    "fuse": "api.fusion",
    "PooledModel": "api.merging",
    "merge": "api.merging",
    "fit": "cohort.pooled_fit",
    "measure": "api.measuring",
    "Result": "api.result",
    "load": "api.result",
    "run_cohort": "cohort.running",
    "segment": "api.segmentation",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
