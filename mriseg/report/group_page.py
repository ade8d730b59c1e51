"""The cohort's page. Its script draws the table and the plot from the data here, a screenful at a time."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from mriseg.describe.references import references_in
from mriseg.report import svg, thumbnail
from mriseg.report.group_content import GroupContent
from mriseg.report.page import render
from mriseg.report.ranking import FEWEST_TO_COMPARE, OUTLYING_Z, Concern, scans_to_check
from mriseg.report.scripts import GROUP_SCRIPT, script_of
from mriseg.report.similarity import Similarity, similarity_of

CONCERNS_SHOWN = 12  # with pictures; the table has them all
_MOST_BINS = 40
_MOST_NAMED = 5  # scans in a bar's tooltip
_GROUP_HEADING = "Look-alikes"


def group_report_bytes(content: GroupContent) -> bytes:
    entries, measures = content.entries, content.measures
    concerns = scans_to_check([entry.failure for entry in entries], [entry.flags for entry in entries], measures)
    similarity, names = similarity_of(measures), [entry.name for entry in entries]
    page = render(
        "group.html",
        content=content,
        entries=entries,
        concerns=concerns,
        kinds={heading: Counter(filter(None, values)).most_common() for heading, values in content.kinds.items()},
        similarity=similarity,
        distributions=[_distribution(heading, _rounded(values), names) for heading, values in measures.items()],
        references=references_in(content.methods),
        data=_data(content, concerns, similarity),
        script=script_of(GROUP_SCRIPT),
        thumbnail_size=thumbnail.SIZE,
        concerns_shown=CONCERNS_SHOWN,
        group_heading=_GROUP_HEADING,
        outlying_z=OUTLYING_Z,
        fewest_to_compare=FEWEST_TO_COMPARE,
    )
    return page.encode(errors="replace")


def _data(content: GroupContent, concerns: Sequence[Concern], similarity: Similarity | None) -> dict[str, Any]:
    return {
        "scans": [
            (entry.name, entry.result, entry.labels_id, entry.url * (entry.url != entry.result))
            for entry in content.entries
        ],
        "endings": content.endings,
        "concerns": [(concern.scan, concern.reasons) for concern in concerns],
        "columns": list(_columns(content, similarity)),
        "ratings": [(result, asdict(rating)) for result, rating in content.ratings.by_result.items()],
        "ratedAt": 1000 * content.ratings.saved_at,
    }


def _columns(content: GroupContent, similarity: Similarity | None) -> Iterator[dict[str, Any]]:
    groups = {}
    if similarity and similarity.groups:
        of_scan = {scan: f"Group {number}" for number, own in enumerate(similarity.groups, 1) for scan in own.scans}
        groups[_GROUP_HEADING] = [of_scan.get(scan) for scan in range(len(content.entries))]
    roles: dict[str, Any] = {
        "study": content.study,
        "kind": {**content.kinds, **groups},
        "measure": {heading: _rounded(values).tolist() for heading, values in content.measures.items()},
        "further": {heading: _rounded(values).tolist() for heading, values in content.further.items()},
    }
    for role, columns in roles.items():
        for heading, values in columns.items():
            decimals = _decimals(np.array(values)) if role in ("measure", "further") else None
            if numeric := isinstance(values[0], float):
                values = [value if math.isfinite(value) else None for value in values]
            yield {"heading": heading, "role": role, "numeric": numeric, "decimals": decimals, "values": values}


def _decimals(values: np.ndarray) -> int:
    """For four figures of the median, so that a column lines up for a person or a mouse."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return max(3 - math.floor(math.log10(np.median(sizes))), 0) if (sizes % 1).any() else 0


def _rounded(values: np.ndarray) -> np.ndarray:
    return values.round(_decimals(values))


def _distribution(heading: str, values: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    scans = np.flatnonzero(np.isfinite(values))
    values = values[scans]
    margin = 0.05 * (np.ptp(values) or values.max() or 1)
    n_bins = int(np.clip(2 * np.sqrt(len(values)), 12, _MOST_BINS))
    edges = np.linspace(max(values.min() - margin, 0), values.max() + margin, n_bins + 1)
    bins = np.digitize(values, edges) - 1
    counts, ticks = np.bincount(bins), svg.ticks(edges)

    def bar(index: int) -> dict[str, Any]:
        low, high = edges[index : index + 2].tolist()
        named = ", ".join(names[scan] for scan in scans[bins == index][:_MOST_NAMED])
        rest = f" and {counts[index] - _MOST_NAMED:,} more" if counts[index] > _MOST_NAMED else ""
        return {
            "x": 100 * index / n_bins,
            "height": max(100 * counts[index] / counts.max(), 3),  # one scan among thousands must still show
            "low": low,
            "high": high,
            "text": f"{low:.4g} to {high:.4g}: {named}{rest}",
        }

    return {
        "name": heading,
        "count": len(values),
        "quartiles": [f"{value:.4g}" for value in np.percentile(values, [25, 50, 75])],
        "bar_width": 100 / n_bins,
        "bars": list(map(bar, np.flatnonzero(counts).tolist())),
        "ticks": ticks[:: 1 + (len(ticks) > 5)],
    }
