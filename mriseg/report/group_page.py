"""The group report: one page, with no script, that links to each scan's thumbnail and report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mriseg.report import svg, thumbnail
from mriseg.report.page import render
from mriseg.report.ranking import FEWEST_TO_COMPARE, OUTLYING_Z, scans_to_check
from mriseg.report.similarity import similarity_of

# A browser neither lays out a closed batch nor fetches its pictures, which keeps a large group quick.
SCANS_IN_A_BATCH = 120
CONCERNS_IN_A_BATCH = 20
_MOST_BINS = 40


@dataclass(frozen=True)
class Entry:
    """One scan. URLs are relative to the page, and empty if there is no such file."""

    name: str
    failure: str
    flags: str
    caption: str
    report_url: str
    thumbnail_url: str


def group_report_bytes(entries: Sequence[Entry], measures: Mapping[str, np.ndarray]) -> bytes:
    """`measures` has a value or NaN for each entry, and at least one value, under each heading."""
    concerns = scans_to_check([entry.failure for entry in entries], [entry.flags for entry in entries], measures)
    page = render(
        "group.html",
        entries=entries,
        concerns=concerns,
        doubted={concern.scan for concern in concerns},
        similarity=similarity_of(measures),
        distributions=[_distribution(name, values[np.isfinite(values)]) for name, values in measures.items()],
        thumbnail_size=thumbnail.SIZE,
        scans_in_a_batch=SCANS_IN_A_BATCH,
        concerns_in_a_batch=CONCERNS_IN_A_BATCH,
        outlying_z=OUTLYING_Z,
        fewest_to_compare=FEWEST_TO_COMPARE,
    )
    return page.encode()


def _distribution(name: str, values: np.ndarray) -> dict[str, Any]:
    margin = 0.05 * (np.ptp(values) or values.max() or 1)
    n_bins = int(np.clip(2 * np.sqrt(len(values)), 12, _MOST_BINS))
    counts, edges = np.histogram(values, n_bins, (max(values.min() - margin, 0), values.max() + margin))
    heights = np.maximum(100 * counts / counts.max(), 3)  # one scan among thousands must still show
    ticks = svg.ticks(edges)
    return {
        "name": name,
        "count": len(values),
        "quartiles": [f"{value:.4g}" for value in np.percentile(values, [25, 50, 75])],
        "bar_width": 100 / n_bins,
        "bars": [
            (100 * index / n_bins, heights[index], f"{counts[index]} from {edges[index]:.4g} to {edges[index + 1]:.4g}")
            for index in np.flatnonzero(counts)
        ],
        "ticks": ticks[:: 1 + (len(ticks) > 5)],
    }
