"""The cortical parcels of the Harvard-Oxford atlas, and the lobe of each."""

from mriseg.atlas.atlas import SIDES, Parcel

# By lobe. The atlas's superior lateral occipital cortex is cut in two, as its front half is parietal.
TERMS = {
    "frontal": (
        "frontal pole",
        "superior frontal gyrus",
        "middle frontal gyrus",
        "inferior frontal gyrus, pars triangularis",
        "inferior frontal gyrus, pars opercularis",
        "precentral gyrus",
        "frontal medial cortex",
        "juxtapositional lobule cortex",
        "subcallosal cortex",
        "paracingulate gyrus",
        "frontal orbital cortex",
        "frontal operculum cortex",
        "central opercular cortex",
    ),
    "parietal": (
        "postcentral gyrus",
        "superior parietal lobule",
        "supramarginal gyrus, anterior division",
        "supramarginal gyrus, posterior division",
        "angular gyrus",
        "precuneous cortex",
        "parietal operculum cortex",
        "lateral occipital cortex, parietal part",
    ),
    "temporal": (
        "temporal pole",
        "superior temporal gyrus, anterior division",
        "superior temporal gyrus, posterior division",
        "middle temporal gyrus, anterior division",
        "middle temporal gyrus, posterior division",
        "middle temporal gyrus, temporooccipital part",
        "inferior temporal gyrus, anterior division",
        "inferior temporal gyrus, posterior division",
        "inferior temporal gyrus, temporooccipital part",
        "parahippocampal gyrus, anterior division",
        "parahippocampal gyrus, posterior division",
        "temporal fusiform cortex, anterior division",
        "temporal fusiform cortex, posterior division",
        "temporal occipital fusiform cortex",
        "planum polare",
        "Heschl's gyrus",
        "planum temporale",
    ),
    "occipital": (
        "lateral occipital cortex, superior division",
        "lateral occipital cortex, inferior division",
        "intracalcarine cortex",
        "supracalcarine cortex",
        "cuneal cortex",
        "lingual gyrus",
        "occipital fusiform gyrus",
        "occipital pole",
    ),
    "insula": ("insular cortex",),
    "cingulate": ("cingulate gyrus, anterior division", "cingulate gyrus, posterior division"),
}


def _name(side: str, term: str) -> str:
    """As structures are named: Left-Precentral-Gyrus."""
    return "-".join(word.capitalize() for word in f"{side} {term}".replace(",", "").replace("'", "").split())


# A left parcel, then its right one.
PARCELS = tuple(
    Parcel(_name(side, term), f"{side} {term}", lobe, side)
    for lobe, terms in TERMS.items()
    for term in terms
    for side in SIDES
)
