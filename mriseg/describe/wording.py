"""The phrases that sentences are built from: a model in the terms of a vocabulary, and in a scan's units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mriseg.cluster.fuzzy.wording import format_range, group_levels
from mriseg.describe.looks import Look
from mriseg.describe.vocabulary import Vocabulary
from mriseg.model.model import LONG_NAMES, Model

HEDGED_WEIGHT = 0.5  # fuzzy logic reads a truth's square root as "more or less"
MOST_LISTED = 2


@dataclass(frozen=True, eq=False)
class Wording:
    """A model in the terms of a vocabulary, and in the units of one scan. Classes and contrasts are given by index.

    Attributes
    ----------
    units, zeros : (d,) what takes the model's intensities to the scan's
    unnamed : the contrasts that are of no known kind
    """

    model: Model
    vocabulary: Vocabulary
    units: np.ndarray
    zeros: np.ndarray
    unnamed: frozenset[str]

    @property
    def contrasts(self) -> range:
        return range(len(self.model.contrasts))

    @cached_property
    def levels(self) -> np.ndarray:
        """(d, K) each class's rank on each contrast. Classes that it cannot tell apart share one."""
        return np.array([group_levels(self.model.memberships, contrast) for contrast in self.contrasts])

    @cached_property
    def words(self) -> list[list[str]]:
        """(d, K) the word for each of the `levels`."""
        return [self.vocabulary.level_words(self.model, contrast) for contrast in self.contrasts]

    def ranges(self, look: Look) -> np.ndarray:
        """(d, 2) the typical values in the scan's units, which stop at no signal."""
        ends = look.typical
        np.maximum(ends[:, 0], 0, out=ends[:, 0], where=ends[:, 1] > 0)
        return ends * self.units[:, None] + self.zeros[:, None]

    def typical(self, look: Look, contrast: int) -> str:
        """Such as "80 to 210"."""
        return format_range(*self.ranges(look)[contrast])

    def tissue(self, index: int) -> str:
        return self._term(self.model.names[index])

    def title(self, index: int) -> str:
        """The class's term, with the tissue that it mostly covers if it was discovered."""
        entry = self.model.classes[index]
        mostly = "" if entry.tissue in (None, entry.name) else f" (mostly {self._term(entry.tissue)})"
        return self.tissue(index) + mostly

    def expected(self, index: int) -> str:
        """The tissue whose prior the class has. A painted class has that of the tissue round it."""
        entry = self.model.classes[index]
        return self._term(entry.tissue or entry.name)

    def contrast(self, index: int) -> str:
        name = self.model.contrasts[index]
        plain = f"image {index + 1}" if len(self.contrasts) > 1 else "the image"
        return self.vocabulary.contrasts.get(name, plain if name in self.unnamed else name)

    def on(self, *contrasts: int) -> str:
        """Such as "on T1w and T2w", or "in the image"."""
        unnamed = self.model.contrasts[contrasts[0]] in self.unnamed
        return f"{'in' if unnamed else 'on'} {listed([self.contrast(index) for index in contrasts])}"

    def compared(self, index: int, others: Sequence[int], contrast: int) -> str:
        """Such as "brighter than cerebrospinal fluid and darker than white matter"."""
        terms, levels, centres = self.vocabulary, self.levels[contrast], self.model.centres[:, contrast]
        nearest_first = sorted(others, key=lambda other: abs(centres[other] - centres[index]))
        phrases = []
        for sign, relation in ((1, terms.higher), (0, terms.alike), (-1, terms.lower)):
            names = [self.tissue(other) for other in nearest_first if np.sign(levels[index] - levels[other]) == sign]
            if len(names) > MOST_LISTED:
                names[1:] = [f"{len(names) - 1} other classes"]
            if names:
                phrases.append(f"{relation} {listed(names)}")
        return ", and ".join(phrases) if any(" and " in phrase for phrase in phrases) else listed(phrases)

    def level(self, index: int, contrast: int) -> str:
        """Such as "dark on T1w"."""
        hedge = "more or less " if self.model.contrast_weights[contrast] <= HEDGED_WEIGHT else ""
        return f"{hedge}{self.words[contrast][index]} {self.on(contrast)}"

    def relation(self, step: float) -> str:
        """Such as "brighter than", for a step up."""
        return self.vocabulary.higher if step > 0 else self.vocabulary.lower

    def _term(self, name: str) -> str:
        return self.vocabulary.tissues.get(name, LONG_NAMES.get(name, name))


def listed(phrases: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))


def figure(value: float, digits: int = 2) -> str:
    """To so many significant digits, never with an exponent."""
    return np.format_float_positional(value, digits, fractional=False, trim="-")
