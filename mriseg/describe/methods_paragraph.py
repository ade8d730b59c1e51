"""A paragraph for a paper's methods, which says what was done for one result and nothing that was not."""

from collections.abc import Sequence

from mriseg.describe.wording import listed
from mriseg.io.names import UNKNOWN_CONTRAST
from mriseg.io.results.summary import Corrections, Summary
from mriseg.model.model import Classes, Mode, Model
from mriseg.model.prototype_methods import METHODS

# By the words that a method's `wording` uses.
_CITATIONS = {
    "SFPC": "Meschino et al., 2015",
    "fuzzy c-means": "Bezdek, 1981",
    "evidential c-means": "Masson and Denoeux, 2008",
    "density peaks": "Rodriguez and Laio, 2014",
}


def methods_paragraph(summary: Summary, model: Model) -> str:
    first, *others = model.contrasts
    settings = summary.settings
    named = "" if first.startswith(UNKNOWN_CONTRAST) else f"{listed(model.contrasts)} "
    images = f"{named}image{'s' if others else ''}"
    classes = listed([entry.long_name for entry in model.classes]) if model.mode is Mode.TISSUES else None
    unpainted = ", unless they looked like a painted class" if model.painted else ""
    sentences = [
        f"The {images} {'were' if others else 'was'} segmented into "
        f"{classes or f'{len(model.classes)} intensity classes'} with mriseg {summary.versions['mriseg']}.",
        _alignment(model.contrasts, settings.atlas),
        "The MNI ICBM152 2009c atlas (Fonov et al., 2011) was registered to the scan by an affine map and a warp."
        if settings.atlas
        else "No atlas was used.",
        _mask(summary),
        _corrections(summary.corrections, model.contrasts),
        "Each class was defined by a fuzzy predicate with Gaussian membership functions, after T2-SFPC "
        "(Comas et al., 2017); the formulas are mriseg's reconstruction of that method, not its authors' code.",
        _reuse(model) if settings.method is None else _learning(settings.method, settings.classes, model),
        "The functions were then adjusted to painted strokes, by constrained evidential clustering "
        "(k-CEVCLUS; Li et al., 2018)."
        if settings.scribbles
        else "",
        f"Each predicate joined clauses on intensity{', place in the atlas' if model.has_priors else ''} and "
        "neighbouring voxels by a geometric mean, and each voxel took the class of the truest predicate.",
        f"Lesion-like voxels counted as white matter, and vessels and membranes as fluid{unpainted}."
        if model.alternatives
        else "",
        "Volumes are sums of partial-volume fractions, from a separate Gaussian mixture of pure and mixed voxels.",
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
    if not model.is_pooled:
        return "The membership functions came from a saved model of one scan, and were scaled to this scan's gain."
    scans = len(model.memberships.centres)
    return (
        f"The membership functions came from a saved model pooled from {scans} scan{'s' if scans > 1 else ''}"
        f"{', whose spread made them interval type-2' if scans > 1 else ''}, and were scaled to this scan's gain."
    )


def _learning(method_name: str, classes: Classes, model: Model) -> str:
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
    learnt = f"The functions were learnt from the scan itself, {scope}."
    if Mode.asked_for(classes) is Mode.TISSUES:
        # Leaving the maps out changes 0.2% of the labels, so they get no credit for them.
        return (
            f"{learnt} They were fitted by likelihood to the unmixed voxels of three provisional tissue levels, "
            f"which largely determine them; {clustering} on {source} gave only the starting values."
        )
    chosen = ", and the Bayesian information criterion chose their number" if classes == "auto" else ""
    return f"{learnt} The classes were found by {clustering} on {source}{chosen}."
