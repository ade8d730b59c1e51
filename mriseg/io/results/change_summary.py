"""What change_summary.json holds. The fields are its keys, in its order."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from mriseg.io.refusal import Unusable, naming
from mriseg.io.results.formats import Stored, read_stored, stamped
from mriseg.io.results.summary import FileRecord
from mriseg.io.results.typed_json import Mismatch, from_json, to_json
from mriseg.io.tables.tsv_writer import tsv_text

STEM = "change"
ByName = Mapping[str, float | None]  # brain, GM, WM, ventricles, and each structure, lobe and parcel


@dataclass(frozen=True, kw_only=True)
class ChangedLesion:
    kind: Literal["new", "grown"]
    volume_ml: float  # that it gained
    centre_mm: tuple[float, float, float]  # in the half-way space


@dataclass(frozen=True, kw_only=True)
class LesionChange:
    seen_in: str
    new_count: int
    new_ml: float
    grown_count: int
    grown_ml: float
    lesions: tuple[ChangedLesion, ...]


@dataclass(frozen=True, kw_only=True)
class VisitSummary:
    """Every change is from the first visit."""

    name: str
    inputs: tuple[FileRecord, ...]
    edited: bool
    years: float | None
    scanner_scale_percent: float | None  # the change in the skull's volume, which was removed
    volumes_ml: ByName
    change_percent: ByName
    change_percent_per_year: ByName | None
    lesions: LesionChange | None
    description: str = ""


@dataclass(frozen=True, kw_only=True)
class ChangeSummary:
    visits: tuple[VisitSummary, ...]
    rate_percent_per_year: ByName | None  # the slope through all the visits
    description: str = ""
    flags: tuple[str, ...]
    flag_codes: tuple[str, ...]
    contrasts: tuple[str, ...]  # that all the visits have; the borders were followed in the first
    scaled_by_skull: bool
    share_compared: float
    structures: Mapping[str, int]  # each one's label
    lobes: tuple[str, ...]
    seed: int
    versions: Mapping[str, str]
    files: Mapping[str, str] = field(default_factory=dict)  # SHA-256 by name; empty until it is saved

    def as_json(self) -> dict[str, Any]:
        content = stamped(Stored.CHANGE_SUMMARY, to_json(self))
        if not self.files:
            del content["files"]
        return content


def read_change_summary(path: Path) -> ChangeSummary:
    content = read_stored(path, Stored.CHANGE_SUMMARY)
    with naming(path.name):
        try:
            return from_json(ChangeSummary, content)
        except Mismatch:
            raise Unusable("the summary of change is damaged", "compare the visits again") from None


def change_table_text(summary: ChangeSummary) -> str:
    """A row for each measure at each visit."""
    rows = [
        {
            "visit": number,
            "name": visit.name,
            "years": visit.years,
            "measure": measure,
            "volume_ml": volume_ml,
            "change_percent": visit.change_percent[measure],
            "change_percent_per_year": (visit.change_percent_per_year or {}).get(measure),
        }
        for number, visit in enumerate(summary.visits, 1)
        for measure, volume_ml in visit.volumes_ml.items()
    ]
    return tsv_text(rows)
