"""Every voxel's reason, as a number in a short list. It is gathered while the voxels are labelled."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mriseg.describe.grounds import Sites, grounds_of
from mriseg.model.evidence import NEVER, Evidence
from mriseg.model.labelling import CHUNK
from mriseg.model.model import Model
from mriseg.model.partial_volume import Shares, shares_of
from mriseg.model.predicates import Evaluation, evaluate
from mriseg.parallel import in_chunks

_WORD_BYTES = 8
_SLOT_BITS = 16
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, which spreads near keys far apart


class ReasonMap(NamedTuple):
    columns: np.ndarray  # (r, bytes) each of the different grounds
    numbers: np.ndarray  # (n,) each voxel's among them

    @property
    def winners(self) -> np.ndarray:
        """(r,) the class that each argues for."""
        return self.columns[:, 1]


class ReasonGatherer:
    """Show it the evaluation of each part of the evidence, from any thread and in any order, and then `finish`."""

    def __init__(self, model: Model, evidence: Evidence) -> None:
        self._model, self._evidence, self._sites = model, evidence, Sites.of(model, evidence)
        self._parts: dict[int, ReasonMap] = {}

    def __call__(self, part: slice, evidence: Evidence, evaluation: Evaluation, shares: Shares) -> None:
        # An alternative needs a second evaluation, so the few voxels that have one are left to `finish`.
        self._parts[part.start] = self._gathered(replace(evidence, alternatives=None), evaluation, shares)

    def finish(self) -> ReasonMap:
        alternatives, parts = self._evidence.alternatives, [self._parts.pop(start) for start in sorted(self._parts)]
        special = np.flatnonzero([] if alternatives is None else alternatives.min(axis=0, initial=NEVER) < NEVER)
        # NumPy sums a lone column in another order than it does many, which could round a tie differently.
        batches = np.array_split(special.repeat(1 + (len(special) == 1)), len(special) // CHUNK + 1)
        for batch in filter(len, batches):
            parts.append(self._gathered(*_evaluated(self._model, self._evidence[batch])))
        columns, merged = _distinct(np.concatenate([part.columns for part in parts]))
        merged = merged.astype(np.min_scalar_type(len(columns)))
        ranges = np.split(merged, np.cumsum([len(part.columns) for part in parts]))
        numbers = np.concatenate([own.take(part.numbers) for part, own in zip(parts, ranges, strict=False)])
        numbers[special] = numbers[len(self._evidence) :][: len(special)]
        return ReasonMap(columns, numbers[: len(self._evidence)])

    def _gathered(self, evidence: Evidence, evaluation: Evaluation, shares: Shares) -> ReasonMap:
        columns, numbers = _distinct(_padded(grounds_of(self._model, self._sites, evidence, evaluation, shares)))
        return ReasonMap(columns, numbers.astype(np.uint16))


def reason_map(model: Model, evidence: Evidence) -> ReasonMap:
    """For a result that was loaded, whose predicates must be evaluated again."""
    gatherer = ReasonGatherer(model, evidence)
    in_chunks(lambda part: gatherer(part, *_evaluated(model, evidence[part])), len(evidence), CHUNK)
    return gatherer.finish()


def _evaluated(model: Model, evidence: Evidence) -> tuple[Evidence, Evaluation, Shares]:
    return evidence, (evaluation := evaluate(model, evidence)), shares_of(evaluation, evidence.rates.even_margin)


def _padded(rows: Sequence[np.ndarray]) -> np.ndarray:
    """(m, bytes) with zeros up to a whole number of words."""
    columns = np.zeros((len(rows[0]), -(-len(rows) // _WORD_BYTES) * _WORD_BYTES), np.uint8)
    for index, row in enumerate(rows):
        columns[:, index] = row
    return columns


def _distinct(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique along the first axis with its inverse, unsorted, and many times faster by way of a hash table."""
    words = np.ascontiguousarray(columns.view(np.uint64).T)
    hashes = np.zeros(len(columns), np.uint64)
    for word in words:
        hashes ^= word
        hashes *= _SCRAMBLE
    slots, table = (hashes >> np.uint64(64 - _SLOT_BITS)).view(np.intp), np.empty(1 << _SLOT_BITS, np.intp)
    indices = np.arange(len(columns))
    table[slots] = indices
    twins = table.take(slots)
    clashing = np.flatnonzero((words.take(twins, axis=1) != words).any(axis=0))
    while len(clashing):  # each round settles those that are like the last in their slot
        table[slots[clashing]] = clashing
        twins[clashing] = table[slots[clashing]]
        clashing = clashing[(words[:, twins[clashing]] != words[:, clashing]).any(axis=0)]
    kept = np.flatnonzero(twins == indices)
    indices[kept] = np.arange(len(kept))
    return columns[kept], indices.take(twins)
