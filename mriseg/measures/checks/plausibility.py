"""Whether the tissues can be told apart, the atlas fits, and the volumes are those of a brain."""

from collections.abc import Mapping

import numpy as np

from mriseg.atlas.atlas import Sizes
from mriseg.errors import SegmentationError
from mriseg.flags import Code, Flag, format_ml
from mriseg.model.model import LONG_NAMES, Mode, Model
from mriseg.model.naming import DARK_TO_BRIGHT
from mriseg.preprocess.features import Prepared

LEAST_STRUCTURE = 1.8  # a cube's mean varies this many times more over a brain than noise would make it
# Between two tissues, in deviations. One noisy tissue cut in two reaches 0.7, and a thick FLAIR may have only 0.95.
# A sound clinical T2w has 1.6 or more.
LEAST_SEPARATION, FAIR_SEPARATION = 0.85, 1.55
FAIR_AGREEMENT = 0.45
MOST_FLUID_SHARE = 0.4
LEAST_IN_VIEW = 0.95  # of the brain, for its volumes to be judged


def require_structure(prepared: Prepared) -> None:
    sample, levels = prepared.sample, prepared.bias_field.levels
    low, high = np.percentile(sample.means[0], [16, 84])
    if (high - low) / 2 < LEAST_STRUCTURE * levels.noise[0] / np.sqrt(sample.cube_size) or not levels.unmixed.any(
        axis=1
    ).all():
        raise SegmentationError(
            f"{prepared.brain.scan.name}: shows only noise or a single tissue; "
            "check the image, and the mask if you gave one."
        )


def require_contrast(model: Model, name: str) -> None:
    if (closest := _closest_pair(model, model.widths))[0] < LEAST_SEPARATION:
        raise SegmentationError(
            f"{name}: {closest[1]} look alike in it, so they cannot be told apart; add or use a T1w image."
        )


def plausibility_flags(model: Model, prepared: Prepared, volumes_ml: Mapping[str, float]) -> list[Flag]:
    flags, affine_fit = [], prepared.brain.affine_fit
    # Clustering cuts even pure noise into narrow classes, so their widths alone would hide a noisy scan.
    deviations = np.maximum(model.widths, prepared.bias_field.levels.noise / prepared.units)
    if (closest := _closest_pair(model, deviations))[0] < FAIR_SEPARATION:
        sentence = f"Poor contrast: {closest[1]} overlap widely, so their border leans on the atlas and the neighbours."
        flags.append(Flag(Code.CONTRAST, sentence))
    if affine_fit is None:
        if model.mode is Mode.DISCOVERY and len(model.classes) == 3 and set(model.contrasts) & set(DARK_TO_BRIGHT):
            sentence = (
                "The three classes are implausible as CSF, GM and WM, so they are numbered; "
                "check the contrast's name and the mask, or give an atlas with --atlas."
            )
            flags.append(Flag(Code.IMPLAUSIBLE, sentence))
        return flags
    if affine_fit.agreement < FAIR_AGREEMENT:
        sentence = "The atlas fits poorly, as it does round a large lesion; check the mask and the deep structures."
        flags.append(Flag(Code.ATLAS, sentence))
    if affine_fit.degrees_turned > 75:
        degrees = affine_fit.degrees_turned
        sentence = f"The head is turned {degrees:.0f} degrees from what its header says; check left and right."
        flags.append(Flag(Code.GEOMETRY, sentence))
    if model.mode is Mode.TISSUES and prepared.brain.coverage.share_in_view >= LEAST_IN_VIEW:
        flags += [Flag(Code.IMPLAUSIBLE, sentence) for sentence in _implausible(volumes_ml, affine_fit.atlas.sizes)]
    return flags


def _implausible(volumes_ml: Mapping[str, float], sizes: Sizes) -> list[str]:
    flags, brain = [], volumes_ml["GM"] + volumes_ml["WM"]
    if not sizes.brain_ml[0] < brain < sizes.brain_ml[1]:
        flags.append(f"A brain of {format_ml(brain)} is implausible; check the mask and the voxel size.")
    if not sizes.grey_share[0] < (grey := volumes_ml["GM"] / max(brain, 1e-9)) < sizes.grey_share[1]:
        flags.append(
            f"Grey matter is {grey:.0%} of the brain, which is implausible; check its border with white matter."
        )
    if (fluid := volumes_ml["CSF"] / (brain + volumes_ml["CSF"])) > MOST_FLUID_SHARE:
        flags.append(f"Fluid is {fluid:.0%} of the mask, which is implausible without severe atrophy; check the mask.")
    return flags


def _closest_pair(model: Model, deviations: np.ndarray) -> tuple[float, str]:
    """The least distance between two tissues in their own `deviations` (3, d), and their names."""
    distances = (
        (
            float(np.linalg.norm((model.centres[a] - model.centres[b]) / deviations[[a, b]].mean(axis=0))),
            f"{LONG_NAMES[model.names[a]]} and {LONG_NAMES[model.names[b]]}",
        )
        for a, b in model.tissue_pairs
    )
    return min(distances, default=(np.inf, ""))
