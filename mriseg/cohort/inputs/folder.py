"""The scans in a plain folder, and in the folders below it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from mriseg.cohort.inputs.entry import CONTRASTS, STATE_FOLDER, CohortScan, kept_apart, safe_stem, some_of
from mriseg.errors import InputError
from mriseg.io.images.stored_image import has_dicom_signature
from mriseg.io.names import contrast_in_name, is_enhanced, is_in_plane, split_extension, suffix_of
from mriseg.io.results.finding import SUMMARY_ENDING, read_file_table
from mriseg.log import log

DICOM_EXTENSIONS = (".dcm", ".ima")
_NO_SCAN_BY_ITSELF = ("", ".gz", ".img", ".img.gz")  # an Analyze pair is found by its header
_DERIVED = re.compile(r"(mask|[_-](d|prob)?seg)$", re.IGNORECASE)


def folder_scans(root: Path, contrasts: Sequence[str]) -> list[CohortScan]:
    """A subject is an image's path from `root`. `a_T1w.nii` and `a_T2w.nii`, side by side, are one scan of `a`.

    `contrasts` chooses among the images whose names give one, and its first names the others.
    """
    scans = []
    named: dict[str, dict[str, Path]] = defaultdict(dict)

    def add(subject: str, images: Sequence[Path], names: Sequence[str]) -> None:
        scans.append(CohortScan(subject, "", safe_stem(subject), tuple(images), tuple(names)))

    paths = sorted(_images(root))
    derived = {path for path in paths if _DERIVED.search(split_extension(path.name)[0])}
    if derived:
        log.warning(f"Files named as masks or labels are left out: {len(derived)}, such as {min(derived).name}.")
    unlike = {path for path in paths if is_enhanced(path.name) or is_in_plane(path.name)} - derived
    if unlike:
        listed = some_of(sorted(path.name for path in unlike))
        log.warning(f"Contrast-enhanced and in-plane images are left out: {listed}. A manifest can list them.")
    places = {path: _place(path, root) for path in paths if path not in derived and path not in unlike}
    with_contrast = {person for path, (_, person) in places.items() if contrast_in_name(path.name)}
    for path, (place, person) in places.items():
        contrast = contrast_in_name(path.name)
        # Beside another contrast of the same head, PD is no diagnosis.
        if suffix_of(path.name) == "PD" and (person in with_contrast or "PDw" in contrasts):
            contrast = "PDw"
        if contrast and contrast not in named[person]:
            named[person][contrast] = path
        elif not (contrast and contrasts) or contrast == contrasts[0]:
            add(place, [path], contrasts[:1])
    for person, images in named.items():
        if names := [name for name in contrasts or CONTRASTS if name in images]:
            add(person, [images[name] for name in names], names)
    return kept_apart(scans, root)


def _place(path: Path, root: Path) -> tuple[str, str]:
    """The image's path from `root` without its extension, and that without its last word."""
    place = split_extension(path.relative_to(root).as_posix() if path != root else root.name)[0]
    return place, re.sub(r"(^|[_/])[^_/]*$", "", place) or root.name


def _images(root: Path) -> Iterator[Path]:
    """Image files and DICOM folders, but nothing hidden and nothing that mriseg wrote."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{Path(error.filename).name}: cannot be listed ({error.strerror}); check its permissions.")

    seen = set()
    for place, folders, files in os.walk(root, onerror=refuse, followlinks=True):
        folder = Path(place)
        if folder.resolve() in seen or STATE_FOLDER in folders:
            folders.clear()
            continue
        seen.add(folder.resolve())
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        results = set(_results_in(folder, files))
        has_slices = False
        for path in (folder / name for name in files if not name.startswith(".") and name not in results):
            extension = split_extension(path.name)[1].lower()
            if extension in DICOM_EXTENSIONS or (not extension and not has_slices and _is_slice(path)):
                has_slices = True
            elif extension not in _NO_SCAN_BY_ITSELF and "_kept-" not in path.name:
                yield path
        if has_slices:
            yield folder


def _is_slice(path: Path) -> bool:
    return path.name != "DICOMDIR" and path.is_file() and os.access(path, os.R_OK) and has_dicom_signature(path)


def _results_in(folder: Path, files: list[str]) -> Iterator[str]:
    for name in files:
        if name.endswith(SUMMARY_ENDING):
            with suppress(InputError):  # another program's summary
                yield from read_file_table(folder / name)["files"]
