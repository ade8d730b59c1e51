"""What a user drew for a scan before it was segmented: strokes, and a mask of lesions."""

from dataclasses import dataclass

import numpy as np

from mriseg.api.subject import Subject
from mriseg.errors import InputError
from mriseg.flags import Flag
from mriseg.io import Volume
from mriseg.io.lesion_mask import read_drawn_lesions
from mriseg.io.scribbles import read_strokes
from mriseg.log import log
from mriseg.model.lesions.finding import Drawn
from mriseg.model.lesions.strokes import split_off_lesions
from mriseg.model.model import Mode, Model
from mriseg.model.strokes import Strokes, with_strokes


@dataclass(frozen=True, eq=False)
class Drawings:
    strokes: Strokes | None
    lesions: Drawn | None
    doubts: list[Flag]  # raised while reading

    def flags(self, labels: np.ndarray) -> list[Flag]:
        """Given the `labels` (n,) that the voxels got."""
        return self.doubts + (self.strokes.flags(labels) if self.strokes else [])


def follow_drawings(
    model: Model, subject: Subject, painted: Volume | None, outlined: Volume | None, rng: np.random.Generator
) -> tuple[Model, Drawings]:
    """The model as the `painted` strokes change it, and the drawings among the brain's voxels."""
    prepared, strokes, lesions, doubts = subject.prepared, None, None, list[Flag]()
    if painted:
        strokes, doubts = read_strokes(painted, prepared, subject.grid, subject.positions(prepared.brain.mask), model)
        log.info("Following the strokes")
        model, strokes, lesions = split_off_lesions(model, prepared, strokes)
        if len(lesions.lesion):
            log.info("The strokes in white matter look like lesions, and refine that class")
        if len(strokes.voxels):
            model = with_strokes(model, prepared, strokes, rng)
    if outlined:
        if not (model.mode is Mode.TISSUES and prepared.anatomy and prepared.anatomy.atlas.is_shipped):
            raise InputError(
                f"{outlined.name}: lesions are measured only with the shipped atlas and the three tissues; "
                "leave out --lesions, or give the mask to `mriseg measure` as --regions."
            )
        motions = list(zip(subject.grids, prepared.motions, strict=True))
        lesions, flags = read_drawn_lesions(outlined, prepared.mask, motions)
        doubts += flags
    return model, Drawings(strokes, lesions, doubts)
