"""One set of predicates from many scans. Each scan is one of T2-SFPC's subsets, so intervals show how people differ."""

from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from mriseg.atlas.atlas import TISSUES
from mriseg.cluster.fuzzy.fcm import nearest_centre
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.prototypes import find_prototypes
from mriseg.cluster.fuzzy.regional_som import RegionalMaps
from mriseg.cluster.fuzzy.som import Codebook, fit_codebook
from mriseg.model.fitting import UNITS
from mriseg.model.model import INTENSITY_STEPS, NARROWEST, Mode, Model
from mriseg.model.naming import name_by_contrast
from mriseg.resampling import Image

USUAL_DEVIATIONS = 2.0  # the intervals span about 95% of people, however many there are
# Of the span of the tissues: however clean the scans are, a smaller offset changes little. Fluid's prototype also
# differs within one protocol, since small ventricles hold little that is pure.
LEAST_STRAY, LEAST_STRAY_OF_FLUID = 0.08, 0.16
COARSENING = 3  # of a member's regional maps; finer detail is the person's own
_MAD_TO_DEVIATION = 1.4826
_DECIMALS = 6


def as_member(model: Model) -> Model:
    """A scan's model with a single subset: one codebook, and the mean of its prototypes and of its regional maps."""
    centres, widths = (
        _rounded(part.astype(float).mean(axis=0, keepdims=True))
        for part in (model.memberships.centres, model.memberships.widths)
    )
    return replace(
        model,
        memberships=replace(model.memberships, centres=centres, widths=widths),
        contrast_weights=_rounded(model.contrast_weights),
        codebooks=(_one_map(model),),
        regional_maps={key: _coarse(_mean(maps)) for key, maps in model.regional_maps.items()},
        source_levels=None,
    )


def without_fine_detail(model: Model) -> Model:
    """A scan's model as it best suits other people, whose folds lie elsewhere."""
    return replace(
        model, regional_maps={key: _coarse(maps) for key, maps in model.regional_maps.items()}, source_levels=None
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
    keys = sorted({key for member in members for key in member.regional_maps})
    maps = {key: _usual_maps(members, key) for key in keys}
    return replace(
        first, classes=classes, memberships=found, contrast_weights=contrast_weights, codebooks=(), regional_maps=maps
    )


def count_strays(pooled: Model, members: Sequence[Model]) -> int:
    """How many members have a tissue whose prototype lies over a width, and LEAST_STRAY, from the pooled one."""
    if pooled.mode is Mode.DISCOVERY:
        return 0
    offsets = np.abs([member.centres for member in members] - pooled.centres)
    shares = [[LEAST_STRAY_OF_FLUID if entry.tissue == "CSF" else LEAST_STRAY] for entry in pooled.classes]
    least = np.array(shares) * np.ptp(pooled.centres[: len(TISSUES)], axis=0)
    return int((offsets > np.maximum(pooled.widths / np.sqrt(pooled.contrast_weights), least)).any(axis=(1, 2)).sum())


def _held_to_the_usual(values: np.ndarray) -> np.ndarray:
    """(M, ...) with each odd value moved in. An interval runs between the extreme subsets, so one would set it."""
    middle = np.median(values, axis=0)
    reach = USUAL_DEVIATIONS * _MAD_TO_DEVIATION * np.quantile(np.abs(values - middle), 0.5, axis=0, method="higher")
    return np.clip(values, middle - reach, middle + reach)


def _mean(maps: RegionalMaps) -> RegionalMaps:
    units = maps.units.holding(maps.units.data.mean(axis=0, keepdims=True))
    return RegionalMaps(units, _rounded(maps.widths.astype(float).mean(axis=0, keepdims=True)))


def _coarse(maps: RegionalMaps) -> RegionalMaps:
    return replace(maps, units=_as_stored(maps.units.coarsened(COARSENING * float(maps.units.spacing.min()))))


def _usual_maps(members: Sequence[Model], key: str) -> RegionalMaps:
    """Two maps of a region, which are the ends of the usual range over the members."""
    mapped = [member for member in members if key in member.regional_maps]
    maps = [member.regional_maps[key] for member in mapped]
    lattice = maps[0].units
    units = np.array([_on_lattice(each.units, lattice).mean(axis=0) for each in maps], float)
    if unmapped := [member.centres for member in members if key not in member.regional_maps]:
        # A member without maps still has a say: it has the usual pattern, about its own prototype.
        pattern, centres = np.median(units, axis=0), np.median([member.centres for member in mapped], axis=0)
        tissue = np.linalg.norm(centres - pattern.mean(axis=(1, 2, 3)), axis=1).argmin()
        offsets = (np.array(unmapped) - centres)[:, tissue, :, None, None, None]
        units = np.concatenate([units, pattern + offsets])
    widths = np.exp(_usual_range(np.log([each.widths.mean(axis=0) for each in maps])))
    return RegionalMaps(_as_stored(lattice.holding(_usual_range(units))), _rounded(widths))


def _on_lattice(units: Image, lattice: Image) -> np.ndarray:
    same = units.shape == lattice.shape and np.array_equal(units.affine, lattice.affine)
    return units.data if same else units.at(lattice.points())


def _usual_range(values: np.ndarray) -> np.ndarray:
    held = _held_to_the_usual(values)
    return np.stack([held.min(axis=0), held.max(axis=0)])


def _as_stored(units: Image) -> Image:
    return units.holding((np.rint(units.data * INTENSITY_STEPS) / INTENSITY_STEPS).astype(np.float32))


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
