"""Each class and structure in words, as Markdown."""

import re

from mriseg.io.names import one_line
from mriseg.io.results.summary import Summary


def description_bytes(stem: str, summary: Summary) -> bytes:
    blocks = [f"# Tissues of {_as_text(stem)}"]
    blocks += [f"**Check:** {_as_text(flag)}" for flag in summary.flags]
    for entry in summary.tissues.values():
        blocks.append(f"## {_as_text(entry.term)}: label {entry.label}, {entry.volume_ml:.4g} mL")
        blocks.append(_as_text(entry.description))
        blocks.append("\n".join(f"- {_as_text(sentence)}" for sentence in entry.details))
    if summary.lesions:
        count, load = len(summary.lesions.lesions), _volume(summary.measures["lesion_ml"])
        blocks += [f"## White-matter lesions: {count}, {load}", _as_text(summary.lesions.description)]
    if summary.structures:
        blocks.append("## Structures")
        blocks.append(
            "\n".join(
                f"- **{_as_text(name)}**, label {part.label}, {_volume(part.volume_ml)}. {_as_text(part.description)}"
                for name, part in summary.structures.items()
            )
        )
    if summary.lobes:
        blocks.append("## Cortex by lobe")
        blocks.append(
            "\n".join(f"- {_as_text(name)}, {_volume(lobe.volume_ml)}" for name, lobe in summary.lobes.items())
        )
    blocks.append("Intensities are in the units of the corrected images. For research only; not a medical device.")
    return ("\n\n".join(blocks) + "\n").encode()


def _volume(millilitres: float | None) -> str:
    return "volume unknown" if millilitres is None else f"{millilitres:.4g} mL"


def _as_text(text: object) -> str:
    return re.sub(r"([\\`*_\[\]<>&#|~$])", r"\\\1", one_line(str(text)))
