"""All that a result is made of, fresh or loaded. Writers take this; `mriseg.Result` adds the public methods."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.io import Grid
from mriseg.io.results.maps import Map
from mriseg.io.results.regions import Regions
from mriseg.io.results.summary import Summary
from mriseg.io.results.template_space import TemplateSpace
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model
from mriseg.preprocess.registration.nonlinear import Warp


@dataclass(frozen=True, eq=False, repr=False)
class ResultData:
    """Large parts are functions, so that a loaded result reads only the files that are used."""

    stem: str
    typed_summary: Summary
    model: Model
    grid: Grid
    maps: Mapping[str, Map]
    evidence: Callable[[], tuple[Evidence, np.ndarray]]  # and its voxels' flat Fortran indices
    stored_warp: Callable[[], Warp | None]
    atlas: Atlas | None  # only the shipped one, as a result does not depend on a user's folder
    inputs: tuple[Path, ...] = ()  # saving never touches these
    template_space: Callable[[], TemplateSpace] | None = None  # if MNI space was asked for
    stored_regions: Callable[[], Regions | None] = lambda: None
    was_changed: Callable[[str], bool] = lambda _: False  # whether a loaded map, by its key, may hold an edit
    has_new_fractions: bool = False  # whether they were worked out from the labels, and not read from their files
    reasons: tuple[np.ndarray, np.ndarray] | None = None  # a ReasonMap, which spares a fresh result a second evaluation

    @property
    def warp(self) -> Warp | None:
        """The atlas's registration to this brain, or None if it was not used. `to_atlas` gives its millimetres."""
        return self.stored_warp()

    @cached_property
    def mni(self) -> TemplateSpace | None:
        """The `transform`, `fractions` and `modulated` fractions in MNI space, or None without `space="MNI"`."""
        if self.template_space is None:
            return None
        space = self.template_space()
        # Its warped maps are reused, unless an edit has replaced the fractions that they came from.
        return space if space.native_maps is self.maps else replace(space, native_maps=self.maps)
