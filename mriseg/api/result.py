"""A finished segmentation, fresh or loaded from its folder."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import nibabel as nib
import numpy as np

from mriseg.api.outputs import EVIDENCE_ENDING, MODEL_ENDING, save_result
from mriseg.api.remeasuring import up_to_date
from mriseg.atlas.icbm152 import SPACE, icbm152
from mriseg.describe.explanation import Explainer, Explanation
from mriseg.describe.result_wording import can_be_worded, wording_of
from mriseg.io import find_result, read_volume
from mriseg.io.refusal import Unusable, naming
from mriseg.io.results import maps as keys
from mriseg.io.results.evidence_file import read_evidence
from mriseg.io.results.finding import SUMMARY_ENDING
from mriseg.io.results.format_1 import with_regions
from mriseg.io.results.maps import saved_maps
from mriseg.io.results.model_file import read_model
from mriseg.io.results.regions import saved_regions
from mriseg.io.results.result_data import ResultData
from mriseg.io.results.store import has_edits, is_edited
from mriseg.io.results.summary import DAMAGED, read_summary
from mriseg.io.results.template_space import saved_template_space
from mriseg.model.ambiguity import ambiguous_sets
from mriseg.model.evidence import Evidence
from mriseg.report.charts import charts_of
from mriseg.report.content import central_slices
from mriseg.report.presentation import content_of, keys_of, planes_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False, repr=False)
class Result(ResultData):
    """Images are nibabel images in the first input's geometry; tables are keyed by class, such as "GM"."""

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What STEM_summary.json holds. It is a copy, so changing it changes nothing else."""
        return self.typed_summary.as_json()

    @cached_property
    def labels(self) -> nib.Nifti1Image:
        """uint8: 0 outside, 1 CSF, 2 GM, 3 WM."""
        return self._image(keys.LABELS)

    @cached_property
    def mask(self) -> nib.Nifti1Image:
        return self._image(keys.MASK)

    @cached_property
    def structures(self) -> nib.Nifti1Image | None:
        """Each voxel's structure, such as 17 for the left hippocampus. None unless an atlas named some."""
        return self._image(keys.STRUCTURES) if keys.STRUCTURES in self.maps else None

    @cached_property
    def parcels(self) -> nib.Nifti1Image | None:
        """Each cortical voxel's parcel. None unless the atlas has parcels."""
        return self._image(keys.CORTEX) if keys.CORTEX in self.maps else None

    @cached_property
    def lesions(self) -> nib.Nifti1Image | None:
        """1 in white-matter lesions, which `summary["lesions"]` lists. None without the shipped atlas."""
        return self._image(keys.LESIONS) if keys.LESIONS in self.maps else None

    @cached_property
    def intracranial_mask(self) -> nib.Nifti1Image | None:
        """What `icv_ml` measures, or None where that is unknown."""
        return self._image(keys.INTRACRANIAL) if keys.INTRACRANIAL in self.maps else None

    @cached_property
    def fractions(self) -> dict[str, nib.Nifti1Image]:
        """Each class's share of each voxel; they sum to 1 in the mask."""
        return {name: self._image(keys.fraction_key(name)) for name in self.model.names}

    @cached_property
    def corrected(self) -> dict[str, nib.Nifti1Image]:
        """Each contrast, registered to the first and corrected for its bias field."""
        return {name: self._image(keys.corrected_key(name)) for name in self.model.contrasts}

    @cached_property
    def uncertainty(self) -> nib.Nifti1Image:
        """From 0 to 1, how open the choice of class is."""
        return self._image(keys.UNCERTAINTY)

    @cached_property
    def atypical(self) -> nib.Nifti1Image:
        """From 0 to 1, how badly every class's sentence fits."""
        return self._image(keys.ATYPICAL)

    @cached_property
    def masses(self) -> dict[str, nib.Nifti1Image]:
        """From 0 to 1, the masses on "GMorWM", "CSForGM" and "none". Empty unless the method was "ecm"."""
        named = {name: keys.mass_key(name) for name in ambiguous_sets(self.model)}
        return {name: self._image(key) for name, key in named.items() if key in self.maps}

    @property
    def volumes_ml(self) -> dict[str, float]:
        return {name: entry.volume_ml for name, entry in self.typed_summary.tissues.items()}

    @property
    def volume_ranges_ml(self) -> dict[str, tuple[float, float]]:
        """Each volume if the class lost, and if it won, every voxel that the intervals of truth leave open."""
        return {name: entry.volume_range_ml for name, entry in self.typed_summary.tissues.items()}

    @property
    def structure_volumes_ml(self) -> dict[str, float | None]:
        """By name, such as "Left-Hippocampus". None for one that the scan does not hold whole."""
        return {name: entry.volume_ml for name, entry in self.typed_summary.structures.items()}

    @property
    def lobe_volumes_ml(self) -> dict[str, float | None]:
        """Of cortex, by name, such as "Left-Frontal-Lobe"."""
        return {name: entry.volume_ml for name, entry in self.typed_summary.lobes.items()}

    @property
    def parcel_volumes_ml(self) -> dict[str, float | None]:
        """Of cortex, by name, such as "Left-Precentral-Gyrus"."""
        return {name: entry.volume_ml for name, entry in self.typed_summary.parcels.items()}

    @property
    def structure_descriptions(self) -> dict[str, str]:
        return {name: entry.description for name, entry in self.typed_summary.structures.items()}

    @property
    def descriptions(self) -> dict[str, str]:
        return {name: entry.description for name, entry in self.typed_summary.tissues.items()}

    @property
    def flags(self) -> list[str]:
        """Reasons to look at the result before using it."""
        return list(self.typed_summary.flags)

    def explain(self, voxel: Sequence[int]) -> Explanation:
        """Why the voxel at these array indices got its label. Print it, or index it by the keys of the JSON."""
        return self._explainer.explain(voxel)

    @cached_property
    def _explainer(self) -> Explainer:
        wording = wording_of(self.model, self.typed_summary.inputs, self.typed_summary.settings.vocabulary)
        labels = self.maps[keys.LABELS].stored()
        return Explainer(wording, *self.evidence(), self.warp, labels, self.grid)

    def save(self, folder: str | os.PathLike[str], *, overwrite: bool = False, threads: int | None = None) -> Path:
        """Write every output into `folder`, all or nothing. An earlier result is replaced only with `overwrite`."""
        save_result(self, folder, overwrite=overwrite, keep_unreplaced=False, threads=threads)
        return Path(folder)

    def plot(self, *, overlay: str | None = "tissues", contrast: str | None = None) -> "Figure":
        """A slice in each plane of `contrast`, by default the first, under "tissues", "uncertainty" or "atypical"."""
        from mriseg.report.figures import slices_figure

        views = central_slices(planes_of(self.typed_summary, self.model, self.grid, self.maps))
        return slices_figure(views, keys_of(self.typed_summary, self.model), overlay, contrast)

    def plot_memberships(self) -> "Figure":
        """Each contrast's histogram under the classes' bands of truth, and those of their other regions."""
        from mriseg.report.figures import memberships_figure

        charts = charts_of(self.typed_summary, self.model, self.evidence()[0])
        return memberships_figure(charts, keys_of(self.typed_summary, self.model))

    def _repr_html_(self) -> str:
        from mriseg.report.page import card_html

        return card_html(content_of(self))

    def __repr__(self) -> str:
        volumes = ", ".join(f"{name} {volume:.4g} mL" for name, volume in self.volumes_ml.items())
        return f"<mriseg.Result {self.stem}: {volumes}>"

    def _image(self, key: str) -> nib.Nifti1Image:
        return self.maps[key].image(self.grid)


def load(path: str | os.PathLike[str]) -> Result:
    """A saved result, from its folder or any of its files. Images are read when they are first used.

    If its labels have been edited, the volumes and fractions are those of the edit. No file changes.
    """
    return up_to_date(read_result(path))


def read_result(path: str | os.PathLike[str]) -> Result:
    """A saved result as it was last measured."""
    folder, stem = find_result(path)
    model = read_model(folder / f"{stem}{MODEL_ENDING}")
    summary = read_summary(summary_path := folder / f"{stem}{SUMMARY_ENDING}")
    with naming(summary_path.name):
        if not (summary.describes(model) and can_be_worded(model, summary)):
            raise Unusable(*DAMAGED)
    # Not the labels' grid: a program that saved an edit of them may have rewritten their header.
    grid = read_volume(folder / keys.file_name(stem, keys.ATYPICAL)).grid
    stored = cache(partial(read_evidence, folder / f"{stem}{EVIDENCE_ENDING}", model, math.prod(grid.shape)))
    maps = saved_maps(folder, stem, model, grid, summary)
    atlas = icbm152() if model.atlas == SPACE else None
    template_space = None
    if atlas and summary.settings.space:
        template_space = cache(partial(saved_template_space, folder, stem, atlas, model, grid, maps))

    @cache
    def evidence() -> tuple[Evidence, np.ndarray]:
        found, positions, warp = stored()
        if atlas and warp and not found.regions:
            found = with_regions(model, found, positions, grid, atlas, warp)
        return found, positions

    def was_changed(key: str) -> bool:
        file = folder / keys.file_name(stem, key)
        if key == keys.LABELS:
            return has_edits(file, summary.files, measured_as_edited=summary.edited)
        return is_edited(file, summary.files)

    return Result(
        stem,
        summary,
        model,
        grid,
        maps,
        evidence=evidence,
        stored_warp=lambda: stored()[2],
        atlas=atlas,
        template_space=template_space,
        stored_regions=cache(partial(saved_regions, folder, stem, summary)),
        was_changed=was_changed,
    )
