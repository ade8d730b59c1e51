"""What each result in OUT was made from, so that a rerun knows what is left to do."""

import glob
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from mriseg import __version__
from mriseg.cohort.inputs.entry import STATE_FOLDER, CohortScan
from mriseg.cohort.inputs.folder import DICOM_EXTENSIONS
from mriseg.errors import InputError
from mriseg.io.images.stored_image import sha256_of
from mriseg.io.names import split_extension
from mriseg.io.results.finding import SUMMARY_ENDING, read_file_table
from mriseg.io.results.formats import Stored, read_stored, stamped
from mriseg.io.whole_file import write_whole

UNFINISHED = ""  # in place of the settings, while a result is being replaced
_WITH_DATA_BESIDE = (".hdr", ".hdr.gz", ".img", ".img.gz", ".nhdr", ".mhd")


@dataclass(frozen=True)
class Record:
    settings: str  # a digest of the cohort's options and of mriseg's version
    stamps: str = ""  # a digest of the inputs' roles, names, sizes and times
    contents: str = ""  # a digest of their roles, names and bytes
    failure: str | None = None
    warnings: list[str] = field(default_factory=list)
    labels: str = ""  # the mark of the hand edits that were last measured


def record_of(scan: CohortScan, settings: str) -> Record:
    """Take it before the work, so that a file that changes meanwhile is seen to have changed."""
    return Record(settings, _fingerprint(scan, by_content=False), _fingerprint(scan, by_content=True))


def record_path(out: Path, scan: CohortScan) -> Path:
    return out / STATE_FOLDER / "scans" / f"{scan.stem}.json"


def summary_path(out: Path, scan: CohortScan) -> Path:
    return out / scan.folder / f"{scan.stem}{SUMMARY_ENDING}"


def read_record(out: Path, scan: CohortScan) -> Record | None:
    try:
        return Record(**read_stored(record_path(out, scan), Stored.COHORT_RECORD))
    except (InputError, TypeError):
        return None


def write_record(out: Path, scan: CohortScan, record: Record) -> None:
    write_whole(record_path(out, scan), json.dumps(stamped(Stored.COHORT_RECORD, asdict(record))).encode())


def is_current(out: Path, scan: CohortScan, settings: str) -> bool:
    """Whether the scan has a whole result from these inputs and settings."""
    record = read_record(out, scan)
    if record is None or record.settings != settings or not _is_whole(summary_path(out, scan)):
        return False
    return has_same_inputs(out, scan, record)


def has_same_inputs(out: Path, scan: CohortScan, record: Record) -> bool:
    """They are read only if they were touched."""
    if (stamps := _fingerprint(scan, by_content=False)) != record.stamps:
        if _fingerprint(scan, by_content=True) != record.contents:
            return False
        write_record(out, scan, replace(record, stamps=stamps))
    return True


def settings_digest(settings: Mapping[str, Any]) -> str:
    return _digest([__version__, sorted(settings.items())])


def _is_whole(summary: Path) -> bool:
    try:
        return read_file_table(summary)["files"].keys() <= set(os.listdir(summary.parent))  # noqa: PTH208
    except (InputError, OSError):
        return False


def _fingerprint(scan: CohortScan, *, by_content: bool) -> str:
    """It holds no folder's name, so a data set can be moved or copied."""
    marks: list[Any] = [scan.contrasts]
    for source in (*scan.images, scan.mask, scan.scribbles, *filter(None, [scan.lesions])):
        marks.append(source and source.name)
        with suppress(OSError):  # the scan then fails, with the reader's account of why
            for path in _files_of(source) if source else []:
                status = path.stat()
                marks.append(sha256_of([path]) if by_content else (status.st_size, status.st_mtime_ns))
    return _digest(marks)


def _files_of(source: Path) -> list[Path]:
    """An image may be a folder of slices, one slice that stands for them, or a header with its voxels beside it."""
    base, extension = split_extension(source.name)
    paths: Iterable[Path] = [source]
    if source.is_dir():
        paths = source.iterdir()
    elif extension.lower() in ("", *DICOM_EXTENSIONS):
        paths = source.parent.iterdir()
    elif extension.lower() in _WITH_DATA_BESIDE:
        paths = source.parent.glob(f"{glob.escape(base)}.*")
    return sorted(path for path in paths if path.is_file())


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
