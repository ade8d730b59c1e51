"""The page of a change. It flickers between the visits by CSS alone, and shows only the brain and its skull."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from mriseg.io.results.change_summary import ChangeSummary
from mriseg.report.page import render
from mriseg.report.pictures import data_uri
from mriseg.resampling import bounding_box, transformed

# Along which axis each slice is cut, and how far through the brain: from low to high, and from back to front.
_CUTS = ((2, 0.32), (2, 0.47), (2, 0.6), (2, 0.76), (1, 0.3), (1, 0.52), (1, 0.7), (0, 0.32))
_PLANES = ("Sagittal", "Coronal", "Axial")
_SIDES = (("P", "A"), ("L", "R"), ("L", "R"))
_MOST_LESIONS = 8
_LOSS_PERCENT = (2, 8)  # the colours start above a rescan's noise, and are full at the second
_LOSS_COLOUR, _GAIN_COLOUR = (255, 90, 0), (0, 160, 255)
_COLOUR_STEPS = 8
_MAIN = {"brain": "Brain", "GM": "Grey matter", "WM": "White matter", "ventricles": "Lateral ventricles"}


@dataclass(frozen=True, eq=False)
class Volumes:
    """On a grid of cubic voxels whose axes point right, anterior and superior."""

    affine: np.ndarray
    tissues: np.ndarray
    loss: np.ndarray  # in percent, at the last visit
    scans: Sequence[np.ndarray]
    lesion_scans: Sequence[np.ndarray]  # of the contrast that shows them, if any changed


@dataclass(frozen=True)
class Tile:
    caption: str
    sides: tuple[str, str]
    frames: list[str]  # a picture for each visit
    overlay: str | None = None
    ring: tuple[float, float] | None = None  # percent from the left and from the top


def flicker_bytes(summary: ChangeSummary, volumes: Volumes) -> bytes:
    names = list(summary.visits[0].change_percent)
    parts = [name for name in names if name not in _MAIN and name not in summary.structures]
    tables = {
        "Structures": [name for name in summary.structures if name not in _MAIN],
        "Lobes of the cortex": summary.lobes,
        "Parcels of the cortex": [name for name in parts if name not in summary.lobes],
    }
    return render(
        "flicker.html",
        summary=summary,
        tiles=_brain_tiles(volumes),
        lesion_tiles=_lesion_tiles(summary, volumes),
        main=_MAIN,
        tables={title: {name: name.replace("-", " ") for name in rows} for title, rows in tables.items() if rows},
        loss_range=_LOSS_PERCENT,
        colours=[f"#{bytes(colour).hex()}" for colour in (_LOSS_COLOUR, _GAIN_COLOUR)],
    ).encode()


def _brain_tiles(volumes: Volumes) -> list[Tile]:
    box, white, tiles = bounding_box(volumes.tissues > 0), _white(volumes.scans, volumes.tissues), []
    for axis, share in _CUTS:
        index = round(box[axis].start + share * (box[axis].stop - box[axis].start - 1))
        loss = _cut(volumes.loss, axis, index) * (_cut(volumes.tissues, axis, index) > 1)
        tiles.append(Tile(_PLANES[axis], _SIDES[axis], _frames(volumes.scans, white, axis, index), _overlay(loss)))
    return tiles


def _lesion_tiles(summary: ChangeSummary, volumes: Volumes) -> list[Tile]:
    if not (volumes.lesion_scans and (lesions := summary.visits[-1].lesions)):
        return []
    white, (width, height, _), tiles = _white(volumes.lesion_scans, volumes.tissues), volumes.tissues.shape, []
    for lesion in lesions.lesions[:_MOST_LESIONS]:
        x, y, z = transformed(np.linalg.inv(volumes.affine), np.array(lesion.centre_mm)[:, None])[:, 0].tolist()
        caption = f"{'New,' if lesion.kind == 'new' else 'Grown by'} {lesion.volume_ml:.2g} mL"
        ring = 100 * (x + 0.5) / width, 100 - 100 * (y + 0.5) / height
        tiles.append(Tile(caption, _SIDES[2], _frames(volumes.lesion_scans, white, 2, round(z)), ring=ring))
    return tiles


def _white(scans: Sequence[np.ndarray], tissues: np.ndarray) -> float:
    """One window for all the visits, or the whole picture would blink."""
    return 1.1 * float(np.percentile(scans[0][::3, ::3, ::3][tissues[::3, ::3, ::3] > 0], 99.5)) or 1.0


def _cut(volume: np.ndarray, axis: int, index: int) -> np.ndarray:
    return np.moveaxis(volume, axis, 0)[index].T[::-1]


def _frames(scans: Sequence[np.ndarray], white: float, axis: int, index: int) -> list[str]:
    greys = (np.clip(_cut(scan, axis, index) / white, 0, 1) * 255 for scan in scans)
    return [data_uri(Image.fromarray(grey.astype(np.uint8))) for grey in greys]


def _overlay(loss: np.ndarray) -> str:
    steps = np.ceil(np.interp(np.abs(loss), _LOSS_PERCENT, (0, _COLOUR_STEPS - 1)))
    picture = Image.fromarray((steps + _COLOUR_STEPS * (loss < 0)).astype(np.uint8))
    opacities = np.linspace(0, 230, _COLOUR_STEPS).astype(int).tolist()
    palette = [part for colour in (_LOSS_COLOUR, _GAIN_COLOUR) for opacity in opacities for part in (*colour, opacity)]
    picture.putpalette(palette, "RGBA")
    return data_uri(picture)
