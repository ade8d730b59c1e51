"""Learning the predicates from a scan, by default with T2-SFPC: a map for each quarter of the brain, then prototypes.

Random subsets of a million voxels agree almost exactly. Quarters do not, so the intervals show how a tissue varies.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mriseg.atlas.atlas import GM
from mriseg.cluster.fuzzy.fcm import fuzzy_c_means
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.prototypes import find_prototypes
from mriseg.cluster.fuzzy.scaling import Scaling
from mriseg.cluster.fuzzy.som import Codebook, fit_codebook
from mriseg.cluster.fuzzy.tuning import tune
from mriseg.model.model import NARROWEST, Alternative, Classes, Mode, Model, TissueClass
from mriseg.model.naming import name_by_anatomy, name_by_contrast
from mriseg.model.prototype_methods import DEFAULT_METHOD, METHODS, Method
from mriseg.model.regional_training import N_MAPS, with_regional_maps
from mriseg.preprocess.features import Prepared
from mriseg.preprocess.tissue_levels import robust_deviation

_Fit = tuple[tuple[TissueClass, ...], Memberships, list[Codebook]]

UNITS = 48
ROWS_WITHOUT_A_MAP = 3000
ROWS_PER_TISSUE = 4000
FEWEST_OF_ITS_OWN = 500  # a quarter with less of a tissue, as is usual for fluid, learns it from the whole brain
TUNING_STEPS = 2
POOLING = 1 / 3  # how far, in logs, a tissue's width moves towards that of grey and white matter


def fit_model(
    prepared: Prepared,
    contrasts: Sequence[str],
    n_classes: Classes,
    rng: np.random.Generator,
    method: Method = METHODS[DEFAULT_METHOD],
) -> Model:
    """Three classes are the tissues. Any other number, or "auto", discovers clusters of intensity alone."""
    if Mode.asked_for(n_classes) is not Mode.TISSUES:  # the weights say what a contrast adds to the tissues alone
        prepared = replace(prepared, contrast_weights=np.ones_like(prepared.contrast_weights))
    levels = prepared.bias_field.levels
    scaling = Scaling.by((levels.spreads / prepared.units / np.sqrt(prepared.contrast_weights)).astype(float))
    rows = scaling.scaled(prepared.values[:, prepared.sample.rows].T)
    quarters = _quarters(prepared) if method.by_quarter else [np.ones(len(rows), bool)]
    if Mode.asked_for(n_classes) is Mode.TISSUES:
        classes, found, codebooks = _tissues(prepared, contrasts, rows, quarters, method, rng)
    else:
        classes, found, codebooks = _discovered(prepared, contrasts, rows, quarters, n_classes, method, rng)
    found = scaling.restored(found)
    found = replace(found, widths=np.fmax(found.widths, NARROWEST)).with_shoulders()
    atlas = prepared.anatomy.atlas.space if prepared.anatomy else None
    classes = tuple(entry.with_anatomy() for entry in classes) if atlas else classes
    if "FLAIR" in contrasts and any(entry.alternative is Alternative.LESION for entry in classes):
        found.shoulders[GM, list(contrasts).index("FLAIR")] = 0  # what is brighter than cortex is a lesion
    unscaled = tuple(book.rescaled(scaling.half_range) for book in codebooks)
    model = Model(tuple(contrasts), classes, found, prepared.contrast_weights, unscaled, atlas)
    if not (model.has_priors and method.on_maps):
        return model
    model = replace(model, source_levels=(levels.centres / prepared.units).astype(float))
    return with_regional_maps(model, prepared, N_MAPS if method.by_quarter else 1, rng)


def _tissues(
    prepared: Prepared,
    contrasts: Sequence[str],
    rows: np.ndarray,
    quarters: list[np.ndarray],
    method: Method,
    rng: np.random.Generator,
) -> _Fit:
    found, codebooks = _tissue_prototypes(prepared, rows, quarters, method, rng)
    order, classes = _named(found, rows, prepared, contrasts, True)
    levels, centres = prepared.bias_field.levels, found.centres[:, order].mean(axis=0)
    unmixed = levels.unmixed
    if prepared.sample.priors is None:  # the provisional levels are then in no order of tissue
        unmixed = unmixed[np.argsort(levels.centres[:, 0])[np.argsort(np.argsort(centres[:, 0]))]]
    widths = _widths(rows, unmixed, centres)
    widths = np.tile(widths, (len(quarters), 1, 1))
    return classes, replace(found, centres=found.centres[:, order], widths=widths), codebooks


def _discovered(
    prepared: Prepared,
    contrasts: Sequence[str],
    rows: np.ndarray,
    quarters: list[np.ndarray],
    n_classes: Classes,
    method: Method,
    rng: np.random.Generator,
) -> _Fit:
    chosen = [quarter & ~prepared.sample.ventricular for quarter in quarters]
    if method.chains:  # asked for more classes than there are gaps, it would split another tissue in each quarter
        chosen = _even_draws(prepared.bias_field.levels.unmixed, [np.ones(len(rows), bool)], rng)
    parts = [_tamed(rows)[part] for part in chosen]
    found, codebooks = _prototypes(parts, None if n_classes == "auto" else n_classes, method, rng)
    order, classes = _named(found, rows, prepared, contrasts, False)
    return classes, replace(found, centres=found.centres[:, order], widths=found.widths[:, order]), codebooks


def _quarters(prepared: Prepared) -> list[np.ndarray]:
    sample = prepared.sample
    # Axes 1 and 2 run forward and right; a sagittal or coronal slice is halved upward instead.
    axes = sorted(range(3), key=lambda axis: (prepared.mask.shape[axis] < 8, axis == 0))[:2]
    halves = [_halves(sample.voxels[axis], ~sample.ventricular) for axis in axes]
    quarters = [first & second for first in (halves[0], ~halves[0]) for second in (halves[1], ~halves[1])]
    if min(np.count_nonzero(quarter & ~sample.ventricular) for quarter in quarters) < 100:
        return [np.arange(len(sample.rows)) % 2 == parity for parity in range(2)]
    return quarters


def _halves(places: np.ndarray, representative: np.ndarray) -> np.ndarray:
    return places > np.median(places[representative])


def _prototypes(
    subsets: list[np.ndarray], count: int | None, method: Method, rng: np.random.Generator
) -> tuple[Memberships, list[Codebook]]:
    """The maps are trained even for a method that does not read them, because a model keeps them and no voxel."""
    maps = [fit_codebook(subset, max_units=UNITS, search=False) for subset in subsets]
    clustered = maps if method.on_maps else [_voxels(*pair, rng) for pair in zip(subsets, maps, strict=True)]
    # A real brain's histogram has no gaps, so BIC often likes one cluster best, which is no segmentation.
    return find_prototypes(clustered, count, rng, find_centres=method.find_centres, allow_one=False), maps


def _voxels(subset: np.ndarray, codebook: Codebook, rng: np.random.Generator) -> Codebook:
    """A sample of the rows themselves. A contrast that does not reach a voxel takes the nearest unit's value."""
    rows = rng.permutation(subset)[:ROWS_WITHOUT_A_MAP]
    return Codebook.of_rows(np.where(np.isnan(rows), codebook.vectors[_nearest(codebook.vectors, rows)], rows))


def _even_draws(tissues: np.ndarray, quarters: list[np.ndarray], rng: np.random.Generator) -> list[np.ndarray]:
    """For each quarter, as many of the voxels of each of `tissues` (3, n): little fluid is unmixed."""
    chosen = []
    for quarter in quarters:
        pools = (own if (own := members & quarter).sum() >= FEWEST_OF_ITS_OWN else members for members in tissues)
        draws = [np.resize(rng.permutation(np.flatnonzero(pool)), ROWS_PER_TISSUE) for pool in pools]
        chosen.append(np.concatenate(draws))
    return chosen


def _tamed(rows: np.ndarray) -> np.ndarray:
    """A few hot voxels must not become a class."""
    return np.clip(rows, *np.nanpercentile(rows, [0.2, 99.8], axis=0))


def _tissue_prototypes(
    prepared: Prepared, rows: np.ndarray, quarters: list[np.ndarray], method: Method, rng: np.random.Generator
) -> tuple[Memberships, list[Codebook]]:
    """Trained on as many unmixed voxels of each tissue: mixed ones would pull fluid's prototype into the cortex."""
    levels, priors = prepared.bias_field.levels, prepared.sample.priors
    chosen = _even_draws(levels.unmixed, quarters, rng)
    subsets = [rows[drawn] for drawn in chosen]

    def centres_of(codebook: Codebook, count: int, rng: np.random.Generator) -> np.ndarray:
        # From a random start, fluid that varies more than grey differs from white would take two of the three.
        start = levels.centres / levels.spreads * np.sqrt(prepared.contrast_weights)
        centres = fuzzy_c_means(codebook.vectors, count, rng, weights=codebook.weights, start=start).centres
        # In a rodent or an infant, grey and white may be so alike that it does so even from this one.
        is_other_brain = prepared.brain.atlas and not prepared.brain.atlas.is_shipped
        return start if is_other_brain and (_nearest(start, centres) != range(count)).any() else centres

    if method is METHODS[DEFAULT_METHOD]:  # any other must find the tissues by itself
        method = replace(method, find_centres=centres_of)
    found, codebooks = _prototypes(subsets, 3, method, rng)
    found = _without_strays(found)
    if priors is None:
        return tune(found, subsets, steps=TUNING_STEPS), codebooks
    tissue_of = np.argsort(_named(found, rows, prepared, (), True)[0])
    return tune(found, subsets, [priors[tissue_of][:, drawn] + 0.02 for drawn in chosen], steps=TUNING_STEPS), codebooks


def _without_strays(found: Memberships) -> Memberships:
    """A quarter where the method missed a tissue starts from the others' prototypes, or it would set the intervals."""
    usual = np.median(found.centres, axis=0)
    strays = np.array([(_nearest(usual, centres) != range(len(usual))).any() for centres in found.centres])[
        :, None, None
    ]
    widths = np.where(strays, np.median(found.widths, axis=0), found.widths)
    return replace(found, centres=np.where(strays, usual, found.centres), widths=widths)


def _named(
    found: Memberships, rows: np.ndarray, prepared: Prepared, contrasts: Sequence[str], one_each: bool
) -> tuple[list[int], tuple[TissueClass, ...]]:
    centres, sample = found.centres.mean(axis=0), prepared.sample
    members = (_nearest(centres, rows) == np.arange(len(centres))[:, None]) & ~sample.ventricular
    if sample.priors is None:
        return name_by_contrast(
            centres, contrasts, [sample.voxels[:, own].T * prepared.mask.spacing for own in members]
        )
    return name_by_anatomy(members @ sample.priors.T, centres[:, 0], one_each)


def _nearest(centres: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return np.fmax((rows - centres[:, None]) ** 2, 0).sum(axis=2).argmin(axis=0)


def _widths(rows: np.ndarray, unmixed: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(3, d) from how far each tissue's `unmixed` (3, n) voxels lie from its prototype."""
    misses = (rows[own] - centre for own, centre in zip(unmixed, centres, strict=True))
    deviations = np.array([[robust_deviation(column) for column in miss.T] for miss in misses])
    return deviations ** (1 - POOLING) * deviations[GM:].mean(axis=0) ** POOLING
