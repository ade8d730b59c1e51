"""The scans that a table lists."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mriseg.cohort.inputs.entry import CONTRASTS, CohortScan, contrast_called, kept_apart, safe_stem, some_of
from mriseg.io.names import split_extension
from mriseg.io.refusal import Unusable, naming
from mriseg.io.tables.cells import is_blank
from mriseg.io.tables.sheet import Sheet, key_of, read_sheet
from mriseg.log import log

_SUBJECT_KEYS = ("subject", "participant_id", "subject_id", "participant")
_SESSION_KEYS = ("session", "session_id")
_DRAWINGS = {"mask": "mask", "brainmask": "mask", "scribbles": "scribbles", "scribble": "scribbles"}
_DRAWINGS |= dict.fromkeys(["lesion", "lesions", "lesionmask", "lesionsmask"], "lesions")
_IDLE_WORDS = re.compile(r"[\W_]|weighted|filename|file|path|image|img|scan|nifti|nii|mri|dicom|folder|dir")


def manifest_scans(path: Path, contrasts: Sequence[str]) -> list[CohortScan]:
    """`contrasts` names the columns of images to use; by default, those of the usual four that are there."""
    sheet = read_sheet(path, _SUBJECT_KEYS)
    subject_key = sheet.key(*_SUBJECT_KEYS)
    session_key = next((key for key in _SESSION_KEYS if key in sheet.titles), "")
    with naming(path.name):
        roles = _roles(sheet, contrasts)
        columns = _image_columns(sheet, roles, contrasts)
        carried = [
            key for key in sheet.titles if key not in (subject_key, session_key, *roles.values(), *columns.values())
        ]
        if spare := [sheet.titles[key] for key in carried if _holds_images(sheet, key)]:
            uses = "--contrast names one to segment, and a brain mask's is called `mask`"
            log.warning(f"{path.name}: these columns of images are not used: {some_of(spare)}; {uses}.")
        scans = []
        for line, row in sheet.rows.items():
            if not (subject := row[subject_key]):
                raise Unusable(f"line {line} has no subject", "fill it in, or remove the line")
            session = "" if is_blank(row.get(session_key, "")) else row[session_key]
            images = {name: image for name, key in columns.items() if (image := sheet.path(row[key]))}
            stem = f"sub-{subject.removeprefix('sub-')}" + (f"_ses-{session.removeprefix('ses-')}" if session else "")
            drawings: dict[str, Any] = {
                role: sheet.path(row[roles[role]]) for role in _DRAWINGS.values() if role in roles
            }
            extra = tuple((sheet.titles[key], _without_home(row[key])) for key in carried)
            stem = safe_stem(stem)
            scans.append(CohortScan(subject, session, stem, (*images.values(),), (*images,), **drawings, extra=extra))
        scans = kept_apart(scans, sheet.file.parent)
        _refuse_repeats(dict(zip(sheet.rows, scans, strict=True)))
    return scans


def _roles(sheet: Sheet, contrasts: Sequence[str]) -> dict[str, str]:
    """The column of each usual contrast and each drawing. `T2`, `PD` or `lesions` is one only if it holds images."""
    roles = {role: key_of(role) for role in (*CONTRASTS, "mask", "scribbles") if key_of(role) in sheet.titles}
    asked_for = set(map(key_of, contrasts))
    near: dict[str, str] = {}
    for key, title in sheet.titles.items():
        word = _IDLE_WORDS.sub("", key)
        role = contrast_called(word) or _DRAWINGS.get(word)
        if not role or role in roles or key in asked_for or not _holds_images(sheet, key):
            continue
        if (other := near.setdefault(role, key)) != key:
            raise Unusable(f"`{sheet.titles[other]}` and `{title}` may each be the {role}", f"call one `{role}`")
    return roles | near


def _image_columns(sheet: Sheet, roles: Mapping[str, str], contrasts: Sequence[str]) -> dict[str, str]:
    """The key of each contrast to use."""
    columns = {}
    for name in contrasts or [name for name in CONTRASTS if name in roles]:
        if key_of(name) in sheet.titles:
            columns[name] = key_of(name)
        elif (usual := contrast_called(name)) and usual in roles:
            columns[usual] = roles[usual]
        else:
            raise Unusable(f"has no column called `{name}`", "add it, or leave that --contrast out")
    if not columns:
        raise Unusable("has no column of images", f"call it {', '.join(CONTRASTS)}, or name it with --contrast")
    return columns


def _holds_images(sheet: Sheet, key: str) -> bool:
    """A folder of slices has no extension, so it counts if it is there and its name is more than a word."""
    for row in sheet.rows.values():
        path, is_nested = sheet.path(row[key]), bool(re.search(r"\w[/\\]\w", row[key]))
        if path and (split_extension(path.name)[1] or (is_nested and os.path.isdir(path))):  # noqa: PTH112
            return True
    return False


def _without_home(cell: str) -> str:
    """The table is made to be shared, and a home folder names its owner."""
    home = f"{Path.home()}{os.sep}"
    return f"~{os.sep}{cell.removeprefix(home)}" if cell.startswith(home) else cell


def _refuse_repeats(scans: Mapping[int, CohortScan]) -> None:
    """One person's rows may share an image, as when one T2w serves two T1w runs, but not all their files."""
    by_stem: dict[str, int] = {}
    by_image: dict[str, int] = {}
    by_files: dict[tuple[str | None, ...], int] = {}
    for line, scan in scans.items():
        if (earlier := by_stem.setdefault(scan.stem, line)) != line:
            raise Unusable(f"line {line} repeats the scan of line {earlier}", "remove one")
        for image in scan.images:
            earlier = by_image.setdefault(os.path.realpath(image), line)
            if (other := scans[earlier].subject).removeprefix("sub-") != scan.subject.removeprefix("sub-"):
                cause = f"lines {earlier} and {line} give {image.name} to both {other} and {scan.subject}"
                raise Unusable(cause, "correct the path of one")
        given = (*scan.images, scan.mask, scan.scribbles, scan.lesions)
        files = tuple(os.path.realpath(path) if path else None for path in given)
        if scan.images and (earlier := by_files.setdefault(files, line)) != line:
            raise Unusable(f"lines {earlier} and {line} give the same files to two visits", "correct the path of one")
