"""The shares of fluid and white matter in the cortex, in proportion to the intensities.

The predicates call a voxel pure unless it is clearly mixed, which suits labels and volumes. But a narrow sulcus or a
thin blade of white matter, blurred to a slight dip or rise, is then grey throughout, and the cortex seems too thick.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.measures.thickness.ribbon import GREY, WHITE, Ribbon
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model
from mriseg.resampling import blur

NO_ROW = -1
_DEPTH_BLUR = 1.5  # voxels
_DEEPEST = 0.02  # of a tissue's voxels
_SIDE_BLUR = 1.0  # voxels
_PLAIN_SHARE = 0.25  # more than noise gives a grey voxel


def unmixed(
    ribbon: Ribbon, model: Model, classes: Sequence[int], evidence: Evidence, rows: np.ndarray, labels: np.ndarray
) -> Ribbon:
    """`classes` are the model's CSF, GM and WM, and `rows` is a volume of indices into the evidence.

    Where it has NO_ROW, as in an edited voxel, the fractions stand.
    """
    members = [(labels == model.labels[index]) & (rows != NO_ROW) for index in classes]
    if not ((chosen := ribbon.cortex & members[GM]).any() and all(map(np.any, members))):
        return ribbon
    own = evidence[rows[chosen]]
    levels = [
        own.functions.centres.take(own.sites[index], axis=1)
        if model.regional_maps and tissue != CSF  # the fluid's are those of the ventricles, which may be mere slits
        else _pure_level(evidence, rows, members[tissue])
        for tissue, index in enumerate(classes)
    ]
    precisions = (model.contrast_weights / model.widths[classes[GM]] ** 2).astype(np.float32)
    if (shares := _linear_shares(own.values(), levels, precisions[:, None])) is None:
        return ribbon
    fluid_share, white_share = np.clip(shares, -_PLAIN_SHARE, 1)
    if not model.has_bright_white:  # the membranes and vessels of every sulcus then look white, so the label stands
        white_share = np.minimum(white_share, 0.5)
    fractions = ribbon.fractions.data.copy()

    # A faint share counts on the side that the neighbours lean to, even if it is below 0, so that noise cancels.
    leaning = 2 * fractions[WHITE] + fractions[GREY] - 1  # from -1 in fluid to 1 in white matter
    leaning[chosen] = alone = np.where(white_share > fluid_share, white_share, -fluid_share)
    is_whitish = np.where(np.abs(alone) > _PLAIN_SHARE, alone, blur(leaning, _SIDE_BLUR)[chosen]) > 0
    fractions[WHITE][chosen] = white_share * is_whitish
    fractions[GREY][chosen] = 1 - np.where(is_whitish, white_share, fluid_share)
    return replace(ribbon, fractions=ribbon.fractions.holding(fractions))


def _pure_level(evidence: Evidence, rows: np.ndarray, tissue: np.ndarray) -> np.ndarray:
    """(d, 1) the intensities furthest inside a tissue's mask. NaN for a contrast that does not reach there."""
    depths = blur(tissue, _DEPTH_BLUR)[tissue]
    deepest = rows[tissue][depths >= np.quantile(depths, 1 - _DEEPEST)]
    return np.ma.median(np.ma.masked_invalid(evidence[deepest].values()), axis=1, keepdims=True).filled(np.nan)


def _linear_shares(values: np.ndarray, levels: Sequence[np.ndarray], precisions: np.ndarray) -> np.ndarray | None:
    """(2, n) the share of fluid, and of white matter, in each of `values` (d, n) if the rest of it were grey.

    None if the two lie on the same side of grey matter, as on FLAIR, so that intensity cannot tell which is there.
    """
    offsets, steps = values - levels[GM], np.array([levels[CSF] - levels[GM], levels[WM] - levels[GM]])
    if np.nansum(precisions * steps[0] * steps[1]) >= 0:
        return None
    weighted = precisions * steps * ~np.isnan(offsets)
    return np.nansum(weighted * offsets, axis=1) / np.maximum(np.nansum(weighted * steps, axis=1), np.float32(1e-6))
