"""What the viewer in a scan's page is given: every shown voxel, packed small. js/scan/volume.js unpacks it.

Only the scans are lossy. Other layers are gzipped, in the file's order of voxels, and hold only those of the brain.
"""

import base64
import io
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from nibabel.orientations import io_orientation
from PIL import Image

from mriseg.io.gzipping import gzipped
from mriseg.io.results.maps import ATYPICAL, CORTEX, LABELS, LESIONS, STRUCTURES, UNCERTAINTY
from mriseg.model.labelling import SCORE_STEPS
from mriseg.parallel import CHUNK
from mriseg.report import pictures
from mriseg.report.content import Content, Reasons
from mriseg.report.volumes import Volumes
from mriseg.resampling import looked_up

LEVELS = 8  # of the uncertainty and atypical maps
RARE = 255  # in place of a code that does not fit in a byte
_JPEG_QUALITY = 75
_STRIP_ROWS = 4096  # of a picture; phones refuse much larger ones


@dataclass(frozen=True)
class Viewer:
    data: dict[str, Any]
    blocks: list[tuple[str, str]]  # base64 text, each with the name of its layer

    @property
    def size(self) -> int:
        return sum(len(text) for _, text in self.blocks)


def viewer_of(content: Content, volumes: Volumes, reasons: Reasons) -> Viewer:
    lattice, grid = volumes.lattice, volumes.lattice.grid
    orientation = io_orientation(grid.affine)
    data = {
        "picks": [pick.tolist() for pick in lattice.picks],
        "spacing": (grid.spacing * lattice.steps).tolist(),
        "affine": grid.affine[:3].tolist(),
        "axes": [(axis, bool(orientation[axis, 1] < 0)) for axis in np.argsort(orientation[:, 0]).tolist()],
        "planes": {view.plane: view.sides for view in content.stills},
        "areas": {
            name: [(area.index, area.name, area.colour) for area in areas] for name, areas in content.areas.items()
        },
        "ramp": pictures.score_colours(LEVELS).tolist(),
        "outline": pictures.OUTLINE_COLOUR,
    }
    blocks = [(f"scan {index}", strip) for index, scan in enumerate(volumes.scans.values()) for strip in _strips(scan)]
    blocks += [(name, gzipped(layer)) for name, layer in _layers(content, volumes, reasons)]
    return Viewer(data, [(name, base64.b64encode(block).decode()) for name, block in blocks])


def _strips(scan: np.ndarray) -> Iterator[bytes]:
    """JPEGs of the planes, one below another."""
    rows = scan.T.reshape(-1, len(scan))
    for start in range(0, len(rows), _STRIP_ROWS):
        encoded = io.BytesIO()
        Image.fromarray(rows[start : start + _STRIP_ROWS]).save(encoded, "jpeg", quality=_JPEG_QUALITY)
        yield encoded.getvalue()


def _layers(content: Content, volumes: Volumes, reasons: Reasons) -> Iterator[tuple[str, Any]]:
    """One at a time, since this runs beside the other writers, when the most memory is in use."""

    def flat(volume: np.ndarray) -> np.ndarray:
        return volumes.lattice.of(volume).ravel("F")

    def levels(key: str) -> np.ndarray:
        steps = flat(content.maps[key].stored())[brain]
        return np.minimum(steps // (SCORE_STEPS // LEVELS), LEVELS - 1)

    labels, numbers = volumes.labels.ravel("F"), flat(reasons.numbers())
    brain = np.logical_or(labels, numbers)
    labels, numbers = labels[brain], numbers[brain]
    yield "brain", np.packbits(brain)
    # A reason wholly settles the label, but for hand edits, and nearly settles the uncertainty.
    yield "edits", labels ^ looked_up(reasons.labels, numbers)
    numbers = numbers.astype(np.min_scalar_type(LEVELS * len(reasons.labels)), copy=False)
    numbers *= LEVELS
    numbers += levels(UNCERTAINTY)
    yield from _coded(numbers, reasons)
    yield "atypical", levels(ATYPICAL)
    if content.lesions:
        yield LESIONS, np.packbits(flat(content.maps[LESIONS].stored()))
    for key in (key for key in (STRUCTURES, CORTEX) if key in content.areas):
        # Taken one tissue at a time, structures come in long runs.
        areas = flat(content.maps[key].stored())[brain]
        areas = np.concatenate(
            [
                areas[part].compress(labels[part] == label)
                for label in sorted(area.index for area in content.areas[LABELS])
                for part in _parts(labels)
            ]
        )
        yield key, areas if areas.dtype == np.uint8 else areas.astype("<u4")


def _parts(values: np.ndarray) -> list[slice]:
    """NumPy would copy a whole array of small indices into 64 bits before using it."""
    return [slice(start, start + CHUNK) for start in range(0, len(values), CHUNK)]


def _coded(pairs: np.ndarray, reasons: Reasons) -> Iterator[tuple[str, Any]]:
    """Each voxel's pair of a reason and a level, as its rank among the pairs, the commonest first."""
    counts = np.zeros(LEVELS * len(reasons.labels), int)
    for part in _parts(pairs):
        counts += np.bincount(pairs[part], minlength=len(counts))
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    ranks = np.zeros(len(counts), "<u4")
    ranks[ranked] = np.arange(len(ranked))
    codes = looked_up(ranks.clip(0, RARE).astype(np.uint8), pairs)
    yield "codes", codes
    yield "rare codes", np.ascontiguousarray(ranks.take(pairs[codes == RARE]).view(np.uint8).reshape(-1, 4).T[:3])
    used = np.union1d(ranked // LEVELS, [0])
    table = {
        "reason": used.searchsorted(ranked // LEVELS).tolist(),
        "uncertainty": (ranked % LEVELS).tolist(),
        "sentences": reasons.sentences(used),
        "labels": reasons.labels[used].tolist(),
    }
    yield "table", json.dumps(table, separators=(",", ":")).encode()
