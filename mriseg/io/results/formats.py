"""The versions of mriseg's stored files. Readers pass through `upgraded`, so they see only the present format.

To change a format, write a function from the old content to the new, and enter it in MIGRATIONS under the version that
it reads. That also raises the version that is written.

A summary's `files` and `supplied_files` must keep their form: overwriting reads them from a summary of any version.
"""

import json
import os
from collections.abc import Callable, Mapping
from enum import Enum
from pathlib import Path
from typing import Any

import numpy as np

from mriseg.flags import Code
from mriseg.io.refusal import Unusable, naming
from mriseg.io.results.finding import read_json

Content = dict[str, Any]  # a JSON object, or an archive's arrays by name

VERSION_KEY = "format_version"


class Stored(Enum):
    """The kinds of file, by their names in messages."""

    SUMMARY = "summary"
    MODEL = "model"  # also a pooled model, and then each of its `scans` in turn
    EVIDENCE = "evidence file"
    FUSION_SUMMARY = "fusion summary"
    CHANGE_SUMMARY = "summary of change"
    COHORT_RECORD = "cohort record"


# The wording of format 1, which must not follow a rewording of the flags.
_FLAG_CODES_BY_PHRASE = {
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


def _add_flag_codes(summary: Content) -> Content:
    def code_of(sentence: str) -> Code:
        return next((code for phrase, code in _FLAG_CODES_BY_PHRASE.items() if phrase in sentence), Code.OTHER)

    return summary | {"flag_codes": summary.get("flag_codes") or [code_of(flag).value for flag in summary["flags"]]}


def _add_codes_and_head_size(summary: Content) -> Content:
    """The estimate of the head's size, like the structures and lesions, comes only from segmenting again."""
    return _add_flag_codes(summary) | {
        "measures": summary["measures"] | dict.fromkeys(["etiv_ml", "lesion_ml", "lesion_count"])
    }


def _name_the_atlas(model: Content) -> Content:
    """A model of format 1 is one without regional maps."""
    atlas = "MNI152NLin2009cAsym" if model["atlas"] else None
    return _renamed(model, says="contrast_weights") | {"atlas": atlas, "regional_maps": {}}


def _record_the_rates(evidence: Content) -> Content:
    """The labels of format 1 are those of the predicates at these rates. format_1.py supplies what it lacks."""
    rates = {"neighbour_weight": 2, "mixing": 0, "thin_csf": 0, "even_margin": 0}
    constants = {"constants": np.array(json.dumps({"rates": rates}).encode())}
    return _renamed(evidence, place="priors", exceptions="alternatives", pose="affine") | constants


def _renamed(content: Content, **names: str) -> Content:
    return {names.get(key, key): value for key, value in content.items()}


MIGRATIONS: dict[Stored, dict[int, Callable[[Content], Content]]] = {
    Stored.SUMMARY: {1: _add_codes_and_head_size},
    Stored.MODEL: {1: _name_the_atlas},
    Stored.EVIDENCE: {1: _record_the_rates},
    Stored.FUSION_SUMMARY: {},
    Stored.CHANGE_SUMMARY: {},
    Stored.COHORT_RECORD: {},
}
_UNMARKED_IN_FORMAT_1 = (Stored.EVIDENCE, Stored.COHORT_RECORD)


def current_version(kind: Stored) -> int:
    return max(MIGRATIONS[kind], default=0) + 1


def stamped(kind: Stored, content: Mapping[str, Any]) -> Content:
    """The content as it is written, with its version first."""
    version = current_version(kind)
    return dict(content) if version == 1 and kind in _UNMARKED_IN_FORMAT_1 else {VERSION_KEY: version, **content}


def upgraded(kind: Stored, stored: Mapping[str, Any]) -> Content:
    """The content in the present format, without its version. Raises Unusable."""
    content = dict(stored)
    version = content.pop(VERSION_KEY, 1 if kind in _UNMARKED_IN_FORMAT_1 else None)
    if not isinstance(version, int) or version < 1:
        raise Unusable(f"is not an mriseg {kind.value}", f"give a {kind.value} that mriseg wrote")
    if version > current_version(kind):
        raise Unusable(f"the {kind.value} is from a newer mriseg", "upgrade mriseg")
    try:
        for step in range(version, current_version(kind)):
            content = MIGRATIONS[kind][step](content)
    except (LookupError, TypeError, ValueError, AttributeError):  # migrations may assume a sound file
        raise Unusable(f"the {kind.value} is damaged", "restore it from a copy, or make it again") from None
    return content


def read_stored(path: str | os.PathLike[str], kind: Stored) -> Content:
    """A JSON file of mriseg's, in the present format. Raises InputError."""
    content = read_json(path, kind.value)
    with naming(Path(path).name):
        return upgraded(kind, content)
