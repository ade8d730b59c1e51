"""Change between one person's visits: register them half-way, segment their mean, and follow its borders in each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mriseg.api.change_result import Change, change_maps
from mriseg.api.change_summarising import summarise_change
from mriseg.api.result import Result
from mriseg.api.segmentation import segment
from mriseg.api.shared_regions import shared_regions, stored_grid
from mriseg.api.subject import seeded
from mriseg.api.visit_flags import require_one_person
from mriseg.api.visit_times import Ages, Dates, years_of
from mriseg.api.visits import VisitSource, arrays_of, saved_result, shared_atlas
from mriseg.describe.change_wording import described
from mriseg.errors import InputError
from mriseg.io.atlas_reader import AtlasSource, read_atlas
from mriseg.log import log
from mriseg.measures.change.findings import find_change
from mriseg.parallel import in_parallel, using_threads
from mriseg.preprocess.visits.alignment import align_brains, likenesses
from mriseg.preprocess.visits.half_way import HalfWay

MOST_VISITS = 30  # each takes about 0.2 GB


def change(
    *visits: VisitSource | Sequence[VisitSource],
    dates: Dates = None,
    ages: Ages = None,
    contrasts: str | Sequence[str] | None = None,
    atlas: AtlasSource = True,
    threads: int | None = None,
    seed: int = 0,
) -> Change:
    """Measure how one person's brain has changed from the first visit to each of the others. Writes nothing.

    Parameters
    ----------
    visits
        Two or more, which may come as one list. Each is a scan, a list of one visit's contrasts, a `Result`, or a
        result's folder. A result brings its mask and its hand edits.
    dates, ages
        One for each visit, as a date or as an age in years, to have rates per year too.
    contrasts, atlas, threads, seed
        As for `segment`. Results must have been made with this `atlas`.

    Raises
    ------
    MrisegError
        With one line that names the file, the cause and the remedy; also for visits of different people.
    """
    sources: list[Any] = list(visits[0] if len(visits) == 1 and isinstance(visits[0], list | tuple) else visits)
    if not 2 <= len(sources) <= MOST_VISITS:
        raise InputError(f"change is measured between 2 to {MOST_VISITS} visits, not {len(sources)}; give that many.")
    years = years_of(dates, ages, len(sources))
    seeded(seed)
    with using_threads(threads):
        chosen, results = read_atlas(atlas), list(map(saved_result, sources))
        for number, source in enumerate(sources):
            if results[number] is None:
                log.info(f"Visit {number + 1} of {len(sources)}")
                results[number] = segment(source, contrasts=contrasts, atlas=atlas, threads=threads, seed=seed)
        whole = [result for result in results if result]
        chosen = shared_atlas(whole, chosen)
        arrays = arrays_of(whole, chosen)
        # The method favours no visit, and an order of their own makes even its rounding the same however they come.
        order = sorted(range(len(whole)), key=lambda index: _fingerprint(whole[index]))
        places = np.argsort(order).tolist()
        log.info("Registering the visits to a space half-way between them")
        ordered = in_parallel(lambda index: arrays[index].visit(chosen), order)
        matrices = align_brains(ordered)
        require_one_person(likenesses(ordered, matrices)[np.ix_(places, places)], [own.name for own in arrays])
        space = HalfWay.of(ordered, matrices)
        log.info("Segmenting their mean")
        shared = shared_regions(space, [arrays[index] for index in order], atlas if chosen else False, threads, seed)
        log.info("Following its borders in each visit")
        found = find_change(space, shared.regions, shared.edited, arrays[0].contrasts, places[0])
        summary = described(summarise_change(found, shared.summary, arrays, places, years, seed), chosen)
        grid, maps = stored_grid(space, arrays[0].magnification), change_maps(found, shared, summary, places)
    return Change(summary, grid, maps, tuple(path for result in whole for path in result.inputs))


def _fingerprint(result: Result) -> tuple[object, ...]:
    summary = result.typed_summary
    return [entry.sha256 for entry in summary.inputs], list(result.volumes_ml.values())
