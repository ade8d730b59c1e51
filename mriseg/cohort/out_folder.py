"""The folder OUT as a whole: claiming it, locking it, and making it a BIDS derivative."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from mriseg import __version__
from mriseg.api.outputs import NOT_BIDS
from mriseg.cohort.inputs.entry import STATE_FOLDER
from mriseg.cohort.ratings import RATINGS
from mriseg.errors import OutputError
from mriseg.io.images.stored_image import sha256_of
from mriseg.io.names import one_line
from mriseg.io.results.destination import kept_path
from mriseg.io.results.maps import INTRACRANIAL, MASK, corrected_key
from mriseg.io.whole_file import try_writing_in, write_whole, writing_to
from mriseg.log import log

TABLE, STRUCTURES_TABLE, REGIONS_TABLE = "volumes.tsv", "structures.tsv", "regions.tsv"
CHANGE_TABLE, RATES_TABLE, CHANGE_FOLDER = "change.tsv", "rates.tsv", "change"
_TABLES = (TABLE, STRUCTURES_TABLE, REGIONS_TABLE, CHANGE_TABLE, RATES_TABLE)
DICTIONARIES = {table: table.replace(".tsv", ".json") for table in _TABLES}
REPORT_NAME = "report.html"
POOLED_MODEL = "pooled_model.json"
_DESCRIPTION, _IGNORED = "dataset_description.json", ".bidsignore"
_OWN_FILES = (*DICTIONARIES, *DICTIONARIES.values(), REPORT_NAME, POOLED_MODEL, _DESCRIPTION, _IGNORED)
# The files for which BIDS has no name.
_NOT_BIDS = (*(f"/{name}" for name in (*DICTIONARIES, *DICTIONARIES.values(), POOLED_MODEL, RATINGS)), *NOT_BIDS)
_README = """Tissue labels (1 CSF, 2 grey matter, 3 white matter) and partial-volume fractions, made by mriseg.
Open report.html to check the scans. volumes.tsv has a row for each, and volumes.json defines its columns.
If an atlas named any structures, structures.tsv and structures.json do the same for them.
"""


def claim(out: Path, source: Path) -> None:
    """Mark OUT as a cohort's folder, unless that would put someone else's files at risk."""
    with writing_to(out):
        if source.resolve() in (path.resolve() for path in (out, *(out / name for name in _OWN_FILES))):
            raise OutputError(one_line(f"{source.name}: is the input, and would be written over; choose another OUT."))
        # In this order, since a job that shares OUT makes the mark first and the files afterwards.
        present = [name for name in _OWN_FILES if os.path.lexists(out / name)]
        if present and not (out / STATE_FOLDER).is_dir():
            raise OutputError(
                one_line(f"{out / present[0]}: is not from `mriseg cohort`; move it, or choose another OUT.")
            )
        write_whole(
            out / STATE_FOLDER / "README", b"What each result was made from. Without it, a rerun starts anew.\n"
        )


def describe_derivative(out: Path, contrasts: Iterable[str], has_intracranial_masks: bool) -> None:
    """A file that is there is left alone, since users add their authors and notes to these."""
    description = {
        "Name": "mriseg tissue segmentation",
        "BIDSVersion": "1.10.0",
        "DatasetType": "derivative",
        "GeneratedBy": [{"Name": "mriseg", "Version": __version__}],
    }
    corrected = {"SkullStripped": True, "Description": "The brain and a narrow margin, bias-corrected."}
    # Sidecars at the top apply to every image below with the same ending.
    sidecars: dict[str, object] = {f"{corrected_key(name)}.json": corrected for name in contrasts}
    sidecars |= {f"{MASK}.json": {"Type": "Brain"}}
    if has_intracranial_masks:
        sidecars |= {f"{INTRACRANIAL}.json": {"Type": "ROI", "Description": "Everything inside the skull."}}
    contents: dict[str, object] = {_DESCRIPTION: description, **sidecars}
    files = {name: json.dumps(content, indent=2) + "\n" for name, content in contents.items()}
    files |= {"README": _README, _IGNORED: ""}
    for name, text in files.items():
        if not (out / name).exists():
            write_whole(out / name, text.encode())
    ignored = dict.fromkeys(
        [*(out / _IGNORED).read_text(encoding="utf-8").splitlines(), *_NOT_BIDS, f"/{CHANGE_FOLDER}"]
    )
    write_whole(out / _IGNORED, "".join(f"{pattern}\n" for pattern in ignored).encode())


@contextmanager
def keeping_edits(out: Path, name: str) -> Iterator[Path]:
    """The path of a file to write anew. A copy of the present one is kept, unless it is known to be as we wrote it."""
    path, note = out / name, out / STATE_FOLDER / f"{name}.sha256"
    written = note.read_bytes() if note.exists() else None
    if path.is_file() and sha256_of([path]).encode() != written:
        write_whole(kept := kept_path(path), path.read_bytes())
        cause = "was edited" if written else "may have been edited"
        log.warning(f"{name} {cause}, and is being written anew, so your version is kept as {kept.name}.")
    yield path
    write_whole(note, sha256_of([path]).encode())


def lock(out: Path, purpose: str) -> FileLock:
    """Held against every other job that shares OUT."""
    try_writing_in(out / STATE_FOLDER)  # on Windows, a lock would take a refusal for a rival, and wait
    return FileLock(out / STATE_FOLDER / f"{purpose}.lock")
