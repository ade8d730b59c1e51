"""Change between visits, in words."""

from dataclasses import replace

from mriseg.atlas.atlas import CSF, Atlas
from mriseg.describe.places import called
from mriseg.flags import format_ml
from mriseg.io.results.change_summary import ChangeSummary, LesionChange, VisitSummary

# Two scans of an unchanged brain differ by less than these (docs/figures.md).
_RESCAN_PERCENT, _RESCAN_PERCENT_OF_A_STRUCTURE = 0.2, 3.0
_LARGE_STRUCTURE = 0.007  # of the brain, as the thalamus is; a smaller one is noisier, by the root of its size
_MOST_NAMED = 3


def described(summary: ChangeSummary, atlas: Atlas | None) -> ChangeSummary:
    """A copy with every description filled in."""
    first, *later = summary.visits
    regions = [region for region in atlas.regions if region.tissue != CSF] if atlas else []
    terms = {structure.name: called(region, structure) for region in regions for structure in region.structures}
    visits = [replace(first, description="Every change is measured from this visit.")]
    visits += [replace(visit, description=_of_visit(first, visit, terms)) for visit in later]
    return replace(summary, visits=tuple(visits), description=_of_all(summary))


def _of_all(summary: ChangeSummary) -> str:
    sentences = []
    if len(summary.visits) > 2 and (rate := (summary.rate_percent_per_year or {}).get("brain")) is not None:
        sentences.append(f"Over all {len(summary.visits)} visits, the brain changed by {rate:+z.2f}% a year.")
    if summary.scaled_by_skull:
        sentences.append("The scale was taken from the skull, so a drift of the scanner is not counted as change.")
    else:
        sentences.append("The scale could not be taken from a skull, so any drift of the scanner counts as change.")
    if summary.visits[-1].lesions is None:
        sentences.append("Lesions were not compared, since not every visit has a mask of them in a shared contrast.")
    return " ".join(sentences)


def _of_visit(first: VisitSummary, visit: VisitSummary, terms: dict[str, str]) -> str:
    change, before = visit.change_percent, first.volumes_ml
    brain, brain_ml = change["brain"] or 0, before["brain"] or 0
    start = f"From {first.name} to {visit.name}{_interval(visit.years)}"
    if abs(brain) < _RESCAN_PERCENT:
        sentences = [f"{start}, the brain's volume changed by {brain:+z.2f}%, which is no more than a rescan shows."]
    else:
        rate = (visit.change_percent_per_year or {}).get("brain")
        yearly = "" if rate is None else f", or {abs(rate):.2f}% a year"
        amount = f"{abs(brain):.2f}% of its volume ({format_ml(abs(brain) * brain_ml / 100)})"
        sentences = [f"{start}, the brain {'lost' if brain < 0 else 'gained'} {amount}{yearly}."]
    parts = {"GM": "grey matter changed", "WM": "white matter", "ventricles": "the ventricles"}
    if known := [f"{term} by {change[name]:+z.1f}%" for name, term in parts.items() if change.get(name) is not None]:
        sentences.append(f"{_listed(known).capitalize()}.")
    losses = sorted(
        (percent, terms[name])
        for name, percent in change.items()
        if name in terms and percent is not None and -percent > _noise_percent((before[name] or 0) / brain_ml)
    )
    if named := [f"{term} ({-percent:.1f}%)" for percent, term in losses[:_MOST_NAMED]]:
        sentences.append(f"The loss was greatest in {_listed(named)}.")
    return " ".join(sentences + ([_of_lesions(visit.lesions)] if visit.lesions else []))


def _noise_percent(share_of_brain: float) -> float:
    return _RESCAN_PERCENT_OF_A_STRUCTURE * max(_LARGE_STRUCTURE / share_of_brain, 1) ** 0.5


def _interval(years: float | None) -> str:
    if not years:
        return ""
    length = f"{abs(years):.1f} years" if abs(years) >= 0.5 else f"{abs(years) * 365.25:.0f} days"
    return f", {length} {'later' if years > 0 else 'earlier'}"


def _of_lesions(lesions: LesionChange) -> str:
    def counted(count: int) -> str:
        return f"{count} lesion{'s' * (count > 1)}"

    parts = []
    if lesions.new_count:
        parts.append(f"{counted(lesions.new_count)} appeared ({format_ml(lesions.new_ml)})")
    if lesions.grown_count:
        parts.append(f"{counted(lesions.grown_count)} grew (by {format_ml(lesions.grown_ml)})")
    return f"On {lesions.seen_in}, {_listed(parts) if parts else 'no lesion appeared or grew'}."


def _listed(parts: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
