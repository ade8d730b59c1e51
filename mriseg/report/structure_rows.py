"""The report's rows of structures, lobes and parcels, with left and right side by side."""

from collections.abc import Mapping

from mriseg.io.labels import Colour
from mriseg.io.results.maps import CORTEX, STRUCTURES
from mriseg.io.results.summary import Summary
from mriseg.io.structure_labels import parcel_labels, structure_labels
from mriseg.report.content import StructureRow


def structure_rows(summary: Summary) -> dict[str, list[StructureRow]]:
    """By the heading of each table that has any."""
    links = {name: f"{STRUCTURES} {entry.label}" for name, entry in summary.structures.items()}
    parcel_links = {name: f"{CORTEX} {entry.label}" for name, entry in summary.parcels.items()}
    tables = {
        "Structure": _paired(
            {name: entry.volume_ml for name, entry in summary.structures.items()},
            {label.name: label.colour for label in structure_labels(summary)},
            {name: entry.description for name, entry in summary.structures.items()},
            links,
        ),
        "Lobe": _paired({name: entry.volume_ml for name, entry in summary.lobes.items()}, {}, {}, _lobe_links(summary)),
        "Parcel": _paired(
            {name: entry.volume_ml for name, entry in summary.parcels.items()},
            {label.name: label.colour for label in parcel_labels(summary)},
            {},
            parcel_links,
        ),
    }
    return {heading: rows for heading, rows in tables.items() if rows}


def _lobe_links(summary: Summary) -> dict[str, str]:
    links = dict.fromkeys(summary.lobes, CORTEX)
    for name, parcel in summary.parcels.items():
        if (lobe := f"{name.partition('-')[0]}-{parcel.lobe}-lobe".title()) in links:
            links[lobe] += f" {parcel.label}"
    return links


def _paired(
    volumes: Mapping[str, float | None],
    colours: Mapping[str, Colour],
    sentences: Mapping[str, str],
    links: Mapping[str, str],
) -> list[StructureRow]:
    rows = []
    for name in volumes:
        base = name.removeprefix("Left-") if name.startswith("Left-") else name.removeprefix("Right-")
        pair = [f"Left-{base}", f"Right-{base}"]
        members = pair if name in pair and volumes.keys() >= set(pair) else [name]
        if name == members[0]:
            title = (base if members is pair else name).replace("-", " ")
            said = [sentences[member] for member in members if member in sentences]
            own = [volumes[member] for member in members]
            rows.append(StructureRow(title, colours.get(name), own, said, [links[member] for member in members]))
    return rows
