"""Each page's JavaScript, joined into one inline module so that the page stays one file."""

import base64
import hashlib
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

# A module follows those that it imports. They share one scope when joined, so their top-level names must differ.
SCAN_SCRIPT = ("dom", "scan/volume", "scan/painting", "scan/panel", "scan/cohort", "scan/main")
GROUP_SCRIPT = ("dom", "group/study", "group/ratings", "group/review", "group/table", "group/plot", "group/main")
_IMPORT = re.compile(r"^import [^;]*;\n", re.MULTILINE)


@dataclass(frozen=True)
class Script:
    text: str
    source: str  # for a Content-Security-Policy that lets nothing else run


@cache
def script_of(modules: tuple[str, ...]) -> Script:
    folder = Path(__file__).parent / "js"
    text = "\n".join(_IMPORT.sub("", (folder / f"{name}.js").read_text(encoding="utf-8")) for name in modules)
    return Script(text, f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'")
