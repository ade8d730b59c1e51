"""Finds ITK-SNAP and starts it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

from mriseg.errors import MrisegError
from mriseg.io.labels import Label
from mriseg.io.names import one_line
from mriseg.io.refusal import naming, require_content

_PROGRAM_VARIABLE = "MRISEG_ITKSNAP"


def open_in_itksnap(workspace: str | os.PathLike[str]) -> None:
    """Start ITK-SNAP on a workspace, without waiting for it to close."""
    path = Path(workspace).absolute()
    with naming(path.name):
        require_content(path, "the workspace")
    program = _find_itksnap()
    if program is None:
        raise MrisegError(
            f"{path.name}: ITK-SNAP was not found; get it free from https://www.itksnap.org, then put `itksnap` on "
            f"PATH, set {_PROGRAM_VARIABLE} to the program, or open this file from its Workspace menu."
        )
    try:
        # Its own session keeps it open after the terminal closes. Standard error stays, to show why it cannot start.
        subprocess.Popen(
            [program, "-w", path], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, start_new_session=True
        )
    except OSError as error:
        raise MrisegError(
            f"{program}: cannot be started ({error.strerror}); set {_PROGRAM_VARIABLE} to ITK-SNAP's program."
        ) from error


def _find_itksnap() -> str | None:
    on_path = os.environ.get(_PROGRAM_VARIABLE) or shutil.which("itksnap") or shutil.which("ITK-SNAP")
    return on_path or max(map(str, _installed_copies()), default=None)  # the highest version sorts last


def _installed_copies() -> list[Path]:
    """Where ITK-SNAP's installers and archives put it without adding it to PATH."""
    if sys.platform == "darwin":
        folders, pattern = (
            [Path("/Applications"), Path.home() / "Applications"],
            "ITK-SNAP*.app/Contents/MacOS/ITK-SNAP",
        )
    elif sys.platform == "win32":
        folders, pattern = [Path(os.environ.get("PROGRAMFILES", "C:/Program Files"))], "ITK-SNAP*/bin/ITK-SNAP.exe"
    else:
        folders, pattern = [Path("/opt"), Path("/usr/local"), Path.home()], "itksnap*/bin/itksnap"
    return [program for folder in folders for program in folder.glob(pattern)]


# A workspace that is not where it says it was saved has its layers looked up beside it. An invented place
# makes that so on every machine, and keeps real paths out of the file.
_INVENTED_FOLDER = "/mriseg-result"
_ITKSNAP_RELEASE = "20250909"  # must be present, but is never compared
_LABEL_OPACITY = 0.4


@dataclass(frozen=True)
class Layer:
    """An image in the workspace's own folder.

    `colour_map` is one of ITK-SNAP's presets, such as `Grayscale`, `Hot` or `Jet`. An overlay with an `opacity` (0-1)
    is blended over the main image; one without is shown on its own.
    """

    file: str
    name: str
    role: Literal["main", "overlay", "segmentation"] = "overlay"
    colour_map: str | None = None
    opacity: float | None = None


def itksnap_workspace_bytes(labels: Sequence[Label], layers: Sequence[Layer]) -> bytes:
    """The workspace, with the label table embedded. The first of `layers`, and no other, is the main image."""
    if [number for number, layer in enumerate(layers) if layer.role == "main"] != [0]:
        raise ValueError("the first layer, and only the first, must be the main image")
    described = [_layer_settings(layer) for layer in layers]
    described[0]["ProjectMetaData"] = {
        "IRIS": {
            "SliceViewLayerLayout": "Stacked",
            "LabelState": {"SegmentationAlpha": _LABEL_OPACITY},
            "LabelTable": _label_table(labels),
        }
    }
    registry = ElementTree.Element("registry")
    numbered = {f"Layer[{number:03}]": settings for number, settings in enumerate(described)}
    _fill(registry, {"SaveLocation": _INVENTED_FOLDER, "Version": _ITKSNAP_RELEASE, "Layers": numbered})
    ElementTree.indent(registry)
    return bytes(ElementTree.tostring(registry, encoding="UTF-8", xml_declaration=True)) + b"\n"


def _layer_settings(layer: Layer) -> dict[str, Any]:
    display: dict[str, Any] = {"CustomNickName": one_line(layer.name)}
    if layer.role == "overlay":
        display["Sticky"] = int(layer.opacity is not None)
    if layer.opacity is not None:
        display["Alpha"] = layer.opacity
    if layer.colour_map:
        display["DisplayMapping"] = {"ColorMap": {"Preset": layer.colour_map}}
    return {
        "AbsolutePath": f"{_INVENTED_FOLDER}/{layer.file}",
        "Role": f"{layer.role.capitalize()}Role",
        "LayerMetaData": display,
    }


def _label_table(labels: Sequence[Label]) -> dict[str, Any]:
    table: dict[str, Any] = {"NumberOfElements": len(labels)}
    for number, label in enumerate(labels):
        table[f"Element[{number}]"] = {
            "Index": label.index,
            "Label": label.shown_name,
            "Color": " ".join(map(str, label.colour)),
            "Alpha": 255,
            "Flags": "1 1",  # a label without flags is hidden
        }
    return table


def _fill(folder: ElementTree.Element, settings: dict[str, Any]) -> None:
    for key, value in settings.items():
        if isinstance(value, dict):
            _fill(ElementTree.SubElement(folder, "folder", key=key), value)
        else:
            ElementTree.SubElement(folder, "entry", key=key, value=str(value))
