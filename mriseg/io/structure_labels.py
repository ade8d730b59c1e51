"""The names and colours of a result's structures and cortical parcels."""

import colorsys
from collections.abc import Sequence

from mriseg.io.labels import Colour, Label
from mriseg.io.results.summary import Summary
from mriseg.io.tables.tsv_writer import tsv_text

# FreeSurfer's colours, by a structure's name without its side.
_FREESURFER = {
    "Cerebral-White-Matter": (245, 245, 245),
    "Cerebral-Cortex": (205, 62, 78),
    "Lateral-Ventricle": (120, 18, 134),
    "Inf-Lat-Vent": (196, 58, 250),
    "Cerebellum-White-Matter": (220, 248, 164),
    "Cerebellum-Cortex": (230, 148, 34),
    "Thalamus": (0, 118, 14),
    "Caudate": (122, 186, 220),
    "Putamen": (236, 13, 176),
    "Pallidum": (12, 48, 255),
    "3rd-Ventricle": (204, 182, 142),
    "4th-Ventricle": (42, 204, 164),
    "Brain-Stem": (119, 159, 176),
    "Hippocampus": (220, 216, 20),
    "Amygdala": (103, 255, 255),
    "CSF": (60, 60, 60),
    "Accumbens-area": (255, 165, 0),
    "VentralDC": (165, 42, 42),
    "choroid-plexus": (0, 200, 200),
}
_GOLDEN_TURN = 0.381966  # of the colour wheel; no two of any few successive hues are alike


def structure_labels(summary: Summary) -> list[Label]:
    labels = []
    for name, entry in summary.structures.items():
        colour = _FREESURFER.get(name.removeprefix("Left-").removeprefix("Right-")) or _colour(entry.label)
        labels.append(Label(entry.label, name, "", colour))
    return sorted(labels, key=lambda label: label.index)


def parcel_labels(summary: Summary) -> list[Label]:
    """The left and the right one of a pair share a colour."""
    return [Label(entry.label, name, "", _colour((entry.label + 1) // 2)) for name, entry in summary.parcels.items()]


def lookup_table_bytes(labels: Sequence[Label], summary: Summary, *, with_lobes: bool) -> bytes:
    """The BIDS table of the structures, or `with_lobes` of the parcels."""
    rows = [
        {"index": label.index, "name": label.shown_name}
        | ({"lobe": summary.parcels[label.name].lobe} if with_lobes else {})
        | {"color": f"#{bytes(label.colour).hex()}"}
        for label in labels
    ]
    return tsv_text(rows).encode()


def _colour(number: int) -> Colour:
    parts = colorsys.hsv_to_rgb(number * _GOLDEN_TURN % 1, (0.85, 0.5)[number % 2], (1.0, 0.85, 0.65)[number % 3])
    red, green, blue = (round(255 * part) for part in parts)
    return red, green, blue
