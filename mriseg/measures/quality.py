"""Whether a result can be trusted: refusals where it cannot, and flags where it should be looked at."""

import itertools
from collections.abc import Mapping

import numpy as np

from mriseg.errors import SegmentationError
from mriseg.flags import Code, Flag
from mriseg.model.model import LONG_NAMES, Model
from mriseg.preprocess.features import Prepared

LEAST_STRUCTURE = 1.8  # a cube's mean varies this many times more over a brain than noise would make it
LEAST_SEPARATION, FAIR_SEPARATION = 1.0, 1.8  # between two tissues, in deviations
FAIR_AGREEMENT = 0.45
MOST_ATYPICAL_SHARE = 0.015
PLAUSIBLE_BRAIN_ML = (700, 1900)  # grey and white, from a small child's to a large head in a template's space
PLAUSIBLE_GREY_SHARE = (0.45, 0.72)
MOST_FLUID_SHARE = 0.4


def require_structure(prepared: Prepared) -> None:
    sample, levels = prepared.sample, prepared.shading.levels
    low, high = np.percentile(sample.means[0], [16, 84])
    if (high - low) / 2 < LEAST_STRUCTURE * levels.noise[0] / np.sqrt(sample.cube_size) or not levels.unmixed.any(
        axis=1
    ).all():
        raise SegmentationError(
            f"{prepared.brain.scan.name}: shows only noise or a single tissue; "
            "check the image, and the mask if you gave one."
        )


def require_contrast(model: Model, name: str) -> None:
    if model.is_tissues and (closest := _closest_pair(model, model.widths))[0] < LEAST_SEPARATION:
        raise SegmentationError(
            f"{name}: {closest[1]} look alike in it, so they cannot be told apart; add or use a T1w image."
        )


def quality_flags(model: Model, prepared: Prepared, volumes_ml: Mapping[str, float], atypical_ml: float) -> list[Flag]:
    """Reasons, in plain words, to look at a result before using it."""
    flags, pose, total = [], prepared.brain.pose, sum(volumes_ml.values())
    # Clustering cuts even pure noise into narrow classes, so their widths alone would hide a noisy scan.
    deviations = np.maximum(model.widths, prepared.shading.levels.noise / prepared.units)
    if model.is_tissues and (closest := _closest_pair(model, deviations))[0] < FAIR_SEPARATION:
        sentence = f"Poor contrast: {closest[1]} overlap widely, so their border leans on the atlas and the neighbours."
        flags.append(Flag(Code.CONTRAST, sentence))
    if pose is None:
        return flags
    if pose.agreement < FAIR_AGREEMENT:
        sentence = "The atlas fits poorly, as it does round a large lesion; check the mask and the deep structures."
        flags.append(Flag(Code.ATLAS, sentence))
    if pose.degrees_turned > 75:
        sentence = (
            f"The head is turned {pose.degrees_turned:.0f} degrees from what its header says; check left and right."
        )
        flags.append(Flag(Code.GEOMETRY, sentence))
    if (share := prepared.brain.share_in_view) < 0.95:
        sentence = f"Only about {share:.0%} of the brain is in the image and the mask, so the volumes are too small."
        flags.append(Flag(Code.CUT_OFF, sentence))
    elif model.is_tissues:
        flags += [Flag(Code.IMPLAUSIBLE, sentence) for sentence in _implausible(volumes_ml)]
    if model.uses_place and atypical_ml > MOST_ATYPICAL_SHARE * total:
        sentence = (
            f"{atypical_ml:.0f} mL fit no tissue well (lesions, tumour, vessels or non-brain); see the atypical map."
        )
        flags.append(Flag(Code.ATYPICAL, sentence))
    return flags


def _implausible(volumes_ml: Mapping[str, float]) -> list[str]:
    flags, brain = [], volumes_ml["GM"] + volumes_ml["WM"]
    if not PLAUSIBLE_BRAIN_ML[0] < brain < PLAUSIBLE_BRAIN_ML[1]:
        flags.append(f"A brain of {brain:.0f} mL is implausible; check the mask and the voxel size.")
    if not PLAUSIBLE_GREY_SHARE[0] < (grey := volumes_ml["GM"] / max(brain, 1e-9)) < PLAUSIBLE_GREY_SHARE[1]:
        flags.append(
            f"Grey matter is {grey:.0%} of the brain, which is implausible; check its border with white matter."
        )
    if (fluid := volumes_ml["CSF"] / (brain + volumes_ml["CSF"])) > MOST_FLUID_SHARE:
        flags.append(f"Fluid is {fluid:.0%} of the mask, which is implausible without severe atrophy; check the mask.")
    return flags


def _closest_pair(model: Model, deviations: np.ndarray) -> tuple[float, str]:
    """The least distance between two tissues in their own `deviations` (3, d), and their names."""
    return min(
        (
            float(np.linalg.norm((model.centres[a] - model.centres[b]) / deviations[[a, b]].mean(axis=0))),
            f"{LONG_NAMES[model.names[a]]} and {LONG_NAMES[model.names[b]]}",
        )
        for a, b in itertools.combinations(range(3), 2)
    )
