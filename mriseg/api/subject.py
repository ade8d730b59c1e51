"""One person's images: read, named by contrast and preprocessed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from mriseg.atlas.atlas import CSF, Atlas
from mriseg.errors import InputError, SegmentationError
from mriseg.flags import Code, Flag
from mriseg.io import Grid, Source, contrast_in_name, read_mask, read_scan, stem_of
from mriseg.io.images.volume import Volume
from mriseg.io.names import UNKNOWN_CONTRAST, person_in_name
from mriseg.io.results.evidence_file import storable_warp
from mriseg.io.results.model_file import is_plain_name
from mriseg.io.results.summary import FileRecord
from mriseg.log import announced, log
from mriseg.measures.checks.image_quality import require_detail
from mriseg.measures.checks.intensities import require_dark_skull, stored_intensity_flags
from mriseg.measures.checks.plausibility import require_structure
from mriseg.model.naming import DARK_TO_BRIGHT, contrast_from_levels, numbered_apart
from mriseg.preprocess.brain_mask import find_brain
from mriseg.preprocess.coverage import Cause
from mriseg.preprocess.features import Prepared, prepare
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.preprocess.scan import Scan, file_positions, magnified
from mriseg.resampling import Image

Images = Source | Sequence[Source]

MOST_CONTRASTS = 8  # more images are almost surely of several people
# Correlation ratios with the first image. Two people lying alike reach 0.45, and 0.66 once registered; one person's
# contrasts have 0.6 or more, and repeats of one contrast over 0.9.
_LEAST_CORRELATION, _LEAST_CORRELATION_OF_A_REPEAT = 0.5, 0.75
_LEAST_RANGE = 4  # standard deviations of noise, which alone spans 4.7 between its 1st and 99th percentiles
_LEAST_SPAN = 2.5  # and between the furthest of the three levels, which a few stray voxels do not widen
_USE_COHORT = "several images must be contrasts of one person, so use `mriseg cohort` for many people"
_SPELLINGS = {"t1": "T1w", "t1w": "T1w", "t2": "T2w", "t2w": "T2w", "pd": "PDw", "pdw": "PDw", "flair": "FLAIR"}


@dataclass(frozen=True, eq=False)
class Subject:
    stem: str
    grids: tuple[Grid, ...]  # each image's
    contrasts: tuple[str, ...]
    prepared: Prepared
    records: list[FileRecord]  # each input's file name and hash; the mask's is last
    paths: tuple[Path, ...]
    flags: tuple[Flag, ...]  # raised while reading

    @property
    def grid(self) -> Grid:
        """The first image's, on which the results lie."""
        return self.grids[0]

    def positions(self, mask: np.ndarray) -> np.ndarray:
        """Flat Fortran indices in `grid` of a working mask's voxels."""
        return file_positions(self.prepared.brain.scan.at_true_size(mask), self.grid.shape, self.grid.affine)

    def storable_warp(self) -> Warp | None:
        """As a result keeps it: from the scan's own millimetres to the atlas's own, with neither magnified."""
        if (anatomy := self.prepared.anatomy) is None:
            return None
        warp, atlas = storable_warp(anatomy.warp, self.prepared.mask), anatomy.atlas
        if atlas.to_working is None:
            return warp
        shrink = 1 / atlas.magnification
        shift = (warp.shift.data * shrink).astype(np.float16).astype(np.float32)  # as the file holds it
        affine = np.diag([shrink, shrink, shrink, 1]) @ warp.affine @ atlas.to_working
        return Warp(affine, magnified(warp.shift.holding(shift), shrink))


def read_subject(
    images: Images,
    mask: Source | None,
    contrasts: str | Sequence[str] | None,
    atlas: Atlas | None,
    rng: np.random.Generator,
) -> Subject:
    sources: list[Any] = list(images) if isinstance(images, list | tuple) else [images]
    if not 1 <= len(sources) <= MOST_CONTRASTS:
        raise InputError(
            f"{len(sources)} images were given; give 1 to {MOST_CONTRASTS} contrasts of one head, "
            "or use `mriseg cohort` for many people."
        )
    given = _given_contrasts(contrasts, len(sources))
    records: list[FileRecord] = []
    paths: list[Path] = []
    flags: list[Flag] = []
    magnification = atlas.magnification if atlas else 1.0

    def noted(volume: Volume) -> Volume:
        flags.extend(map(announced, volume.flags))
        records.append(FileRecord(file=volume.name, sha256=volume.sha256))
        paths.extend(filter(None, [volume.path]))
        return volume

    def scan_of(source: Source) -> tuple[Scan, Grid]:
        volume = read_scan(source)
        _require_new_contrast(volume, records)
        image = Image(noted(volume).data, volume.grid.affine)
        flags.extend(map(announced, stored_intensity_flags(volume.name, image)))
        return Scan.of(volume.name, image, magnification), volume.grid

    log.info("Reading")
    (first, grid), *others = map(scan_of, sources)
    if order := DARK_TO_BRIGHT.get(given[0] or contrast_in_name(first.name) or ""):
        first = replace(first, has_dark_fluid=order[0] == CSF)
    drawn = None if mask is None else noted(read_mask(mask))
    if atlas and first.is_thin:
        counted = "" if drawn else ", and all that it shows counts as brain"
        remark = f"is a slice, thin or small, so is segmented without the atlas{counted}"
        flags.append(announced(Flag(Code.THIN, remark).about(first.name)))
        atlas = None
    log.info("Finding the brain")
    drawn_image, drawn_name = (Image(drawn.data, drawn.grid.affine), drawn.name) if drawn else (None, "")
    brain = find_brain(first, drawn_image, drawn_name, atlas, rng)
    first = brain.scan  # cropped, so that the rest of the head can be let go
    has_own_flag = brain.coverage.has(Cause.HOLE, Cause.BLANK_SLICES)
    if brain.scan.holes is not None and (lost := np.count_nonzero(brain.scan.holes)) and not has_own_flag:
        remark = f"{lost} voxels in or near the brain are NaN, and get no label or volume"
        flags.append(announced(Flag(Code.DAMAGED, remark).about(first.name)))
    log.info("Correcting the bias field and noise")
    prepared = prepare(brain, [scan for scan, _ in others], rng)
    require_dark_skull(prepared)
    require_structure(prepared)
    require_detail(prepared)
    if not atlas:
        _require_several_tissues(prepared)
    can_guess = atlas and atlas.is_shipped  # an infant's T2w has the order of tissues of an adult's T1w
    names = [
        name or contrast_in_name(record.file) or (contrast_from_levels(levels) if can_guess else UNKNOWN_CONTRAST)
        for name, record, levels in zip(given, records, prepared.bias_field.levels.centres.T, strict=False)
    ]
    values = prepared.values[:, prepared.sample.rows[~prepared.sample.ventricular]]
    for (other, _), name, line in zip(others, names[1:], values[1:], strict=True):
        if (
            name == names[0] != UNKNOWN_CONTRAST
            and _correlation_ratio(values[0], line) < _LEAST_CORRELATION_OF_A_REPEAT
        ):
            raise InputError(
                f"{other.name}: is {name}, as {first.name} is, but does not match it; {_USE_COHORT}, "
                "or give different contrasts different names with --contrast."
            )
        if not atlas and _correlation_ratio(values[0], line) < _LEAST_CORRELATION:  # with it, registration has checked
            raise InputError(f"{other.name}: is not in register with {first.name}; register it first; {_USE_COHORT}.")
    grids = (grid, *(own for _, own in others))
    return Subject(stem_of(first.name), grids, numbered_apart(names), prepared, records, tuple(paths), tuple(flags))


def _require_new_contrast(volume: Volume, earlier: list[FileRecord]) -> None:
    for record in earlier:
        if len({person_in_name(volume.name), person_in_name(record.file)} - {None}) > 1:
            raise InputError(f"{volume.name}: is named for another person than {record.file}; {_USE_COHORT}.")
        if volume.sha256 == record.sha256:
            raise InputError(f"{volume.name}: is the same image as {record.file}; give each contrast once.")


def _require_several_tissues(prepared: Prepared) -> None:
    """Without the atlas, nothing else stops the noise of one tissue from being cut into three."""
    low, high = np.nanpercentile(prepared.values[:, prepared.sample.rows], [1, 99], axis=1)
    levels = prepared.bias_field.levels
    is_narrow = (high - low) * prepared.units < _LEAST_RANGE * levels.noise
    if (is_narrow | (np.ptp(levels.centres, axis=0) < _LEAST_SPAN * levels.noise)).all():
        raise SegmentationError(
            f"{prepared.brain.scan.name}: varies no more than its noise, as a single tissue does; "
            "check the image, and the mask if you gave one."
        )


def _correlation_ratio(first: np.ndarray, other: np.ndarray) -> float:
    """From 0 to 1: how well any function of `first` predicts `other`."""
    known = np.isfinite(other)
    if not known.any():
        return 0.0
    first, other = first[known], np.clip(other[known], *np.percentile(other[known], [1, 99]))
    bins = np.digitize(first, np.percentile(first, np.arange(5, 100, 10)))
    means = np.bincount(bins, other) / np.maximum(np.bincount(bins), 1)
    return float(means[bins].std() / (other.std() or np.inf))


def _given_contrasts(contrasts: str | Sequence[str] | None, n_images: int) -> Sequence[str | None]:
    if not contrasts:
        return [None] * n_images
    names = [contrasts] if isinstance(contrasts, str) else contrasts
    if len(names) != n_images:
        raise InputError(f"{len(names)} contrasts were named for {n_images} images; name each in order, or none.")
    if strange := [name for name in names if not is_plain_name(name)]:
        raise InputError(
            f"{strange[0]!r} cannot name a contrast; use letters and digits, as in T1w, T2w, PDw or FLAIR."
        )
    return [_SPELLINGS.get(name.lower(), name) for name in names]


def seeded(seed: int) -> np.random.Generator:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"{seed!r} is not a seed; give a whole number from 0.")
    return np.random.default_rng(seed)
