"""Builds the summary of a change, with the visits in the order that they were given."""

from collections.abc import Sequence

import numpy as np

from mriseg import __version__
from mriseg.api.visit_flags import flags_of_comparison, flags_of_visits
from mriseg.api.visit_times import per_year, rounded_percent, slopes
from mriseg.api.visits import VisitArrays
from mriseg.io.results.change_summary import ChangedLesion, ChangeSummary, LesionChange, VisitSummary
from mriseg.io.results.summary import FileRecord, Summary, rounded
from mriseg.measures.change.findings import Findings
from mriseg.measures.change.lesions import GROWN, NEW, Spot


def summarise_change(
    found: Findings,
    mean: Summary,
    arrays: Sequence[VisitArrays],
    places: Sequence[int],
    years: Sequence[float] | None,
    seed: int,
) -> ChangeSummary:
    """`places` says where each of the `arrays` is in the half-way space's own order. `mean` is the mean image's."""
    space, sizes, magnification = found.space, found.comparison.sizes, arrays[0].magnification
    voxel_ml, visits = space.grid.voxel_ml / magnification**3, []
    for number, (own, place) in enumerate(zip(arrays, places, strict=True)):
        changes = {name: _percent(sizes[places[0]][name], size) for name, size in sizes[place].items()}
        scale = _percent(*(np.linalg.det(space.poses[index]) for index in (places[0], place)))
        elapsed, lesions = None if years is None else years[number], found.lesions.get(place)
        visit = VisitSummary(
            name=own.name,
            inputs=tuple(FileRecord(file=entry.file, sha256=entry.sha256) for entry in own.result.typed_summary.inputs),
            edited=own.result.typed_summary.edited,
            years=elapsed and round(elapsed, 5),
            scanner_scale_percent=scale if space.scaled_by_skull else None,
            volumes_ml={name: size and rounded(size * voxel_ml) for name, size in sizes[place].items()},
            change_percent=changes,
            change_percent_per_year=per_year(changes, elapsed),
            lesions=_lesion_record(lesions.contrast, lesions.spots, voxel_ml, magnification) if lesions else None,
        )
        visits.append(visit)
    share, scales = found.comparison.share_compared, [visit.scanner_scale_percent for visit in visits]
    flags = flags_of_visits(arrays, space.scaled_by_skull) + flags_of_comparison(found.as_given, share, scales)
    return ChangeSummary(
        visits=tuple(visits),
        rate_percent_per_year=slopes([visit.change_percent for visit in visits], years),
        flags=tuple(flag.sentence for flag in flags),
        flag_codes=tuple(flag.code.value for flag in flags),
        contrasts=tuple(arrays[0].contrasts),
        scaled_by_skull=space.scaled_by_skull,
        share_compared=round(share, 4),
        structures={name: entry.label for name, entry in mean.structures.items()},
        lobes=tuple(mean.lobes),
        seed=int(seed),
        versions={"mriseg": __version__},
    )


def _percent(before: float | None, after: float | None) -> float | None:
    return rounded_percent(100 * (after / before - 1)) if before and after else None


def _lesion_record(contrast: str, spots: Sequence[Spot], voxel_ml: float, magnification: float) -> LesionChange:
    def entry(spot: Spot) -> ChangedLesion:
        x, y, z = (round(float(mm) / magnification, 1) for mm in spot.centre_mm)
        volume_ml = rounded(spot.voxels * voxel_ml)
        return ChangedLesion(kind="new" if spot.kind == NEW else "grown", volume_ml=volume_ml, centre_mm=(x, y, z))

    new, grown = ([spot.voxels for spot in spots if spot.kind == kind] for kind in (NEW, GROWN))
    return LesionChange(
        seen_in=contrast,
        new_count=len(new),
        new_ml=rounded(sum(new) * voxel_ml),
        grown_count=len(grown),
        grown_ml=rounded(sum(grown) * voxel_ml),
        lesions=tuple(map(entry, spots)),
    )
