"""Slices as pictures. A layer has a pixel for each voxel, and whoever shows it stretches it to `Slice.size_mm`."""

import base64
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image

from mriseg.report.content import Key, Slice

TISSUES = "tissues"
OUTLINE_COLOUR = "#5ef2e0"
TISSUE_OPACITY = 0.5
# From 0 to 1 in RGBA. Lightness rises all the way, so the order survives colour blindness and grey printing.
SCORE_RAMP = np.array(
    [(40, 10, 90, 0), (70, 15, 110, 30), (185, 50, 110, 170), (250, 140, 20, 235), (252, 250, 150, 255)]
)
_SCORE_LEVELS = 16


def hex_colour(channels: Sequence[int]) -> str:
    """Of RGB or RGBA, 0-255."""
    return f"#{bytes(map(int, channels)).hex()}"


def edge_colour(colour: Sequence[int]) -> str:
    """Darker, so that even yellow shows as a line on white."""
    return hex_colour([round(0.7 * channel) for channel in colour])


def score_colours(levels: int) -> np.ndarray:
    """(levels, 4) evenly along the ramp."""
    stops = np.linspace(0, levels - 1, len(SCORE_RAMP))
    return np.transpose([np.interp(range(levels), stops, channel) for channel in SCORE_RAMP.T]).astype(np.uint8)


def scan_layer(scan: np.ndarray) -> Image.Image:
    return Image.fromarray((255 * scan + 0.5).astype(np.uint8))


def overlay_layers(view: Slice, keys: Sequence[Key]) -> dict[str, Image.Image]:
    """The tissues and each score, by name, transparent where there is nothing to show."""
    colours = [(0, 0, 0, 0), *((*key.colour, round(255 * TISSUE_OPACITY)) for key in keys)]
    known = view.labels * (view.labels <= len(keys))  # an edit may have added labels of its own
    return {TISSUES: _indexed(known, np.array(colours))} | {
        name: _indexed(score * (_SCORE_LEVELS - 1) + 0.5, score_colours(_SCORE_LEVELS))
        for name, score in view.scores.items()
    }


def slice_picture(view: Slice, keys: Sequence[Key], height: int) -> Image.Image:
    """The tissues over the first contrast in one picture, at true proportions."""
    size = max(round(height * view.size_mm[0] / view.size_mm[1]), 1), height
    scan = scan_layer(next(iter(view.scans.values()))).resize(size).convert("RGBA")
    return Image.alpha_composite(scan, overlay_layers(view, keys)[TISSUES].resize(size).convert("RGBA")).convert("RGB")


def outline(inside: np.ndarray) -> np.ndarray:
    """(n, 2, 2) the ends, as x and y, of the straight runs of pixel edges round a 2D mask."""

    def runs_along_rows(mask: np.ndarray) -> np.ndarray:
        edges = np.diff(np.pad(mask, 1), axis=0)
        y, x = np.nonzero(np.diff(edges, axis=1))
        return np.column_stack([x, y]).reshape(-1, 2, 2)

    return np.concatenate([runs_along_rows(inside), runs_along_rows(inside.T)[:, :, ::-1]])


def data_uri(picture: Image.Image) -> str:
    """PNG for overlays, whose colours must be exact, and JPEG for scans."""
    kind, options = ("png", {"compress_level": 2}) if picture.mode == "P" else ("jpeg", {"quality": 88})
    encoded = io.BytesIO()
    picture.save(encoded, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _indexed(indices: np.ndarray, palette: np.ndarray) -> Image.Image:
    picture = Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(palette.astype(np.uint8).tobytes(), "RGBA")
    return picture
