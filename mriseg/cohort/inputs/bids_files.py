"""The anatomical images of a BIDS data set, and an account of those that no scan uses."""

import os
from collections.abc import Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from mriseg.cohort.inputs.entry import CohortScan, contrast_called, natural_order, some_of
from mriseg.io.names import is_enhanced, split_extension, suffix_of
from mriseg.io.refusal import Unusable, naming
from mriseg.log import log

ANATOMY = ("sub-*/anat", "sub-*/ses-*/anat")
_NIFTI = (".nii", ".nii.gz")
_NEAR_PEOPLE = ("[Ss][Uu][Bb]*/*", "[Ss][Uu][Bb]*/*/*", "[Ss][Uu][Bb]*/*/*/*")


def anatomical_images(root: Path) -> dict[Path, list[Path]]:
    """By `anat` folder, without what .bidsignore lists."""
    ignored = _ignore_list(root)
    images = {}
    for folder in sorted(folder for pattern in ANATOMY for folder in root.glob(pattern) if folder.is_dir()):
        with naming(folder.relative_to(root).as_posix()):
            paths = sorted(folder.iterdir(), key=lambda path: natural_order(path.name))
        images[folder] = [path for path in paths if _is_well_named(path) and not _is_listed(path, root, ignored)]
    return images


def warn_of_omissions(root: Path, scans: Sequence[CohortScan], contrasts: Sequence[str]) -> None:
    """Name each person, visit and image that a user would expect in the table, and will not find there."""
    ignored = _ignore_list(root)
    visits = {folder for pattern in ANATOMY for folder in root.glob(pattern)}
    people = {path for path in root.glob("sub-*") if path.is_dir()} - {root / _person(path, root) for path in visits}
    empty = (visits | people) - {scan.images[0].parent for scan in scans}
    images = [
        path
        for pattern in _NEAR_PEOPLE
        for path in root.glob(pattern)
        if split_extension(path.name)[1] and not path.name.startswith(".")
        if suffix_of(path.name) in contrasts or contrast_called(suffix_of(path.name)) in contrasts
    ]
    listed = [path for path in images if _is_listed(path, root, ignored)]
    images = [path for path in images if not _is_listed(path, root, ignored)]
    omissions = {
        "Left out, as .bidsignore lists them: {}.": listed,
        "Contrast-enhanced images are left out: {}. A manifest can list them.": [
            path for path in images if is_enhanced(path.name)
        ],
        "Left out, as they are not named sub-X/[ses-Y/]anat/sub-X_*.nii[.gz]: {}.": [
            path for path in images if path.parent not in visits or not _is_well_named(path)
        ],
    }
    for message, paths in omissions.items():
        if paths:
            log.warning(message.format(some_of(sorted(path.relative_to(root).as_posix() for path in paths))))
    places = [folder.relative_to(root) for folder in sorted(empty) if not _is_listed(folder, root, ignored)]
    if places and scans:
        names = some_of([place.as_posix().removesuffix("/anat") for place in places])
        log.warning(f"No {' or '.join(contrasts)} image was found for {names}.")


def _person(path: Path, root: Path) -> str:
    return path.relative_to(root).parts[0]


def _is_well_named(path: Path) -> bool:
    return path.name.startswith("sub-") and path.name.lower().endswith(_NIFTI)


def _ignore_list(root: Path) -> GitIgnoreSpec:
    path = root / ".bidsignore"
    with naming(path.name):
        try:
            text = path.read_text(encoding="utf-8-sig") if os.path.lexists(path) else ""
            return GitIgnoreSpec.from_lines(text.splitlines())
        except ValueError:
            raise Unusable("is not a list of patterns in UTF-8 text", "write it as a .gitignore is written") from None


def _is_listed(path: Path, root: Path, ignored: GitIgnoreSpec) -> bool:
    return ignored.match_file(path.relative_to(root).as_posix() + ("/" if path.is_dir() else ""))
