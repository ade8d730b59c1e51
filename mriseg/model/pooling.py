"""One set of predicates from many scans. Each scan is one of T2-SFPC's subsets, so intervals show how people differ."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from mriseg.cluster.fuzzy.fcm import nearest_centre
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.prototypes import find_prototypes
from mriseg.cluster.fuzzy.som import Codebook, fit_codebook
from mriseg.model.fitting import UNITS
from mriseg.model.model import NARROWEST, Mode, Model
from mriseg.model.naming import name_by_contrast
from mriseg.preprocess.tissue_levels import robust_deviation

USUAL_DEVIATIONS = 2.0  # the intervals span about 95% of people, however many there are
_DECIMALS = 6


def as_member(model: Model) -> Model:
    """A scan's model with a single subset: one map of the whole brain, and the mean of its parts' prototypes."""
    centres, widths = (
        _rounded(part.astype(float).mean(axis=0, keepdims=True))
        for part in (model.memberships.centres, model.memberships.widths)
    )
    memberships = replace(model.memberships, centres=centres, widths=widths)
    return replace(
        model, memberships=memberships, contrast_weights=_rounded(model.contrast_weights), codebooks=(_one_map(model),)
    )


def pool(members: Sequence[Model], *, choose_count: bool = False) -> Model:
    """Predicates for all of `members`, which share their contrasts and, unless BIC is to `choose_count`, classes.

    The members keep their codebooks, so that the predicates stay small enough to copy into every result.
    """
    first = members[0]
    if first.mode is Mode.TISSUES:
        # The atlas has matched these across scans, and tuning has refined them where the voxels are.
        centres, widths = np.array([(member.centres, member.widths) for member in members]).swapaxes(0, 1)
        classes, allowed = first.classes, np.any([member.memberships.shoulders for member in members], axis=0)
    else:
        centres, widths = _discovered(members, None if choose_count else len(first.classes))
        classes, allowed = name_by_contrast(centres[0], ())[1], np.True_
    widths = np.exp(_held_to_the_usual(np.log(np.fmax(widths, NARROWEST))))
    found = Memberships(_held_to_the_usual(centres), widths, first.memberships.shoulders).with_shoulders()
    found = replace(found, shoulders=found.shoulders * allowed)  # no scan gives grey matter one on FLAIR
    contrast_weights = np.median([member.contrast_weights for member in members], axis=0)
    return replace(first, classes=classes, memberships=found, contrast_weights=contrast_weights, codebooks=())


def count_strays(pooled: Model, members: Sequence[Model]) -> int:
    """How many members have a tissue whose prototype lies more than a width from the pooled one."""
    if pooled.mode is Mode.DISCOVERY:
        return 0
    offsets = np.abs([member.centres for member in members] - pooled.centres)
    return int((offsets > pooled.widths / np.sqrt(pooled.contrast_weights)).any(axis=(1, 2)).sum())


def _held_to_the_usual(values: np.ndarray) -> np.ndarray:
    """(M, K, d) with each odd value moved in. An interval runs between the extreme subsets, so one would set it."""
    middle = np.median(values, axis=0)
    reach = USUAL_DEVIATIONS * np.apply_along_axis(robust_deviation, 0, values - middle)
    return np.clip(values, middle - reach, middle + reach)


def _discovered(members: Sequence[Model], count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Centres and widths (M, K, d) from the maps alone, since a class that one scan found has no name in another."""
    scales = np.median([member.noise for member in members], axis=0)
    codebooks = [book.rescaled(1 / scales) for member in members for book in member.codebooks]
    found = find_prototypes(codebooks, count, np.random.default_rng(0), allow_one=False).rescaled(scales)
    return found.centres, found.widths


def _one_map(model: Model) -> Codebook:
    """A map trained on the units of the model's maps, with the exact moments of the voxels that it stands for."""
    parts = Codebook(*map(np.concatenate, zip(*map(astuple, model.codebooks), strict=True)))
    scaled = parts.vectors / model.noise
    repeats = np.ceil(parts.weights / parts.weights.sum() * 100 * UNITS).astype(int)
    units = fit_codebook(np.repeat(scaled, repeats, axis=0), max_units=UNITS, search=False).vectors
    shares = nearest_centre(units, scaled)
    shares = shares[shares @ parts.weights > 0]
    counts, means, variances = parts.moments(shares)
    return Codebook(*map(_rounded, (means, shares @ parts.weights, variances, counts)))


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.astype(float).round(_DECIMALS)
