"""Puts a result on disk so that a kill, a full disk or a second run loses nothing and leaves no mixture."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

from mriseg.io.images.stored_image import sha256_of
from mriseg.io.refusal import naming
from mriseg.io.results.destination import Destination, journal_bytes, recorded_files
from mriseg.io.results.finding import interrupted_results
from mriseg.io.results.renaming import Plan, clear_up, finish, locked, swap, unfinished_plan
from mriseg.io.results.summary import Summary, read_summary
from mriseg.io.whole_file import try_writing_in, writing_to

Inputs: TypeAlias = Iterable[str | os.PathLike[str] | None]

_LABELS_ENDING = "_dseg.nii.gz"
_EDITABLE_ENDINGS = ("_desc-structures_dseg.nii.gz", "_label-lesion_mask.nii.gz")
_READ_BACK = (".nii.gz", "_model.json")  # these carry an edit into a copy; the other files are made afresh
_CHECK_OR_MOVE = "check its space and permissions, or choose another with -o"


def check_destination(folder: str | os.PathLike[str], stem: str, *, overwrite: bool, inputs: Inputs) -> None:
    """Raise OutputError now, before the work, for what `publish` would refuse. Creates nothing."""
    destination = _destination(folder, stem, inputs)
    with writing_to(destination.folder, _CHECK_OR_MOVE):
        try_writing_in(destination.folder)
        if (plan := unfinished_plan(destination)) and plan.is_revision and not overwrite:
            raise destination.refusal(
                "",
                f"holds the result {stem}, which a kill left half measured; run `mriseg measure`, or add --overwrite",
            )
        destination.in_the_way([stem + _LABELS_ENDING], destination.written_hashes(), overwrite=overwrite)


def publish(
    folder: str | os.PathLike[str],
    stem: str,
    files: Mapping[str, bytes],
    summary: Mapping[str, Any],
    *,
    overwrite: bool,
    inputs: Inputs,
    keep_unreplaced: bool = False,
) -> list[str]:
    """Write `files`, by their full names, and then `STEM_summary.json`. Returns notices for the user.

    The summary gains `files`, a table of names and SHA-256 hashes, and `supplied_files`, the names among them that
    are the user's own: inputs of this run, which were left as they were. A loaded summary has both already. They
    carry over, so that a copy of an edited file still differs from its recorded hash, and is never taken for ours.

    Files of an earlier result that nothing replaces are removed, or with `keep_unreplaced` given another name.
    """
    destination = _destination(folder, stem, inputs)
    if strays := [name for name in files if not destination.may_own(name) or name == destination.summary.name]:
        raise ValueError(f"{strays} cannot be files of the result {stem!r}")
    with writing_to(destination.folder, _CHECK_OR_MOVE), locked(destination):
        notices = []
        if (plan := unfinished_plan(destination)) and plan.is_revision:  # that result was whole, and still counts
            notices += finish(destination, plan)
        written = destination.written_hashes()
        replaced, supplied = destination.in_the_way(files, written, overwrite=overwrite)
        supplied &= files.keys()
        contents = {name: content for name, content in files.items() if name not in supplied}
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        earlier, inherited = recorded_files(summary)
        hashes |= {name: earlier[name] for name in hashes.keys() & earlier.keys() if name.endswith(_READ_BACK)}
        users = supplied | (inherited & hashes.keys())
        table = hashes | {name: sha256_of([destination.folder / name]) for name in supplied}
        contents[destination.summary.name] = _summary_bytes(summary, table, users)
        ours = {name: digest for name, digest in hashes.items() if name not in users}
        unreplaced = sorted(replaced - contents.keys())
        removed, set_aside = ([], unreplaced) if keep_unreplaced else (unreplaced, [])
        plan = Plan(list(contents), removed, set_aside, is_revision=False)
        notices += swap(destination, plan, contents, journal_bytes(written, ours))
    return notices + [f"{name} is an input, so it was left as it is." for name in sorted(supplied)]


def revise(
    folder: Path,
    stem: str,
    changes: Mapping[str, bytes | None],
    before: Summary,
    after: Summary,
    *,
    inputs: Inputs,
) -> list[str]:
    """Replace some files of the result whose summary is `before`, or with None set them aside. Returns notices.

    The labels keep the hash that they had before any edit, so that a later run never takes edited ones for its own.
    Edited structures and lesions get a hash that no image has, so that even putting the first file back is an edit.
    """
    destination = _destination(folder, stem, inputs)
    with writing_to(destination.folder, _CHECK_OR_MOVE), locked(destination):
        if read_summary(destination.summary) != before:
            raise destination.refusal(destination.summary.name, "was changed by another run meanwhile; try again")
        written, (table, users) = destination.written_hashes(), recorded_files(before.as_json())
        contents = {name: content for name, content in changes.items() if content is not None}
        hashes = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
        contents = {
            name: new for name, new in contents.items() if not destination.unchanged(name, {name: [hashes[name]]})
        }
        hashes.pop(stem + _LABELS_ENDING, None)
        for name in (stem + ending for ending in _EDITABLE_ENDINGS):
            if name in table and is_edited(folder / name, table):
                hashes[name] = hashlib.sha256(b"").hexdigest()
        leaving = {name for name in changes.keys() & table.keys() if changes[name] is None}
        table = {name: digest for name, digest in table.items() if name not in leaving} | hashes
        if not contents and replace(after, files=table) == before:
            clear_up(destination)
            return []
        replaced = destination.in_the_way([*contents, *leaving], [], overwrite=True)[0] - {destination.summary.name}
        contents[destination.summary.name] = _summary_bytes(after.as_json(), table, users)
        plan = Plan(list(contents), [], sorted(replaced & leaving), is_revision=True)
        return swap(destination, plan, contents, journal_bytes(written, hashes))


def finish_interrupted(path: str | os.PathLike[str]) -> list[str]:
    """Complete a result whose files were being renamed at a kill, given its folder or a file. Returns notices."""
    notices = []
    with writing_to(Path(path)):
        for folder, stem in interrupted_results(Path(path).absolute()):
            with locked(destination := _destination(folder, stem, [])):
                if plan := unfinished_plan(destination):
                    notices += finish(destination, plan)
    return notices


def is_edited(path: Path, hashes: Mapping[str, str]) -> bool:
    """Whether a result's file differs from the one that its summary records in `hashes`."""
    with naming(path.name):
        return path.is_file() and sha256_of([path]) != hashes.get(path.name)


def has_edits(labels: Path, hashes: Mapping[str, str], *, measured_as_edited: bool) -> bool:
    """Whether the label file is not the one that mriseg wrote, or was not when it was last measured."""
    return labels.is_file() and (measured_as_edited or is_edited(labels, hashes))


def was_interrupted(folder: Path, stem: str) -> bool:
    """Whether a run was killed while it was replacing the result's files."""
    return _destination(folder, stem, []).journal.exists()


def _summary_bytes(summary: Mapping[str, Any], table: Mapping[str, str], supplied: set[str]) -> bytes:
    completed = {**summary, "files": dict(sorted(table.items())), "supplied_files": sorted(supplied)}
    return (json.dumps(completed, indent=2, allow_nan=False) + "\n").encode()


def _destination(folder: str | os.PathLike[str], stem: str, inputs: Inputs) -> Destination:
    return Destination(Path(folder), stem, tuple(Path(source) for source in inputs if source is not None))
