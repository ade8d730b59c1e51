"""A measured change: its numbers, its maps in the half-way space, and its files."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from mriseg.api.shared_regions import SharedRegions
from mriseg.io import Grid, publish
from mriseg.io.results.change_summary import STEM, ByName, ChangeSummary, change_table_text
from mriseg.io.results.maps import LABELS, MASK, STRUCTURES, Map, corrected_key, file_name
from mriseg.log import log
from mriseg.measures.change.findings import Findings
from mriseg.parallel import in_parallel, using_threads

REPORT, TABLE = f"{STEM}_report.html", f"{STEM}.tsv"
_IMAGE_STEP, _LOSS_STEP = 1 / 500, 1 / 20  # of tissue's intensity, and of a percent: both well below the noise


def _image_key(number: int, contrast: str) -> str:
    return f"visit-{number}_{corrected_key(contrast)}"


def _loss_key(number: int) -> str:
    return f"visit-{number}_loss"


def _lesions_key(number: int) -> str:
    return f"visit-{number}_desc-lesions_dseg"


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """Lists have an entry for each visit, in the order given. Images are nibabel images in the half-way space."""

    typed_summary: ChangeSummary
    grid: Grid
    maps: dict[str, Map]
    inputs: tuple[Path, ...]  # saving never touches these

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What change_summary.json holds."""
        return self.typed_summary.as_json()

    @property
    def change_percent(self) -> list[ByName]:
        """From the first visit, by name: "brain", "GM", "WM", "ventricles", and each structure, lobe and parcel."""
        return [visit.change_percent for visit in self.typed_summary.visits]

    @property
    def rate_percent_per_year(self) -> ByName | None:
        """The slope through all the visits, by the same names. None without dates or ages."""
        return self.typed_summary.rate_percent_per_year

    @property
    def description(self) -> str:
        later = [visit.description for visit in self.typed_summary.visits[1:]]
        return "\n".join([*later, self.typed_summary.description])

    @property
    def flags(self) -> list[str]:
        """Reasons to look at the page before using the numbers."""
        return list(self.typed_summary.flags)

    @cached_property
    def images(self) -> list[nib.Nifti1Image | None]:
        """The contrast that was measured, with tissue near 1."""
        return self._for_each_visit(partial(_image_key, contrast=self.typed_summary.contrasts[0]))

    @cached_property
    def losses(self) -> list[nib.Nifti1Image | None]:
        """The percentage of nearby tissue that was lost since the first visit, which has None. A gain is negative."""
        return self._for_each_visit(_loss_key)

    @cached_property
    def lesions(self) -> list[nib.Nifti1Image | None]:
        """1 for a new lesion, and 2 for what an old one has gained. None where they were not compared."""
        return self._for_each_visit(_lesions_key)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False, threads: int | None = None) -> Path:
        """Write every output into `folder`, all or nothing. An earlier one is replaced only with `overwrite`."""
        with using_threads(threads):
            files = {REPORT: self._page(), TABLE: change_table_text(self.typed_summary).encode()}
            images = in_parallel(lambda key: self.maps[key].encoded(self.grid, key), self.maps)
        files |= {file_name(STEM, key): image for key, image in zip(self.maps, images, strict=True)}
        summary = self.typed_summary.as_json()
        for notice in publish(folder, STEM, files, summary, overwrite=overwrite, inputs=self.inputs):
            log.warning(notice)
        return Path(folder)

    def __repr__(self) -> str:
        brain = ", ".join(f"{change['brain']:+.2f}%" for change in self.change_percent[1:])
        return f"<mriseg.Change of {len(self.change_percent)} visits: brain {brain}>"

    def _for_each_visit(self, key_of: Callable[[int], str]) -> list[nib.Nifti1Image | None]:
        keys = map(key_of, range(1, len(self.typed_summary.visits) + 1))
        return [self.maps[key].image(self.grid) if key in self.maps else None for key in keys]

    def _page(self) -> bytes:
        from mriseg.report.flicker import Volumes, flicker_bytes

        summary, last = self.typed_summary, len(self.typed_summary.visits)

        def scans(contrast: str) -> list[np.ndarray]:
            return [self.maps[_image_key(number, contrast)].values() for number in range(1, last + 1)]

        lesions = summary.visits[-1].lesions
        volumes = Volumes(
            affine=self.grid.affine,
            tissues=self.maps[LABELS].stored(),
            loss=self.maps[_loss_key(last)].values(),
            scans=scans(summary.contrasts[0]),
            lesion_scans=scans(lesions.seen_in) if lesions and lesions.lesions else [],
        )
        return flicker_bytes(summary, volumes)


def change_maps(
    found: Findings, shared: SharedRegions, summary: ChangeSummary, places: Sequence[int]
) -> dict[str, Map]:
    """By the part of their file's name that follows the stem. Transposing gives them the stored grid's axes."""
    space, tissues = found.space, shared.regions.tissues
    posed = cache(space.posed_images)

    def in_steps(volume: np.ndarray, step: float) -> np.ndarray:
        return np.clip(np.rint(volume / np.float32(step)), -(2**15), 2**15 - 1).astype(np.int16).T

    @cache
    def image(place: int, contrast: int) -> np.ndarray:
        return in_steps(posed()[place][contrast] / found.matched[contrast].gains[place], _IMAGE_STEP)

    @cache
    def loss(place: int) -> np.ndarray:
        return in_steps(found.comparison.loss(places[0], place, space.grid) * compared, _LOSS_STEP)

    compared = space.compared & space.mask
    maps = {LABELS: Map(tissues.transpose), MASK: Map(compared.view(np.uint8).transpose)}
    if shared.structures is not None:
        maps[STRUCTURES] = Map(shared.structures.transpose)
    for number, place in enumerate(places, 1):
        for index, contrast in enumerate(summary.contrasts):
            maps[_image_key(number, contrast)] = Map(partial(image, place, index), _IMAGE_STEP)
        if number > 1:
            maps[_loss_key(number)] = Map(partial(loss, place), _LOSS_STEP)
        if place in found.lesions:
            maps[_lesions_key(number)] = Map(found.lesions[place].labels.transpose)
    return maps
