"""The settings for each scan of a run. A result keeps its maps in MNI space and its thickness, though unasked."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from mriseg.cohort.inputs.entry import CohortScan
from mriseg.cohort.options import options_digest
from mriseg.cohort.records import read_record, summary_path
from mriseg.errors import InputError
from mriseg.io.results.saved_model import SavedModel
from mriseg.io.results.summary import read_summary
from mriseg.io.results.template_space import SPACE, TISSUES
from mriseg.model.model import Mode


@dataclass(frozen=True)
class Settings:
    options: Mapping[str, Any]
    digests: Mapping[tuple[str | None, bool], str]  # of the options, for each value of `space` and `thickness`
    can_warp: bool
    can_measure_thickness: bool

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        extras = itertools.product((None, "MNI", SPACE), (False, True))
        digests = {(space, own): options_digest({**options, "space": space, "thickness": own}) for space, own in extras}
        return cls(options, digests, _can_warp(options), _has_tissues(options))

    @property
    def digest(self) -> str:
        return self.digests[self.options["space"], bool(self.options["thickness"])]

    def for_scan(self, out: Path, scan: CohortScan) -> "Settings":
        try:
            earlier = read_summary(summary_path(out, scan)).settings
        except InputError:
            return self
        space, thickness = self.options["space"], self.options["thickness"]
        spaces = ("MNI", SPACE) if earlier.space and not space else (space,)
        record = read_record(out, scan)
        for each in spaces:
            same = self.with_options(space=each, thickness=thickness or earlier.thickness)
            if record and record.settings == same.digest:
                return same
        return self.with_options(
            space=spaces[0] if self.can_warp else space,
            thickness=thickness or (earlier.thickness and self.can_measure_thickness),
        )

    def with_options(self, **changes: Any) -> "Settings":
        """Only for `space`, `thickness` and `threads`, which need no new digest."""
        return replace(self, options={**self.options, **changes})


def _can_warp(options: Mapping[str, Any]) -> bool:
    if isinstance(options["atlas"], Path):
        return False
    if options["model"] is None:
        return bool(options["atlas"] and Mode.asked_for(options["classes"]) is Mode.TISSUES)
    model = SavedModel.of(options["model"]).model
    return bool(options["atlas"] and model.atlas and set(TISSUES) <= {entry.tissue for entry in model.classes})


def _has_tissues(options: Mapping[str, Any]) -> bool:
    """Whether every scan's classes are sure to be CSF, GM and WM."""
    if options["model"] is None:
        return bool(options["atlas"] and Mode.asked_for(options["classes"]) is Mode.TISSUES)
    return SavedModel.of(options["model"]).model.mode is Mode.TISSUES
