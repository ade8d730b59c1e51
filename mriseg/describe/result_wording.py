"""The wording of one result: its model, in the vocabulary and the intensity units that its summary records."""

from collections.abc import Sequence
from dataclasses import asdict
from string import digits

import numpy as np

from mriseg.describe.vocabulary import Vocabulary
from mriseg.describe.vocabulary_file import vocabulary_from
from mriseg.describe.wording import Wording
from mriseg.io.names import UNKNOWN_CONTRAST
from mriseg.io.refusal import Unusable
from mriseg.io.results.summary import InputImage, Summary, VocabularyRecord
from mriseg.model.model import Model


def vocabulary_record(name: str, vocabulary: Vocabulary) -> VocabularyRecord:
    terms = asdict(vocabulary) | {"levels": [list(scale) for scale in vocabulary.levels]}
    return VocabularyRecord(file=name, terms=terms)


def wording_of(model: Model, inputs: Sequence[InputImage], vocabulary: VocabularyRecord | None) -> Wording:
    units = np.array([image.unit for image in inputs], float)
    zeros = np.array([image.zero for image in inputs], float)
    unnamed = frozenset(name for name in model.contrasts if name.rstrip(digits) == UNKNOWN_CONTRAST)
    return Wording(model, vocabulary_from(dict(vocabulary.terms) if vocabulary else {}), units, zeros, unnamed)


def can_be_worded(model: Model, summary: Summary) -> bool:
    """Whether a loaded summary's vocabulary and units are sound."""
    try:
        wording = wording_of(model, summary.inputs, summary.settings.vocabulary)
    except Unusable:
        return False
    centres, widths = model.centres * wording.units + wording.zeros, model.widths * wording.units
    return bool((centres + widths > centres).all())
