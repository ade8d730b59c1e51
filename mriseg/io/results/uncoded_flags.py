"""Supplies `flag_codes` to a summary that was written without them."""

from collections.abc import Mapping
from typing import Any

from mriseg.flags import Code

# These are the words that such summaries hold, so they must not follow a rewording of the flags.
_CODES_BY_PHRASE = {
    "Poor contrast": Code.CONTRAST,
    "The atlas fits poorly": Code.ATLAS,
    "The head is turned": Code.GEOMETRY,
    "of the brain is in the image": Code.CUT_OFF,
    "fit no tissue well": Code.ATYPICAL,
    "is implausible": Code.IMPLAUSIBLE,
    "different from the model's": Code.PROTOCOL,
    "of the voxels painted": Code.STROKES,
    "The modulated": Code.TEMPLATE,
}


def with_flag_codes(summary: Mapping[str, Any]) -> dict[str, Any]:
    """A summary that has codes, or has no flags as a fusion's has not, stays as it is."""
    if summary.get("flag_codes") or "flags" not in summary:
        return dict(summary)
    return {**summary, "flag_codes": [_code_of(flag).value for flag in summary["flags"]]}


def _code_of(sentence: str) -> Code:
    return next((code for phrase, code in _CODES_BY_PHRASE.items() if phrase in sentence), Code.OTHER)
