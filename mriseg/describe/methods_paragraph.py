"""A paragraph for a paper's methods, which says what was done for one result and nothing that was not."""

from collections.abc import Sequence

from mriseg.atlas.icbm152 import SPACE
from mriseg.describe.wording import listed
from mriseg.io.names import UNKNOWN_CONTRAST
from mriseg.io.results.summary import Corrections, Summary
from mriseg.model.evidence import Rates
from mriseg.model.model import Classes, Mode, Model
from mriseg.model.prototype_methods import METHODS

# By the words that a method's `wording` uses.
_CITATIONS = {
    "SFPC": "Meschino et al., 2015",
    "fuzzy c-means": "Bezdek, 1981",
    "evidential c-means": "Masson and Denoeux, 2008",
    "density peaks": "Rodriguez and Laio, 2014",
}


def methods_paragraph(summary: Summary, model: Model, rates: Rates) -> str:
    """`rates` are the result's own. They have no mixing if it is of format 1, which was made another way."""
    first, *others = model.contrasts
    settings = summary.settings
    named = "" if first.startswith(UNKNOWN_CONTRAST) else f"{listed(model.contrasts)} "
    images = f"{named}image{'s' if others else ''}"
    classes = listed([entry.long_name for entry in model.classes]) if model.mode is Mode.TISSUES else None
    unpainted = ", unless they looked like a painted class" if model.painted else ""
    exceptions = "Lesions counted as white matter, and vessels, membranes and cavities"
    if model.atlas != SPACE:  # only the shipped atlas says where an adult's white matter is
        exceptions = "Vessels, membranes and cavities counted"
    sentences = [
        f"The {images} {'were' if others else 'was'} segmented into "
        f"{classes or f'{len(model.classes)} intensity classes'} with mriseg {summary.versions['mriseg']}.",
        _alignment(model.contrasts, settings.atlas),
        _atlas(model, rates) if settings.atlas else "No atlas was used.",
        _mask(summary),
        _corrections(summary.corrections, model.contrasts),
        "Each class was defined by a fuzzy predicate with Gaussian membership functions, after T2-SFPC "
        "(Comas et al., 2017); the formulas are mriseg's reconstruction of that method, not its authors' code.",
        _reuse(model) if settings.method is None else _learning(settings.method, settings.classes, model, rates),
        "The functions were then adjusted to painted strokes, by constrained evidential clustering "
        "(k-CEVCLUS; Li et al., 2018)."
        if settings.scribbles
        else "",
        _labelling(model, rates),
        _lesions(summary),
        f"{exceptions} as fluid{unpainted}." if model.alternatives else "",
        _structures(summary),
        f"{summary.edited_ml:.3g} mL of the labels were then corrected by hand, and counted as pure tissue."
        if summary.edited
        else "",
        "The fractions were also summed in each region of a supplied parcellation." if summary.regions else "",
        f"The grey and white matter fractions were warped to {settings.space} at 2 mm, with and without "
        "modulation by the warp's Jacobian determinant."
        if settings.space
        else "",
    ]
    return " ".join(filter(None, sentences))


def _atlas(model: Model, rates: Rates) -> str:
    if model.atlas != SPACE:
        return f"The supplied atlas {model.atlas} was registered to the scan by an affine map and a warp."
    registered = "(Fonov et al., 2011) was registered to the scan by an affine map and a warp"
    if not rates.mixing:
        return f"The MNI ICBM152 2009c atlas {registered}."
    return (
        f"The MNI ICBM152 2009c template {registered}, carrying tissue priors and regions derived from it and from "
        "the atlases of SAMSEG (Puonti et al., 2016) and Harvard-Oxford (Frazier et al., 2005; Desikan et al., 2006)."
    )


def _labelling(model: Model, rates: Rates) -> str:
    prior = ", the atlas's prior" if model.has_priors else ""
    joined = f"Each predicate joined clauses on intensity{prior} and neighbouring voxels by a geometric mean"
    if not rates.mixing:
        return (
            f"{joined}, and each voxel took the class of the truest predicate. "
            "Volumes are sums of partial-volume fractions, from a separate Gaussian mixture of pure and mixed voxels."
        )
    return (
        f"{joined}, and mixtures of two classes had predicates built from the same functions. One evaluation of them "
        "gave each voxel's partial-volume fractions, which were summed for the volumes; the largest gave its label."
    )


def _lesions(summary: Summary) -> str:
    if summary.lesions is None:
        return ""
    if not summary.lesions.seen_in:
        return "White-matter lesions were taken from a supplied mask."
    return (
        f"White-matter lesions were found on {listed(summary.lesions.seen_in)}, as patches within white matter whose "
        "intensity, learnt from the scan, no healthy tissue there explained."
    )


def _structures(summary: Summary) -> str:
    if not summary.structures:
        return ""
    parcels = f", and the cerebral cortex's among {len(summary.parcels)} parcels by position" if summary.parcels else ""
    return (
        f"The tissues' fractions were divided among {len(summary.structures)} structures, by the atlas's regions and "
        f"each voxel's intensity{parcels}."
    )


def _alignment(contrasts: Sequence[str], atlas: bool) -> str:
    first, *others = contrasts
    if not others:
        return ""
    subject = f"{listed(others)} {'were' if others[1:] else 'was'}"
    if atlas:
        return f"{subject} aligned rigidly to {first}."
    return f"{subject} placed on the grid of {first} by the image headers, without registration."


def _mask(summary: Summary) -> str:
    if summary.settings.mask:
        return "A brain mask was supplied."
    if not summary.settings.atlas:
        return "Everything that stood out from the background was taken as brain."
    if summary.stripped:
        return "The scan was already skull-stripped."
    return "The brain was extracted from the whole head with the atlas's help."


def _corrections(done: Corrections | None, contrasts: Sequence[str]) -> str:
    if done is None:  # the summary does not record them
        return "The bias field was corrected with a polynomial, and a bilateral filter reduced noise if need be."

    def which(changed: Sequence[str]) -> str:
        return "" if len(changed) == len(contrasts) else f" in {listed(changed)}"

    bias, noise = "No bias field was corrected", "no denoising was applied"
    if done.bias_field:
        bias = f"The bias field{which(done.bias_field)} was corrected with a polynomial"
    if done.denoising:
        noise = f"noise{which(done.denoising)} was reduced with a bilateral filter"
    return f"{bias}, and {noise}."


def _reuse(model: Model) -> str:
    functions = f"The {'regional ' if model.regional_maps else ''}membership functions came from a saved model"
    if not model.is_pooled:
        return f"{functions} of one scan, and were scaled to this scan's gain."
    scans = len(model.memberships.centres)
    return (
        f"{functions} pooled from {scans} scan{'s' if scans > 1 else ''}"
        f"{', whose spread made them interval type-2' if scans > 1 else ''}, and were scaled to this scan's gain."
    )


def _learning(method_name: str, classes: Classes, model: Model, rates: Rates) -> str:
    method, parts = METHODS[method_name], len(model.codebooks)
    clustering = method.wording
    for words, citation in _CITATIONS.items():
        clustering = clustering.replace(words, f"{words} ({citation})")
    if parts > 1:
        source = f"{parts} self-organising maps" if method.on_maps else f"{parts} samples of voxels"
        scope = f"in {parts} parts of the brain, whose spread made them interval type-2"
    else:
        source = "one self-organising map" if method.on_maps else "one sample of voxels"
        scope = "in the whole brain at once, so were type-1"
    found = f"{clustering} on {source}"
    if model.regional_maps:
        return (
            f"The functions were learnt from the scan itself, starting from prototypes found by {found}. {_maps(model)}"
        )
    learnt = f"The functions were learnt from the scan itself, {scope}."
    if Mode.asked_for(classes) is Mode.DISCOVERY:
        chosen = ", and the Bayesian information criterion chose their number" if classes == "auto" else ""
        return f"{learnt} The classes were found by {found}{chosen}."
    fitted = "fitted by likelihood to the unmixed voxels of three provisional tissue levels"
    if not rates.mixing:
        return f"{learnt} They were {fitted}, which largely determine them; {found} gave only the starting values."
    return f"{learnt} Each tissue had one function throughout the brain, started by {found} and {fitted}."


def _maps(model: Model) -> str:
    count = max(len(maps.widths) for maps in model.regional_maps.values())
    trained = (
        f"in each of {len(model.regional_maps)} anatomical regions, trained on atlas position and intensity together"
    )
    if count == 1:
        return f"One self-organising map {trained}, then gave each tissue local type-1 functions."
    return (
        f"Self-organising maps {trained}, then gave each tissue local functions; the disagreement of {count} maps "
        "from disjoint subsets of the voxels made them interval type-2."
    )
