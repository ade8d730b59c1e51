"""The predicates. This is the only classifier: labels, fractions, uncertainty and explanations all read `evaluate`.

A voxel holds one class, or two whose signals add in proportion. Each such content has a predicate, with a clause for
each contrast, one for the prior and one for the neighbours. A mixture's are built from those of its two classes.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM, WM
from mriseg.cluster.fuzzy.clauses import Clause, Truths, conjunction
from mriseg.cluster.fuzzy.logic import truest
from mriseg.cluster.fuzzy.membership import interval_gaussian
from mriseg.model.evidence import Evidence
from mriseg.model.lesions.predicate import are_lesions
from mriseg.model.model import Alternative, Model

PRIOR, NEIGHBOURS = "place", "neighbours"  # the clauses' names in explanations
VESSEL_COST = 5.0  # minus log truth; white matter's shoulder stops short of what is no tissue at all
LESION_COST = 40.0  # more than the prior and the neighbours together can hold against white matter
NEIGHBOURS_PRECISION = 12.0  # of the neighbours' guess at a mixture's share: that of a uniform draw
STRANGER = 0.05  # a class can reach into a voxel although no neighbour is mostly of it
LEAST_LENGTH = 6  # in squared widths, which the noise adds to the line between two classes
THIN_CSF_WIDTHS = 1.5  # a thin layer of fluid shifts grey matter by at least this, or it would be taken for noise
THIN_CSF_MOST = 0.3  # of a voxel


@dataclass(frozen=True)
class Mixture:
    """`share` (n,) of the `second` class, and the rest of the `first`. The maps disagree on it by `leeway` each way."""

    first: int
    second: int
    share: np.ndarray
    leeway: np.ndarray


@dataclass(frozen=True)
class Evaluation:
    """`truths` has a row for each class alone, and then one for each of `mixtures`. `centres` (d, K, n) are local."""

    truths: Truths
    mixtures: list[Mixture]
    centres: np.ndarray


@dataclass(frozen=True)
class _Looks:
    """Each class's function at each voxel, and the voxel's `offsets` from its centre. All are (d, K, n)."""

    centres: np.ndarray
    offsets: np.ndarray
    half_spans: np.ndarray
    least_variances: np.ndarray
    most_variances: np.ndarray

    @classmethod
    def of(cls, model: Model, evidence: Evidence) -> "_Looks":
        functions, sites = evidence.functions, evidence.sites.astype(np.intp)
        tables = functions.centres, functions.half_spans, functions.narrowest, functions.widest
        centres, half_spans, *widths = (table.take(sites, axis=1, mode="clip") for table in tables)
        for width in widths:  # a power below 1 on a Gaussian, the hedge "more or less", widens it
            np.square(width, out=width)
            width /= model.contrast_weights.astype(np.float32)[:, None, None]
        return cls(centres, evidence.values()[:, None] - centres, half_spans, *widths)


def evaluate(model: Model, evidence: Evidence) -> Evaluation:
    looks, rates, n_classes = _Looks.of(model, evidence), evidence.rates, len(model.classes)
    pairs = model.mixtures if rates.mixing else []
    n_rows = n_classes + len(pairs) + bool(rates.thin_csf)
    lower, upper = np.empty((2, len(model.contrasts), n_rows, len(evidence)), np.float32)
    _fill_pure(model, evidence, looks, lower, upper)
    shares = evidence.neighbour_shares()
    shares = np.ones(evidence.sites.shape, np.float32) if shares is None else shares

    mixtures: list[Mixture] = []
    odds, hosts = [], []
    for first, second in pairs:
        line = _Line(looks, first, second)
        guess = (shares[second] + STRANGER) / (shares[first] + shares[second] + 2 * STRANGER)
        share = line.share(guess)
        # Mixtures spread along the whole line between two classes, so each point of it is less likely.
        found = [(share, np.log(np.float32(rates.mixing) / np.sqrt(line.length + LEAST_LENGTH)), (first, second))]
        if rates.thin_csf and (first, second) == (CSF, GM):
            thin = np.minimum(share, 1 - THIN_CSF_WIDTHS / np.sqrt(line.length)).clip(1 - THIN_CSF_MOST)
            found.insert(0, (thin, np.float32(np.log(rates.thin_csf)), (GM, GM)))
        for share, log_odds, host in found:
            row = n_classes + len(mixtures)
            lower[:, row], upper[:, row] = line.log_truth(share)
            mixtures.append(Mixture(first, second, share, line.leeway))
            odds.append(log_odds)
            hosts.append(host)

    if evidence.lesions is not None:
        _exclude_lesions(evidence.lesions, lower, upper)

    def with_mixtures(logs: np.ndarray) -> np.ndarray:
        rows = np.empty((n_rows, len(evidence)), np.float32)
        rows[:n_classes] = logs
        for row, (first, second) in zip(rows[n_classes:], hosts, strict=True):
            np.add(logs[first], logs[second], out=row)
        rows[n_classes:] *= 0.5
        return rows

    clauses = [Clause(*parts) for parts in zip(model.contrasts, lower, upper, strict=True)]
    if (priors := evidence.log_priors()) is not None:
        clauses.append(Clause(PRIOR, rows := with_mixtures(priors), rows))
    rows = with_mixtures((shares - 1) * np.float32(rates.neighbour_weight))
    for row, log_odds in zip(rows[n_classes:], odds, strict=True):
        row += log_odds
    if rates.thin_csf:  # grey voxels are shared between the pure and the thin, and are no commoner for that
        rows[[GM, n_classes]] -= np.float32(np.log1p(rates.thin_csf))
    return Evaluation(conjunction([*clauses, Clause(NEIGHBOURS, rows, rows)]), mixtures, looks.centres)


def likeliest_class(model: Model, evidence: Evidence) -> np.ndarray:
    """(n,) by the intensities and the prior alone, for a class's neighbours to be counted."""
    functions, sites = evidence.functions, evidence.sites.astype(np.intp)
    offsets = evidence.values()[:, None] - functions.centres.take(sites, axis=1, mode="clip")
    # One width for all classes puts each border half-way between two, as it is in a mixture.
    precisions = -0.5 * model.contrast_weights / (model.widths**2).mean(axis=0)
    scores = np.einsum(
        "d,dkn->kn", precisions.astype(np.float32), np.fmax(offsets * offsets, np.zeros_like(offsets[0, 0]))
    )
    for index, truth in zip(model.alternatives, evidence.log_alternatives(), strict=False):
        np.maximum(scores[index], truth, out=scores[index])
    return truest(scores if (priors := evidence.log_priors()) is None else scores + priors)


def _fill_pure(model: Model, evidence: Evidence, looks: _Looks, lower: np.ndarray, upper: np.ndarray) -> None:
    """Write each class's intensity clauses into the first rows of `lower` and `upper` (d, rows, n)."""
    for at in np.ndindex(looks.offsets.shape[:2]):
        precisions = 1 / looks.least_variances[at], 1 / looks.most_variances[at]
        shoulder = int(model.memberships.shoulders.T[at])
        lower[at], upper[at] = interval_gaussian(looks.offsets[at], looks.half_spans[at], *precisions, shoulder)
    held = list(zip(model.alternatives.items(), evidence.log_alternatives(), strict=False))
    for bound in (lower, upper):
        for (index, _), truth in held:  # "so bright, or a lesion", with the maximum as OR
            np.maximum(bound[:, index], truth, out=bound[:, index])
        for (_, alternative), truth in held:
            if alternative is Alternative.VESSEL:
                bound[0, WM] -= (truth == 0) * np.float32(VESSEL_COST)


def _exclude_lesions(findings: np.ndarray, lower: np.ndarray, upper: np.ndarray) -> None:
    """A lesion is wholly white matter, so every other content's first clause ends "and is no lesion"."""
    lesions = np.flatnonzero(are_lesions(findings))
    others = np.flatnonzero(np.arange(lower.shape[1]) != WM)[:, None]
    for bound in (lower, upper):
        bound[0, others, lesions] -= LESION_COST


class _Line:
    """The intensities that mixtures of two classes can have, at each voxel."""

    def __init__(self, looks: _Looks, first: int, second: int) -> None:
        self._offsets, self._step = looks.offsets[:, first], looks.centres[:, second] - looks.centres[:, first]
        self._half_spans = (looks.half_spans[:, first] + looks.half_spans[:, second]) / 2
        self._precisions = [
            2 / (variances[:, first] + variances[:, second])
            for variances in (looks.least_variances, looks.most_variances)
        ]
        weighted, offsets = self._step * self._precisions[1], self._offsets
        if len(offsets) > 1 and (missing := np.isnan(offsets)).any():
            weighted, offsets = weighted * ~missing, np.nan_to_num(offsets)
        self._along = (weighted * offsets).sum(axis=0)
        self.length = (weighted * self._step).sum(axis=0) + np.float32(1e-3)  # squared, in widths
        self.leeway = (np.abs(weighted) * self._half_spans).sum(axis=0) / (self.length + NEIGHBOURS_PRECISION)

    def share(self, guess: np.ndarray) -> np.ndarray:
        """Of the second class. The neighbours' `guess` decides where the two look alike."""
        return ((self._along + NEIGHBOURS_PRECISION * guess) / (self.length + NEIGHBOURS_PRECISION)).clip(0, 1)

    def log_truth(self, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return interval_gaussian(self._offsets - share * self._step, self._half_spans, *self._precisions)
