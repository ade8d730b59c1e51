"""Finds a saved result and reads its JSON files. A result is complete only if its summary is there."""

import json
import math
import os
from pathlib import Path
from typing import Any

from mriseg.errors import InputError
from mriseg.io.refusal import Unusable, naming, require_content

SUMMARY_ENDING = "_summary.json"
STAGING_ENDING, PLAN_NAME = ".mriseg-staging", "plan"
_LARGEST_JSON_BYTES = 64 << 20
_MOST_STEMS_LISTED = 5


def read_json(path: str | os.PathLike[str], what: str) -> dict[str, Any]:
    """The JSON object in a file. `what` names it in messages, such as `model` or `vocabulary`."""
    path, remedy = Path(path), f"give a {what} file, or repair this one"
    with naming(path.name or str(path)):
        require_content(path, f"the {what}")
        if path.stat().st_size > _LARGEST_JSON_BYTES:
            raise Unusable(f"is too large to be a {what}", remedy)
        try:
            content = json.loads(path.read_bytes(), parse_constant=_real, parse_float=_real, parse_int=_whole)
        except (ValueError, RecursionError) as error:
            raise Unusable(f"the {what} is not valid JSON ({error})", remedy) from None
        if not isinstance(content, dict):
            raise Unusable(f"the {what} is not a JSON object", remedy)
    return content


def _real(text: str) -> float:
    """Python reads NaN and numbers of any size, which nothing can compute with or write back."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:20]} is not a usable number")
    return number


def _whole(text: str) -> int:
    _real(text)
    return int(text)


def read_file_table(path: Path) -> dict[str, Any]:
    """A summary or journal, once it is known to have a table of `files`."""
    content = read_json(path, "summary")
    with naming(path.name):
        if not isinstance(content.get("files"), dict):
            raise Unusable("is not an mriseg summary, as it lists no files", "segment the scan again")
    return content


def find_result(path: str | os.PathLike[str]) -> tuple[Path, str]:
    """The folder and stem of a result, given any of its files or a folder that holds no other result."""
    path = Path(path).absolute()
    with naming(path.name or str(path)):
        if interrupted_results(path):
            raise Unusable("a run is replacing the result's files, or was killed", "run `mriseg measure` to finish it")
        if path.is_dir():
            stems = _stems_in(path, "")
            if len(stems) > 1:
                shown = ", ".join(stems[:_MOST_STEMS_LISTED]) + (", ..." if len(stems) > _MOST_STEMS_LISTED else "")
                raise Unusable(f"holds {len(stems)} results ({shown})", f"name one, as in {stems[0]}{SUMMARY_ENDING}")
            if not stems:
                raise Unusable("holds no complete result", "give the folder that `mriseg segment` wrote, or rerun it")
            return path, stems[0]
        require_content(path)
        if not (stems := _stems_in(path.parent, path.name)):
            raise Unusable("is not part of a complete result", "give a file that `mriseg segment` wrote, or rerun it")
        return path.parent, stems[0]


def interrupted_results(path: Path) -> list[tuple[Path, str]]:
    """The folder and stem of each result that is between two summaries, given a folder or one of a result's files."""
    folder, member = (path, "") if path.is_dir() else (path.parent, path.name)
    plans = folder.glob(f".*{STAGING_ENDING}/{PLAN_NAME}")
    stems = [plan.parent.name[1:].removesuffix(STAGING_ENDING) for plan in plans]
    stems = [stem for stem in stems if not (folder / f"{stem}{SUMMARY_ENDING}").exists()]
    if member and (stems := [stem for stem in stems if member.startswith((f"{stem}_", f"{stem}."))]):
        stems = [] if _stems_in(folder, member) else stems  # it may belong to a whole result with a longer stem
    return [(folder, stem) for stem in stems]


def _stems_in(folder: Path, member: str) -> list[str]:
    """The stems of the results in a folder: all of them, or those that own the file `member`."""
    stems, faults = [], []
    for summary in sorted(folder.glob(f"[!.]*{SUMMARY_ENDING}")):
        stem = summary.name.removesuffix(SUMMARY_ENDING)
        if member and not member.startswith(stem):
            continue
        try:
            files = read_file_table(summary)["files"]
        except InputError as fault:  # another program's summary must not hide a result beside it
            faults.append(fault)
            continue
        if not member or member == summary.name or member in files:
            stems.append(stem)
    if faults and not stems:
        raise faults[0]
    return stems
