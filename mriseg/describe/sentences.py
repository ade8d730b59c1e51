"""Each class's predicate as one sentence, with the ranges of the functions that labelled this scan."""

from mriseg.atlas.icbm152 import SPACE
from mriseg.describe.regional_details import within
from mriseg.describe.survey import Survey
from mriseg.describe.wording import Wording, listed
from mriseg.model.model import Alternative

_ALTERNATIVES = {
    Alternative.VESSEL: "Vessels, membranes and cavities count as {}",
    Alternative.LESION: "Lesions in it count as {}",
}


def sentence(wording: Wording, survey: Survey, index: int) -> str:
    entry = wording.model.classes[index]
    looks = listed([_intensity_clause(wording, survey, index, contrast) for contrast in wording.contrasts])
    prior = f" the atlas expects {wording.expected(index) if entry.label else 'it'} there," if entry.prior_power else ""
    predicate = f"A voxel is {wording.title(index)} if it is {looks},{prior} and its neighbours are alike."
    if entry.alternative is None or (entry.alternative is Alternative.LESION and wording.model.atlas != SPACE):
        return predicate
    unpainted = ", unless they look like a painted class" if wording.model.painted else ""
    return f"{predicate} {_ALTERNATIVES[entry.alternative].format(wording.tissue(index))}{unpainted}."


def _intensity_clause(wording: Wording, survey: Survey, index: int, contrast: int) -> str:
    """To keep the sentence short, only the first contrast names regions. The others are of the main one."""
    main = survey.main(index)
    typical = wording.typical(main.look, contrast)
    if contrast == 0 and (other := survey.counterpart(index)):
        typical += f"{within(survey, main)}, {wording.typical(other.look, contrast)}{within(survey, other)}"
    return f"{wording.level(index, contrast)} (typically {typical}{_namesakes(wording, index, contrast)})"


def _namesakes(wording: Wording, index: int, contrast: int) -> str:
    """How the class stands to those that got the same word, which would otherwise read as a mistake."""
    words = wording.words[contrast]
    others = [other for other, word in enumerate(words) if word == words[index] and other != index]
    return f", {wording.compared(index, others, contrast)}" if others else ""
