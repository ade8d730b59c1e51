"""A sentence for each structure: how it looks in this scan, and how that compares with the tissues that it touches."""

import numpy as np

from mriseg.atlas.atlas import TISSUES, Structure
from mriseg.describe.looks import Look, commonest_region
from mriseg.describe.places import called
from mriseg.describe.survey import Part, Survey
from mriseg.describe.wording import Wording, listed
from mriseg.model.evidence import Evidence

TOUCHING = 25  # out of 255; a voxel with more of its neighbours in a class lies on the border with it
LEAST_BORDER = 0.15  # of a structure's border with other classes, for one of them to be named
MOST_BORDERS = 2
ALIKE = 1.0  # deviations


def structure_sentences(wording: Wording, survey: Survey) -> dict[str, str]:
    """By the name of every structure of the atlas; none without one."""
    found = {
        structure.name: f"Too little of {called(region, structure)} was found to say how it looks."
        for region in survey.evidence.regions
        for structure in region.structures
    }
    # A structure may hold several classes. The one with most of it comes last, and so speaks for it.
    for part in sorted((part for parts in survey.parts for part in parts), key=lambda part: len(part.voxels)):
        for structure in part.region.structures if part.region else ():
            if len(evidence := _on_side(part.evidence, structure)):
                found[structure.name] = _sampled(wording, survey, part, structure, evidence)
    return found


def _on_side(evidence: Evidence, structure: Structure) -> Evidence:
    if structure.side is None or evidence.left is None:
        return evidence
    return evidence[np.flatnonzero(evidence.left == (structure.side == "left"))]


def _sampled(wording: Wording, survey: Survey, part: Part, structure: Structure, evidence: Evidence) -> str:
    assert part.region
    look, clauses = Look.of(evidence, part.index), []
    centres = np.array([survey.main(index).look.centres for index in range(len(survey.parts))])
    for contrast in wording.contrasts:
        # A pallidum may look white, though it counts as grey.
        likest = int(np.abs(centres[:, contrast] - look.centres[contrast]).argmin())
        clauses.append(f"{wording.level(likest, contrast)} (typically {wording.typical(look, contrast)})")
    borders = ", and ".join(_borders(wording, evidence, part.index))
    return f"In {called(part.region, structure)}, a voxel is {listed(clauses)}{': ' if borders else ''}{borders}."


def _borders(wording: Wording, evidence: Evidence, index: int) -> list[str]:
    """How it stands to each class that it touches, by the functions at their border."""
    if evidence.neighbours is None:
        return []
    contact = evidence.neighbours.sum(axis=1, dtype=int)
    contact[index] = 0
    found = []
    for other in np.argsort(-contact, kind="stable")[:MOST_BORDERS].tolist():
        border = evidence[np.flatnonzero(evidence.neighbours[other] > TOUCHING)]
        if not len(border) or contact[other] <= LEAST_BORDER * contact.sum():
            continue
        steps = Look.of(border, index).steps_from(Look.of(border, other))
        best = int(np.argmax(wording.model.contrast_weights * steps**2))
        region = commonest_region(border, other)
        name = called(region) if region and wording.model.names[other] in TISSUES else wording.tissue(other)
        if abs(steps[best]) < ALIKE:
            found.append(f"{wording.vocabulary.alike} {name} beside it")
        else:
            on = f" {wording.on(best)}" if len(steps) > 1 else ""
            found.append(f"{abs(steps[best]):.1f} deviations {wording.relation(steps[best])} {name} beside it{on}")
    return found
