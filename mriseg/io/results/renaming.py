"""Swaps a result's files by renames alone, and finishes a swap that a kill cut short.

The new files are first written to a hidden folder, with a plan. The old summary leaves first, then the old files, and
only then do the new files arrive, with their summary last. So files of two runs never lie side by side.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from mriseg.io.results.destination import Destination, kept_path

_LOCK_WAIT_SECONDS = 120


@dataclass(frozen=True)
class Plan:
    arriving: list[str]  # the summary is last
    removed: list[str]  # files that nothing replaces
    set_aside: list[str]  # the same, but these are kept under another name
    is_revision: bool


def swap(destination: Destination, plan: Plan, contents: Mapping[str, bytes], journal: bytes) -> list[str]:
    """Carry out the plan, or change nothing. Returns notices for the user."""
    staging, had_result = destination.staging, destination.summary.exists()
    _clear_staging(destination)  # left by a run that was killed
    staging.mkdir()
    try:
        for name, staged in _staged_paths(destination, plan).items():
            staged.write_bytes(contents[name])
        for target, content in ((destination.journal, journal), (destination.plan, json.dumps(asdict(plan)).encode())):
            (staging / "next").write_bytes(content)
            (staging / "next").replace(target)
        return _carry_out(destination, plan)
    finally:
        if destination.summary.exists() or not had_result:  # or else undoing failed too, and only the plan can mend it
            clear_up(destination)


def unfinished_plan(destination: Destination) -> Plan | None:
    """While a summary is there, the result is whole: the swap had not begun, or had ended."""
    with suppress(OSError, ValueError, TypeError, AttributeError):
        plan = Plan(**json.loads(destination.plan.read_bytes()))
        names = [*plan.arriving, *plan.removed, *plan.set_aside]
        if not destination.summary.exists() and all(map(destination.may_own, names)):
            return plan
    return None


def finish(destination: Destination, plan: Plan) -> list[str]:
    """If this fails too, the plan stays for the next try."""
    notices = _carry_out(destination, plan)
    clear_up(destination)
    return notices


def clear_up(destination: Destination) -> None:
    _clear_staging(destination)
    if destination.summary.exists():
        destination.journal.unlink(missing_ok=True)


@contextmanager
def locked(destination: Destination) -> Iterator[None]:
    from filelock import FileLock, Timeout

    destination.folder.mkdir(parents=True, exist_ok=True)
    path = destination.scratch("lock")
    try:
        with FileLock(path, timeout=_LOCK_WAIT_SECONDS):
            try:
                yield
            finally:
                # Removed while held: a waiter that then locks the removed file notices, and tries again.
                with suppress(OSError):  # Windows refuses, and there filelock removes it on release
                    path.unlink()
    except Timeout:
        raise destination.refusal("", f"another run is still writing {destination.stem}; wait for it") from None


def _clear_staging(destination: Destination) -> None:
    destination.plan.unlink(missing_ok=True)  # first, so that no plan outlives some of its files
    shutil.rmtree(destination.staging, ignore_errors=True)


def _staged_paths(destination: Destination, plan: Plan) -> dict[str, Path]:
    """They are numbered, so that nothing a kill leaves behind matches a search for results."""
    return {name: destination.staging / f"new-{number}" for number, name in enumerate(plan.arriving)}


def _carry_out(destination: Destination, plan: Plan) -> list[str]:
    """Whatever is left of the plan. mriseg's old files go to be deleted, and the user's get a new name."""
    folder, written = destination.folder, destination.written_hashes()
    waiting = {name: staged for name, staged in _staged_paths(destination, plan).items() if staged.exists()}
    leaving = [name for name in (*waiting, *plan.removed, *plan.set_aside) if os.path.lexists(folder / name)]
    departures, notices = [], []
    for number, name in enumerate(sorted(leaving, key=lambda name: (name != destination.summary.name, name))):
        ours = destination.unchanged(name, written)
        if ours and name not in plan.set_aside:
            target = destination.staging / f"old-{number}"
        else:
            target = kept_path(folder / name)
            cause = "is no longer part of the result" if ours else "was edited or not written by mriseg"
            notices.append(f"{name} {cause}, so it is kept as {target.name}.")
        departures.append((folder / name, target))
    _rename_all_or_none(departures + [(staged, folder / name) for name, staged in waiting.items()])
    return notices


def _rename_all_or_none(renames: list[tuple[Path, Path]]) -> None:
    """A rename can still fail: Windows refuses one for a file that a viewer has open."""
    begun = []
    try:
        for source, target in renames:
            begun.append((source, target))  # first, since Ctrl-C can come just after the rename
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not os.path.lexists(source):
                target.replace(source)
        raise
