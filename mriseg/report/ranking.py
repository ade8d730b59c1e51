"""Which scans of a group to check first, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mriseg.preprocess.tissue_levels import robust_deviation

OUTLYING_Z = 3.5  # robust standard deviations from the median; the usual cut for a modified z-score
FEWEST_TO_COMPARE = 5  # scans; fewer give no usable spread
LEAST_SPREAD = 0.02  # of the median: about what a second scan of one person changes, so less is no difference
# Only a high value of these is odd, and only by this much. Most healthy brains have no lesion, so any would stand out.
_LEAST_EXCESS = {"Atypical (mL)": 0.0, "Lesion (mL)": 1.0}


@dataclass(frozen=True)
class Concern:
    scan: int  # its place in the group
    reasons: list[str]


def scans_to_check(failures: Sequence[str], flags: Sequence[str], measures: Mapping[str, np.ndarray]) -> list[Concern]:
    """Failures, then flagged scans, then other outliers; among the last two, the furthest from the group leads.

    Every argument has an entry for each scan: empty text, or NaN, where there is nothing to say.
    """
    outliers = robust_outliers(measures)

    def urgency(scan: int) -> tuple[bool, bool, float]:
        return not failures[scan], not flags[scan], -max((size for size, _ in outliers.get(scan, [])), default=0)

    def reasons(scan: int) -> list[str]:
        unusual = [reason for _, reason in sorted(outliers.get(scan, []), reverse=True)]
        return list(filter(None, [failures[scan], flags[scan], *unusual]))

    doubted = (scan for scan in range(len(failures)) if failures[scan] or flags[scan] or scan in outliers)
    return [Concern(scan, reasons(scan)) for scan in sorted(doubted, key=urgency)]


def robust_outliers(measures: Mapping[str, np.ndarray]) -> dict[int, list[tuple[float, str]]]:
    """For each scan that stands out: how far, and a sentence, for each measure on which it does."""
    found: dict[int, list[tuple[float, str]]] = {}
    for name, values in measures.items():
        if np.count_nonzero(np.isfinite(values)) < FEWEST_TO_COMPARE or not np.nanmax(values) > 0:
            continue
        median, scores = np.nanmedian(values), _robust_z(values)
        sizes = scores * (values > median + _LEAST_EXCESS[name]) if name in _LEAST_EXCESS else np.abs(scores)
        for scan in np.flatnonzero(sizes > OUTLYING_Z).tolist():
            reason = (
                f"{name} is {'high' if scores[scan] > 0 else 'low'}: {values[scan]:.4g}, "
                f"against a median of {median:.4g} (z = {scores[scan]:+.1f})."
            )
            found.setdefault(scan, []).append((abs(scores[scan]), reason))
    return found


def log_offsets(values: np.ndarray) -> np.ndarray:
    """From the median. Volumes vary by factors: on a plain scale, the long tail of ventricles would all stand out."""
    logs = np.log(values + LEAST_SPREAD * np.nanmedian(values[values > 0]))  # the offset keeps zero finite
    return logs - np.nanmedian(logs)


def _robust_z(values: np.ndarray) -> np.ndarray:
    offsets = log_offsets(values)
    return offsets / max(robust_deviation(offsets), LEAST_SPREAD)
