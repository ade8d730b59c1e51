"""One scan of a cohort, however it was found, and the names that keep its result apart from the others."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mriseg.io.names import one_line, stem_of

CONTRASTS = ("T1w", "T2w", "PDw", "FLAIR")  # the first that a scan has sets its grid
STATE_FOLDER = ".mriseg"  # in OUT; it also marks OUT as no place to look for scans
_MOST_NAMED = 5


@dataclass(frozen=True)
class CohortScan:
    """The images of one head at one visit. Paths are absolute, so that a worker can start anywhere."""

    subject: str
    session: str  # empty if there is none
    stem: str  # unique in the cohort, even where file names ignore case
    images: tuple[Path, ...]  # none if a manifest's row names none
    contrasts: tuple[str, ...] = ()  # one for each image, or none to let the images tell
    mask: Path | None = None
    scribbles: Path | None = None
    extra: tuple[tuple[str, str], ...] = ()  # the user's own columns, as typed
    bids_folder: Path | None = None
    lesions: Path | None = None

    @property
    def folder(self) -> Path:
        """Where the result goes, counted from OUT."""
        return self.bids_folder or Path(f"{self.stem}_mriseg")

    @property
    def keywords(self) -> dict[str, Any]:
        """What this scan adds to the cohort's options: `segment(scan.images, **options | scan.keywords)`."""
        own = {"contrasts": self.contrasts, "mask": self.mask, "scribbles": self.scribbles, "lesions": self.lesions}
        return {name: value for name, value in own.items() if value}


def safe_stem(text: str) -> str:
    return stem_of(f"{text}_T1w.nii")  # the ending keeps the text's own from being cut off


def kept_apart(scans: Sequence[CohortScan], root: Path) -> list[CohortScan]:
    """Scans that share a stem each gain a digest of what they are, which no reordering or move of `root` changes."""
    counts = Counter(scan.stem.casefold() for scan in scans)

    def marked(scan: CohortScan) -> CohortScan:
        files = [*scan.images, *filter(None, [scan.mask, scan.scribbles, scan.lesions])]
        places = [(path.relative_to(root) if path.is_relative_to(root) else path).as_posix() for path in files]
        digest = hashlib.sha256(ascii((scan.subject, scan.session, places)).encode()).hexdigest()
        return replace(scan, stem=f"{scan.stem}-{digest[:8]}")

    return [marked(scan) if counts[scan.stem.casefold()] > 1 else scan for scan in scans]


def contrast_called(word: str) -> str | None:
    """The contrast that `T1`, `t1w` or `Flair` stands for."""
    return next((name for name in CONTRASTS if word.casefold() in (name.casefold(), name.casefold().rstrip("w"))), None)


def some_of(names: Sequence[str]) -> str:
    """The first few, for a message."""
    rest = len(names) - _MOST_NAMED
    return one_line(", ".join(names[:_MOST_NAMED])) + (f" and {rest} more" if rest > 0 else "")


def natural_order(text: str) -> list[str | int]:
    """A key that sorts 2 before 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"([0-9]+)", text))]
