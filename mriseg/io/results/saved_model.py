"""A model that a user gave: where it came from, and whether it suits the scan at hand."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mriseg.atlas.atlas import Atlas
from mriseg.atlas.icbm152 import SPACE
from mriseg.errors import InputError
from mriseg.flags import Code, Flag
from mriseg.io.names import UNKNOWN_CONTRAST, one_line
from mriseg.io.results.model_file import model_bytes, read_model
from mriseg.io.results.summary import FileRecord
from mriseg.model.model import Model
from mriseg.model.pooling import without_fine_detail
from mriseg.preprocess.features import Prepared
from mriseg.preprocess.tissue_levels import median

ModelSource = Model | str | os.PathLike[str]

# A tissue's distance from the model's, as a share of the intensity step to the nearest other tissue.
FLAGGED_DRIFT = 0.2  # the model still applies, but may be of another protocol
REFUSED_DRIFT = 0.5  # it then lies on the border between the two
SAME_SCAN = (
    0.002  # of a model's unit, in every level; more than another gain or machine changes, less than people differ
)


@dataclass(frozen=True)
class SavedModel:
    model: Model
    name: str
    path: Path | None

    @classmethod
    def of(cls, source: ModelSource) -> "SavedModel":
        if isinstance(source, Model):
            return cls(source, "model", None)
        return cls(read_model(source), one_line(Path(source).name), Path(source))

    @property
    def record(self) -> FileRecord:
        return FileRecord(file=self.name, sha256=hashlib.sha256(model_bytes(self.model)).hexdigest())

    def suited_atlas(self, given: Atlas | None) -> Atlas | None:
        """The atlas to apply it with. Its regional maps lie in the space of the one that it was learnt with."""
        own = self.model.atlas
        if given is None or given.space == own:
            return given
        if own is None and given.is_shipped:  # which is only the default
            return None
        if own is None or own == SPACE:
            made = "the shipped atlas" if own else "no atlas"
            raise InputError(f"{self.name}: was learnt with {made}; leave out --atlas or the model.")
        raise InputError(
            f"{self.name}: was learnt with the atlas {one_line(own)}, and not {given.space}; "
            "give that atlas's folder with --atlas, or leave the model out."
        )

    def suited_to(self, prepared: Prepared) -> Model:
        """The model itself for the scan that it came from, and without that scan's fine detail for any other."""
        source, own = self.model.source_levels, prepared.bias_field.levels.centres / prepared.units
        is_foreign = source is not None and (source.shape != own.shape or np.abs(source - own).max() > SAME_SCAN)
        return without_fine_detail(self.model) if is_foreign else self.model

    def check(self, prepared: Prepared, contrasts: tuple[str, ...]) -> list[Flag]:
        """Refuse a scan of another protocol; flag one that has drifted from it."""
        model = self.model
        scan = prepared.brain.scan.name
        known = len(model.contrasts) == len(contrasts) and all(
            found == wanted or found.startswith(UNKNOWN_CONTRAST)
            for found, wanted in zip(contrasts, model.contrasts, strict=True)
        )
        if not known:
            raise InputError(
                f"{self.name}: is a model for {' + '.join(model.contrasts)}, but the images are "
                f"{' + '.join(contrasts)}; give those contrasts in that order, or leave the model out."
            )
        if model.atlas and prepared.anatomy is None:
            raise InputError(f"{self.name}: needs the atlas, which is not used on {scan}; leave the model out.")
        if not model.has_priors:
            return []
        # The voxels' own values, as the model learnt from: on a coarse grid the levels are blurred.
        values, levels = prepared.values[:, prepared.sample.rows], prepared.bias_field.levels
        own = np.array([[median(contrast[pure]) for contrast in values] for pure in levels.unmixed])
        centres, own = model.centres[:3] / model.noise, own / model.noise
        steps = np.linalg.norm(centres[:, None] - centres, axis=2) + np.diag([np.inf] * 3)
        subsets = model.memberships.centres[:, :3] / model.noise
        beyond = own - own.clip(subsets.min(axis=0), subsets.max(axis=0))
        drift = (np.linalg.norm(beyond, axis=1) / (steps.min(axis=1) + 1e-9)).max()
        if drift > REFUSED_DRIFT:
            raise InputError(
                f"{self.name}: its tissues do not look like those of {scan}, "
                "which has another protocol; leave the model out."
            )
        if drift > FLAGGED_DRIFT:
            sentence = "The tissues look somewhat different from the model's; check that the protocol is the same."
            return [Flag(Code.PROTOCOL, sentence)]
        return []
