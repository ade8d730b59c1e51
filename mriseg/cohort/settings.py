"""The settings for each scan of a run. A result that has maps in MNI space keeps them, though none are asked for."""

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
    digests: Mapping[str | None, str]  # of the options, for each value that `space` can have
    can_warp: bool

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Settings":
        spaces = (options["space"], None, "MNI", SPACE)
        digests = {space: options_digest({**options, "space": space}) for space in spaces}
        return cls(options, digests, _can_warp(options))

    @property
    def digest(self) -> str:
        return self.digests[self.options["space"]]

    def for_scan(self, out: Path, scan: CohortScan) -> "Settings":
        if self.options["space"] or not _has_template_maps(summary_path(out, scan)):
            return self
        record = read_record(out, scan)
        for space in ("MNI", SPACE):
            if record and record.settings == self.digests[space]:
                return self.with_options(space=space)
        return self.with_options(space="MNI") if self.can_warp else self

    def with_options(self, **changes: Any) -> "Settings":
        """Only for `space` and `threads`, which need no new digest."""
        return replace(self, options={**self.options, **changes})


def _can_warp(options: Mapping[str, Any]) -> bool:
    if isinstance(options["atlas"], Path):
        return False
    if options["model"] is None:
        return bool(options["atlas"] and Mode.asked_for(options["classes"]) is Mode.TISSUES)
    model = SavedModel.of(options["model"]).model
    return bool(options["atlas"] and model.atlas and set(TISSUES) <= {entry.tissue for entry in model.classes})


def _has_template_maps(summary: Path) -> bool:
    try:
        return bool(read_summary(summary).settings.space)
    except InputError:
        return False
