"""The terms that descriptions and explanations are put in. No label depends on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mriseg.cluster.fuzzy.wording import group_levels, name_levels
from mriseg.model.model import Model

BRIGHTNESS = (
    ("dark", "bright"),
    ("dark", "medium", "bright"),
    ("dark", "fairly dark", "fairly bright", "bright"),
    ("very dark", "dark", "medium", "bright", "very bright"),
    ("very dark", "dark", "fairly dark", "fairly bright", "bright", "very bright"),
    ("very dark", "dark", "fairly dark", "medium", "fairly bright", "bright", "very bright"),
)


@dataclass(frozen=True)
class Vocabulary:
    """The fields are the keys of a vocabulary file.

    Attributes
    ----------
    levels : scales of words, each from low to high
    reference : the tissue that takes the middle word, so that the others' words are relative to it
    lower, higher, alike : what stands between two tissues that are compared
    tissues, contrasts : terms to use in place of their names
    """

    levels: Sequence[Sequence[str]] = BRIGHTNESS
    reference: str | None = None
    lower: str = "darker than"
    higher: str = "brighter than"
    alike: str = "much like"
    tissues: Mapping[str, str] = field(default_factory=dict)
    contrasts: Mapping[str, str] = field(default_factory=dict)

    @property
    def centred_scales(self) -> list[Sequence[str]]:
        """The scales that have a middle word, shortest first."""
        return sorted((scale for scale in self.levels if len(scale) % 2), key=len)

    def level_words(self, model: Model, contrast: int) -> list[str]:
        """Each class's word on one contrast."""
        anchors = [index for index, entry in enumerate(model.classes) if entry.tissue == self.reference]
        if self.reference is None or not anchors:
            return name_levels(model.memberships, contrast, self.levels)
        levels = group_levels(model.memberships, contrast)
        steps = levels - levels[anchors[len(anchors) // 2]]
        scales = self.centred_scales
        scale = next((scale for scale in scales if len(scale) // 2 >= abs(steps).max()), scales[-1])
        middle = len(scale) // 2
        return [scale[middle + step] for step in steps.clip(-middle, middle)]
