"""Partial volume: how much of each class a voxel holds.

A voxel holds one class, or two whose signals add in proportion. Each possible content is weighed by how well it
explains the intensities and suits the neighbours and the place, and the fractions are their weighted mean.
"""

from dataclasses import dataclass

import numpy as np

from mriseg.atlas.atlas import CSF, GM
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model

FRACTION_STEPS = 128
MIXING = 2.5  # how much likelier than a pure voxel a mixed one is, between neighbours of both kinds
STRANGER = 0.05  # a class can reach into a voxel although no neighbour is mostly of it
PRIOR_WEIGHT = 0.3  # of the say that it has in labels: volumes must follow the scan, not a young atlas
FILM_DEVIATIONS = 1.5  # fluid that darkens grey matter by about this much would be taken for noise


@dataclass(frozen=True)
class _Content:
    """`share` of the second class and the rest of the first, with the logs (n,) of its fit and its prior odds."""

    first: int
    second: int
    share: np.ndarray | float
    fit: np.ndarray
    odds: np.ndarray


def unmix(model: Model, evidence: Evidence, thin_csf_odds: float) -> np.ndarray:
    """Fractions (K, n), which sum to 1."""
    contents = _contents(model, evidence, thin_csf_odds)
    for index, exception in evidence.log_exceptions().items():
        np.maximum(contents[index].fit, exception, out=contents[index].fit)
    weights = _weights(contents)
    fractions = weights[: len(model.classes)]
    for weight, content in list(zip(weights, contents, strict=True))[len(fractions) :]:
        part = weight * content.share
        fractions[content.second] += part
        fractions[content.first] += weight - part
    return fractions


def estimate_thin_csf_odds(model: Model, evidence: Evidence) -> float:
    """How common grey voxels with a film of fluid are in this scan, against pure ones.

    Sulci thinner than a voxel make no neighbour look like fluid, and early atrophy is mostly such films. A fixed rate
    would shrink them away or invent them, so it is found by maximum likelihood.
    """
    if (CSF, GM) not in model.tissue_pairs:
        return 0.0
    weights = _weights(_contents(model, evidence[:: max(len(evidence) // 40_000, 1)], 1.0))
    pure, film = weights[GM], weights[-1]
    others, odds = 1 - pure - film, 0.2
    for _ in range(15):
        total = others + (pure + odds * film) / (1 + odds) + 1e-12
        odds *= float(np.sum(film / total) / (np.sum(pure / total) + 1))
    return odds


def _weights(contents: list[_Content]) -> np.ndarray:
    weights = np.stack([content.fit + content.odds for content in contents])
    weights -= weights.max(axis=0)
    np.exp(np.maximum(weights, np.float32(-30), out=weights), out=weights)
    weights /= weights.sum(axis=0)
    return weights


def _contents(model: Model, evidence: Evidence, thin_csf_odds: float) -> list[_Content]:
    """Each class alone, in order; then the mixtures; last, if it has any odds, grey matter with a film of fluid."""
    noise = model.noise.astype(np.float32)
    centres, values = model.centres.astype(np.float32) / noise, evidence.values() / noise[:, None]
    offsets = values - centres[:, :, None]  # (K, d, n)
    known = np.ones((len(values), 1), np.float32)
    if (missing := np.isnan(values)).any():
        known, offsets = (~missing).astype(np.float32), np.nan_to_num(offsets, copy=False)
    squares = np.einsum("kdn,kdn->kn", offsets, offsets)
    shares, place = evidence.neighbour_shares(), evidence.log_priors()
    place = np.zeros_like(squares) if place is None else place * np.float32(PRIOR_WEIGHT)
    near = np.zeros_like(squares) if shares is None else np.log(shares + np.float32(STRANGER))

    contents = [_Content(k, k, 0.0, place[k] - squares[k] / 2, 2 * near[k]) for k in range(len(centres))]
    film = []
    for first, second in model.mixtures:
        line = centres[second] - centres[first]
        length = np.maximum(line**2 @ known, np.float32(1e-3))  # squared
        along = np.einsum("d,dn->n", line, offsets[first])
        share = np.clip(along / length, 0, 1)
        fit = (place[first] + place[second] - squares[first] + share * (2 * along - share * length)) / 2
        # Mixtures spread along the whole line between two classes, so each point of it is less likely.
        odds = near[first] + near[second] + np.log(MIXING / np.sqrt(length + 6))
        contents.append(_Content(first, second, share, fit, odds))
        if thin_csf_odds and (first, second) == (CSF, GM):
            share = np.maximum(1 - FILM_DEVIATIONS / np.sqrt(length), np.float32(0.7))
            fit = place[GM] - (squares[CSF] - share * (2 * along - share * length)) / 2
            film = [_Content(CSF, GM, share, fit, contents[GM].odds + np.float32(np.log(thin_csf_odds)))]
    return contents + film
