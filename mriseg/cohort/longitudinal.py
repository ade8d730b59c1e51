"""Each person's change between visits: whether it is current, and what a worker does to make it so."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from mriseg.api.change import change
from mriseg.cohort.execution.messages import collected_warnings
from mriseg.cohort.inputs.entry import STATE_FOLDER, CohortScan
from mriseg.cohort.inputs.people import Person
from mriseg.cohort.out_folder import CHANGE_FOLDER
from mriseg.cohort.records import UNFINISHED, Record, settings_digest, summary_path
from mriseg.errors import InputError
from mriseg.io.images.stored_image import sha256_of
from mriseg.io.results.change_summary import STEM, ChangeSummary, read_change_summary
from mriseg.io.results.finding import SUMMARY_ENDING
from mriseg.io.results.formats import Stored, read_stored, stamped
from mriseg.io.results.maps import LESIONS, MASK, corrected_key, file_name
from mriseg.io.results.summary import read_summary
from mriseg.io.whole_file import write_whole, writing_to

BYTES_PER_VISIT = 400 << 20  # of a 1 mm head, beside what segmenting takes


@dataclass(frozen=True)
class Study:
    """A person with only the visits that have a result, and a digest of all that their change depends on."""

    person: Person
    digest: str

    @classmethod
    def of(cls, out: Path, person: Person, records: dict[CohortScan, Record | None]) -> "Study":
        marks = {}
        for scan in person.scans:
            if (record := records[scan]) and not record.failure and record.settings != UNFINISHED:
                with suppress(InputError, OSError):  # volumes.tsv tells of a damaged result
                    marks[scan] = _mark(out, scan)
        kept = person.with_only(list(marks))
        return cls(kept, settings_digest({"visits": list(marks.values()), "years": kept.years}))

    @property
    def folder(self) -> Path:
        """Counted from OUT."""
        return Path(CHANGE_FOLDER, self.person.stem)

    def outcome(self, out: Path) -> ChangeSummary | str | None:
        """The change, or why it failed. None if these visits have yet to be compared."""
        try:
            record = Record(**read_stored(self._record_path(out), Stored.COHORT_RECORD))
            if record.settings != self.digest:
                return None
            if record.failure:
                return record.failure
            summary = read_change_summary(out / self.folder / f"{STEM}{SUMMARY_ENDING}")
        except (InputError, TypeError):
            return None
        return summary if all((out / self.folder / name).exists() for name in summary.files) else None

    def note(self, out: Path, record: Record) -> None:
        write_whole(self._record_path(out), json.dumps(stamped(Stored.COHORT_RECORD, asdict(record))).encode())

    def _record_path(self, out: Path) -> Path:
        return out / STATE_FOLDER / "people" / f"{self.person.stem}.json"


def compare_visits(out: Path, options: dict[str, Any], study: Study) -> None:
    """`options` are `change`'s own."""
    with collected_warnings(), writing_to(out):
        person = study.person
        found = change([summary_path(out, scan) for scan in person.scans], ages=person.years, **options)
        study.note(out, Record(UNFINISHED))  # after a crash, the record must vouch for nothing
        found.save(out / study.folder, overwrite=True, threads=options["threads"])
        study.note(out, Record(study.digest))


def _mark(out: Path, scan: CohortScan) -> list[object]:
    """What `change` reads of a result. Measuring it in other ways, or moving OUT, leaves this as it was."""
    summary = read_summary(path := summary_path(out, scan))
    masks = [path.with_name(file_name(scan.stem, key)) for key in (MASK, LESIONS)]
    images = [summary.files.get(file_name(scan.stem, corrected_key(entry.contrast))) for entry in summary.inputs]
    drawn = sha256_of([mask for mask in masks if mask.is_file()])
    return [scan.stem, images, drawn, summary.edited_sha256, summary.settings.scribbles, summary.flags]
