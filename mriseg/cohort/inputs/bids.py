"""The scans of a BIDS data set: one for each image of a visit's leading contrast, with its best partners."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mriseg.cohort.inputs.bids_files import ANATOMY, anatomical_images, warn_of_omissions
from mriseg.cohort.inputs.covariates import with_covariates
from mriseg.cohort.inputs.entry import CONTRASTS, CohortScan, contrast_called, kept_apart, natural_order
from mriseg.io.names import contrast_in_name, is_enhanced, is_in_plane, split_extension

_NOT_OF_THE_ACQUISITION = ("echo", "part", "desc")


@dataclass(frozen=True)
class _Image:
    path: Path
    entities: dict[str, str]
    suffix: str

    @classmethod
    def of(cls, path: Path) -> "_Image":
        *pairs, suffix = split_extension(path.name)[0].split("_")
        return cls(path, {key: value for key, _, value in (pair.partition("-") for pair in pairs)}, suffix)

    @property
    def acquisition(self) -> tuple[tuple[str, str], ...]:
        return tuple(pair for pair in self.entities.items() if pair[0] not in _NOT_OF_THE_ACQUISITION)

    def likeness(self, other: "_Image") -> int:
        """Entities that agree count for a pairing, and those that differ against it. `run-1` is `run-01`."""
        ours, theirs = ({key: value.lstrip("0") for key, value in image.acquisition} for image in (self, other))
        shared = sum(2 if ours[key] == theirs[key] else -2 for key in ours.keys() & theirs.keys())
        return shared - len(ours.keys() ^ theirs.keys())


def is_bids(root: Path) -> bool:
    return any(any(root.glob(pattern)) for pattern in ANATOMY)


def bids_scans(root: Path, contrasts: Sequence[str]) -> list[CohortScan]:
    """`contrasts` chooses and orders the suffixes to use; by default, those of the usual four that a visit has."""
    scans = []
    for folder, paths in anatomical_images(root).items():
        place = folder.relative_to(root)
        subject = place.parts[0].removeprefix("sub-")
        session = place.parts[1].removeprefix("ses-") if len(place.parts) > 2 else ""
        for images in _paired(paths, contrasts or CONTRASTS):
            files, first = tuple(image.path for image in images.values()), next(iter(images.values()))
            # The folders name the person and the visit, so that a misnamed file cannot take another's place.
            entities = {"sub": subject, "ses": session}
            entities |= {key: value for key, value in first.entities.items() if key not in (*entities, "desc")}
            stem = "_".join(f"{key}-{value}" for key, value in entities.items() if value)
            scans.append(CohortScan(subject, session, stem, files, (*images,), bids_folder=place))
    warn_of_omissions(root, scans, contrasts or CONTRASTS)
    return kept_apart(with_covariates(root, scans), root)


def _paired(paths: list[Path], contrasts: Sequence[str]) -> Iterator[dict[str, _Image]]:
    """Only files of one folder are paired, so two sessions never mix."""
    images = [_Image.of(path) for path in paths if not is_enhanced(path.name)]
    found = {name: chosen for name in contrasts if (chosen := _acquisitions(images, name))}
    for leading in list(found)[:1]:
        for first in found[leading]:
            yield {name: first if name == leading else max(found[name], key=first.likeness) for name in found}


def _acquisitions(images: list[_Image], contrast: str) -> list[_Image]:
    """One magnitude image of each acquisition: its combined echoes if they are there, and else its first echo."""
    usable = [image for image in images if image.entities.get("part", "mag") == "mag"]
    named = [image for image in usable if image.suffix == contrast]
    versions = defaultdict(list)
    # A misspelt run counts beside the well-spelt ones, but a UNIT1 beside a T1w is the same acquisition.
    taken = {image.acquisition for image in named}
    named += [image for image in usable if contrast_called(image.suffix) == contrast and image.acquisition not in taken]
    implied = [image for image in usable if contrast_in_name(image.path.name) == contrast]
    for image in named or [image for image in implied if not is_in_plane(image.path.name)]:
        versions[image.acquisition].append(image)
    return [min(group, key=lambda image: natural_order(image.entities.get("echo", ""))) for group in versions.values()]
