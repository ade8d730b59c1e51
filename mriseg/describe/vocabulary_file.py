"""Reads a user's own terms from a TOML file."""

import os
import re
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any

from mriseg.atlas.atlas import TISSUES
from mriseg.describe.vocabulary import Vocabulary
from mriseg.io.refusal import Unusable, naming, require_content

VocabularySource = str | os.PathLike[str]

SHIPPED = {"radiological": Path(__file__).parent / "radiological.toml"}
LONGEST_TERM = 60
_LARGEST_BYTES = 16 << 10
_CLASS_NAME = re.compile(rf"({'|'.join(TISSUES)})\d*|class\d+")
_KEYS = tuple(field.name for field in fields(Vocabulary))


def vocabulary_path(source: VocabularySource) -> Path:
    """The file that a shipped vocabulary's name stands for, or else the path itself."""
    return SHIPPED[source] if isinstance(source, str) and source in SHIPPED else Path(source)


def read_vocabulary(source: VocabularySource) -> Vocabulary:
    path = vocabulary_path(source)
    with naming(path.name or str(path)):
        if not os.path.lexists(path):
            raise Unusable("the vocabulary does not exist", f"give a TOML file, or {' or '.join(SHIPPED)}")
        require_content(path, "the vocabulary")
        if path.stat().st_size > _LARGEST_BYTES:
            raise Unusable("is too large to be a vocabulary", "give a small TOML file of terms")
        try:
            table = tomllib.loads(path.read_bytes().decode("utf-8-sig"))
        except (ValueError, RecursionError) as error:
            raise Unusable(f"the vocabulary is not valid TOML ({error})", "repair it, and save it as UTF-8") from None
        if not table:
            raise Unusable("the vocabulary has no terms", f"give any of {', '.join(_KEYS)}")
        return vocabulary_from(table)


def vocabulary_from(table: dict[str, Any]) -> Vocabulary:
    """The vocabulary in a file's table, or in a summary's copy of one. Raises Unusable."""
    terms: dict[str, Any] = {}
    for key, value in table.items():
        if key not in _KEYS:
            raise Unusable(f"the vocabulary has the unknown key {key[:LONGEST_TERM]!r}", f"use {', '.join(_KEYS)}")
        check = {"levels": _scales, "reference": _reference, "tissues": _renamings, "contrasts": _renamings}
        terms[key] = check.get(key, _term)(key, value)
    vocabulary = Vocabulary(**terms)
    if vocabulary.reference and not vocabulary.centred_scales:
        raise Unusable("the reference takes a middle word, but `levels` has none", "give an odd number of terms")
    return vocabulary


def _term(key: str, value: Any) -> str:
    if not (isinstance(value, str) and value.isprintable() and 0 < len(value.strip()) <= LONGEST_TERM):
        raise Unusable(
            f"`{key}` holds something that is not a term", f"give 1 to {LONGEST_TERM} characters on one line"
        )
    return value.strip()


def _scales(key: str, value: Any) -> list[list[str]]:
    several = isinstance(value, list) and value and isinstance(value[0], list)
    scales = value if several else [value]
    if not all(isinstance(scale, list) and len(scale) > 1 for scale in scales):
        raise Unusable(f"`{key}` is not a scale", 'list two or more terms from low to high, as in ["low", "high"]')
    return [[_term(key, word) for word in scale] for scale in scales]


def _reference(key: str, value: Any) -> str | None:
    if value not in (*TISSUES, None):
        raise Unusable(f"`{key}` is not a tissue", f"give one of {', '.join(TISSUES)}")
    return value


def _renamings(key: str, value: Any) -> dict[str, str]:
    if not isinstance(value, dict):
        raise Unusable(f"`{key}` is not a table", f'write [{key}], and under it lines of NAME = "term"')
    if key == "tissues" and (strange := [name for name in value if not _CLASS_NAME.fullmatch(name)]):
        raise Unusable(f"{strange[0][:LONGEST_TERM]!r} is not a class", "use CSF, GM, WM, or a name such as GM2")
    return {name: _term(key, term) for name, term in value.items()}
