"""Correcting a model by painted voxels, which become the constraints of k-CEVCLUS on a map of the scan.

Strokes change only the predicates. These still make every label, a painted voxel's too.
"""

from dataclasses import dataclass, replace

import numpy as np

from mriseg.atlas.atlas import TISSUES, Region
from mriseg.cluster.evidential.credal import focal_sets
from mriseg.cluster.evidential.evclus import evclus, partner_distances
from mriseg.cluster.evidential.links import Links
from mriseg.cluster.fuzzy.fcm import squared_distances
from mriseg.cluster.fuzzy.membership import Memberships
from mriseg.cluster.fuzzy.regional_som import RegionalMaps
from mriseg.cluster.fuzzy.som import fit_codebook
from mriseg.flags import Code, Flag
from mriseg.model.local_functions import locate
from mriseg.model.model import INTENSITY_STEPS, Model, TissueClass
from mriseg.preprocess.features import Prepared

UNITS = 96
MOST_PAINTED = 400  # voxels in all, shared equally among the labels; more would add time and nothing else
LINKS_PER_VOXEL, EXPANSIONS = 4, 3
STROKES_WEIGHT = 0.5  # of the way from a known class's prototype to its painted voxels
STROKES_SHARE = 0.2  # of the brain: what a new class's strokes weigh against the units that it wins
FEWEST_IN_A_REGION = 5  # voxels; fewer are the edge of a stroke that was meant for the region beside it
SURE = 0.9
STAND_INS = 60
MAX_STEPS = 100
LEAST_OBEYED = 0.5


@dataclass(frozen=True, eq=False)
class Strokes:
    """Painted `voxels` (m,), as indices among the mask's, and the `labels` (m,) that they were given."""

    voxels: np.ndarray
    labels: np.ndarray

    def flags(self, found: np.ndarray) -> list[Flag]:
        """Where the labels `found` (n,) mostly go against the strokes."""
        obeyed = found[self.voxels] == self.labels
        return [
            Flag(
                Code.STROKES,
                f"Only {share:.0%} of the voxels painted {label} got that label, as they look like another class; "
                "check the strokes, or add a contrast that shows the difference.",
            )
            for label in np.unique(self.labels)
            if (share := obeyed[self.labels == label].mean()) < LEAST_OBEYED
        ]


@dataclass(frozen=True, eq=False)
class _Departures:
    """How far a class's painted voxels lie from its centres under them.

    Attributes
    ----------
    general : (m, d) of the voxels that speak for the whole class
    in_compact : (d,) the median in each compact region that was painted; a nucleus says nothing of the cortex
    """

    general: np.ndarray
    in_compact: dict[Region, np.ndarray]


def with_strokes(model: Model, prepared: Prepared, strokes: Strokes, rng: np.random.Generator) -> Model:
    """The model with its painted classes moved, and a class added for each label that it lacks."""
    if new := sorted(set(strokes.labels.tolist()) - set(model.labels)):
        # A further contrast is weighed by what it adds to the tissues, but may be all that shows a painted class.
        model = replace(model, contrast_weights=np.ones_like(model.contrast_weights))
    known, noise = len(model.classes), model.noise
    groups = [strokes.voxels[strokes.labels == label] for label in (*model.labels, *new)]
    most = MOST_PAINTED // len(np.unique(strokes.labels))
    departures = [_departures(model, prepared, index, voxels) for index, voxels in enumerate(groups[:known])]
    # A known class's strokes are judged as if the class looked everywhere as its prototype does.
    looks = [centre + own.general for centre, own in zip(model.centres, departures, strict=True)]
    looks += [prepared.values[:, voxels].T for voxels in groups[known:]]
    painted = [rng.permutation(rows)[:most] / noise for rows in looks]
    codebook = fit_codebook(prepared.values[:, prepared.sample.rows].T / noise, max_units=UNITS, search=False)
    units, sizes = codebook.vectors, codebook.weights / codebook.weights.sum()
    centres = np.array([*model.centres / noise, *(np.median(rows, axis=0) for rows in painted[known:])])

    # A class that nobody painted is held in its place by draws from its own membership functions.
    drawn = rng.normal(centres[:known], model.widths / noise, (STAND_INS, known, len(noise)))
    examples = [rows if len(rows) else drawn[:, index] for index, rows in enumerate(painted)]
    # The same fit without the links tells what the strokes changed from what k-CEVCLUS would have changed anyway.
    before, after = _beliefs(units, sizes, examples, centres, rng)
    shifts = np.zeros_like(centres)
    for index, rows in enumerate(painted[:known]):
        if len(rows):
            was, now = (np.average(units, 0, sizes * beliefs[:, index] + 1e-9) for beliefs in (before, after))
            shifts[index] = STROKES_WEIGHT * (np.median(rows, axis=0) - centres[index]) + (1 - STROKES_WEIGHT) * (
                now - was
            )
    for index in range(known, len(centres)):  # the units that a new class wins even out where its strokes fell
        won = sizes * (after[:, index] > SURE)
        shifts[index] = won @ (units - centres[index]) / (won.sum() + STROKES_SHARE)
    spreads = np.array([rows.std(axis=0) for rows in painted[known:]]).reshape(-1, len(noise))

    old = model.memberships
    added = (len(old.centres), len(new), len(noise))
    memberships = Memberships(
        np.hstack([old.centres, np.broadcast_to(centres[known:] * noise, added)]) + shifts * noise,
        np.hstack([old.widths, np.broadcast_to(_new_widths(spreads * noise, model), added)]),
        old.shoulders,
    ).with_shoulders()
    memberships.shoulders[:known] *= old.shoulders != 0
    classes = (_new_class(label, voxels, prepared) for label, voxels in zip(new, groups[known:], strict=True))
    maps = dict(model.regional_maps)
    for region in prepared.anatomy.atlas.regions if prepared.anatomy else ():
        if region.key in maps:
            own = departures[region.tissue].in_compact.get(region)
            shift = shifts[region.tissue] * noise if own is None else STROKES_WEIGHT * own
            maps[region.key] = _shifted(maps[region.key], shift)
    return replace(model, classes=(*model.classes, *classes), memberships=memberships, regional_maps=maps)


def _departures(model: Model, prepared: Prepared, index: int, voxels: np.ndarray) -> _Departures:
    """Of the `voxels` that were painted with a known class."""
    values, anatomy = prepared.values[:, voxels], prepared.anatomy
    if not (len(voxels) and anatomy and model.regional_maps and index < len(TISSUES)):
        return _Departures(values.T - model.centres[index], {})
    functions, sites = locate(model, anatomy.of(voxels), values)
    offsets, regions = (values - functions.centres[:, sites[index]]).T, functions.regions[sites[index]]
    general, in_compact = np.ones(len(voxels), bool), {}
    for number, region in enumerate(anatomy.atlas.regions):
        if region.compact and np.count_nonzero(own := regions == number) >= FEWEST_IN_A_REGION:
            in_compact[region] = np.median(offsets[own], axis=0)
            general &= ~own
    return _Departures(offsets[general], in_compact)


def _shifted(maps: RegionalMaps, shift: np.ndarray) -> RegionalMaps:
    """By `shift` (d,), in whole steps, so that a model file holds the maps exactly."""
    steps = (np.rint(shift * INTENSITY_STEPS) / INTENSITY_STEPS).astype(np.float32)
    return replace(maps, units=maps.units.holding(maps.units.data + steps[:, None, None, None]))


def _beliefs(
    units: np.ndarray, sizes: np.ndarray, examples: list[np.ndarray], centres: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Without the links and with them, the belief (u, K) of the `units` in the class of each of `centres`."""
    count = len(centres)
    points = np.vstack([units, *examples])
    classes = np.repeat(np.arange(count), [len(rows) for rows in examples])
    weights = np.concatenate([sizes, 1 / (count * np.bincount(classes)[classes])])
    distances = partner_distances(points, None)
    order = distances.argsort(axis=1)[:, : EXPANSIONS + 1]
    links = Links.among(np.arange(len(units), len(points)), classes, LINKS_PER_VOXEL, rng)
    links = links.expanded(lambda objects: (distances[objects[:, None], order[objects]], order[objects]))

    sets, gaps = focal_sets(count), partner_distances(centres, None)
    scale = max(float(np.median(np.sort(gaps)[:, 1])), 1.0)  # neighbouring classes should be in conflict
    start = np.eye(len(sets))[1 + squared_distances(centres, points).argmin(axis=0)]
    fits = (
        evclus(distances, sets, rng, scale=scale, weights=weights, links=given, start=start, max_steps=MAX_STEPS)
        for given in (None, links)
    )
    return [fit.partition.belief[: len(units)] for fit in fits]


def _new_widths(spreads: np.ndarray, model: Model) -> np.ndarray:
    """A few strokes can be more alike than noise allows, and a class wider than the tissues swallows their tails."""
    return spreads.clip(model.widths.min(axis=0), model.widths.max(axis=0))


def _new_class(label: int, voxels: np.ndarray, prepared: Prepared) -> TissueClass:
    """It is at home wherever the tissue is whose place its strokes lie in."""
    host = TISSUES[prepared.anatomy.priors[:, voxels].mean(axis=1).argmin()] if prepared.anatomy else None
    painted = TissueClass(f"class{label}", host, label)
    return painted.with_anatomy() if host else painted
