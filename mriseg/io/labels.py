"""A label's name and colour, and the two tables that tell other programs about them."""

from collections.abc import Sequence
from dataclasses import dataclass

from mriseg.io.names import one_line
from mriseg.io.tables.tsv_writer import tsv_text
from mriseg.model.model import Model

_BIDS_INDEX = {"CSF": 3, "GM": 1, "WM": 2}

# ITK-SNAP recognises a dropped label file only by its second line, small n included.
_ITKSNAP_HEADING = (
    "################################################",
    "# ITK-SnAP Label Description File",
    "# index, red, green, blue, opacity, visible, mesh visible, name",
    "################################################",
)


@dataclass(frozen=True)
class Label:
    """One value of a label map, from 1. `colour` is RGB, 0-255; `bids_index` is BIDS's number for it, if it has one."""

    index: int
    name: str
    abbreviation: str
    colour: tuple[int, int, int]
    bids_index: int | None = None

    @property
    def shown_name(self) -> str:
        """The name on one line and never empty, as every table needs it."""
        return one_line(self.name).strip() or f"Label {self.index}"


def labels_of(model: Model) -> list[Label]:
    return [
        Label(index, entry.long_name, entry.name, colour, _BIDS_INDEX.get(entry.tissue or ""))
        for index, entry, colour in zip(model.labels, model.classes, class_colours(model), strict=True)
    ]


def itksnap_labels_bytes(labels: Sequence[Label]) -> bytes:
    """ITK-SNAP's label description file."""
    lines = [*_ITKSNAP_HEADING, '0 0 0 0 0 0 0 "Clear Label"']
    for label in labels:
        red, green, blue = label.colour
        name = label.shown_name.replace('"', "'")  # the format has no escapes
        lines.append(f'{label.index} {red} {green} {blue} 1 1 1 "{name}"')
    return "".join(f"{line}\n" for line in lines).encode()


def dseg_tsv_bytes(labels: Sequence[Label]) -> bytes:
    """The BIDS lookup table, whose `mapping` column ties our numbering to the standard one."""
    rows = [
        {
            "index": label.index,
            "name": label.shown_name,
            "abbreviation": one_line(label.abbreviation).strip() or None,
            "color": f"#{bytes(label.colour).hex()}",
            "mapping": label.bids_index,
        }
        for label in labels
    ]
    return tsv_text(rows).encode()


Colour = tuple[int, int, int]

# Okabe and Ito's colours, which colour-blind readers can tell apart. The first three also differ in lightness.
_OKABE_ITO = (
    (0, 114, 178),
    (213, 94, 0),
    (240, 228, 66),
    (0, 158, 115),
    (204, 121, 167),
    (86, 180, 233),
    (230, 159, 0),
)


def class_colours(model: Model) -> list[Colour]:
    """Past the seventh class the colours come round again, darker."""
    colours = []
    for index in range(len(model.classes)):
        red, green, blue = (
            round(part * 0.6 ** (index // len(_OKABE_ITO))) for part in _OKABE_ITO[index % len(_OKABE_ITO)]
        )
        colours.append((red, green, blue))
    return colours
