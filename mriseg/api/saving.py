"""Writing a whole result, with volumes that are those of its labels."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

from mriseg.api.files import result_files
from mriseg.api.regions import REGIONS, region_files
from mriseg.api.remeasuring import mask_complaint, up_to_date
from mriseg.api.subject import log
from mriseg.api.template_space import map_files
from mriseg.io import publish
from mriseg.io.results.destination import recorded_files
from mriseg.io.results.maps import LABELS, file_name, fraction_key
from mriseg.parallel import using_threads

if TYPE_CHECKING:
    from mriseg.api.result import Result


def save_result(
    result: "Result", folder: str | os.PathLike[str], *, overwrite: bool, keep_unreplaced: bool, threads: int | None
) -> None:
    with using_threads(threads):
        result = up_to_date(result)
        if complaint := mask_complaint(result, result.maps[LABELS].stored()):
            log.warning(complaint)
        if (regions := result.stored_regions()) is None:
            result = replace(result, summary={**result.summary, "regions": None})
        stem, evidence = result.stem, (*result.evidence(), result.warp)
        files = result_files(stem, result.summary, result.model, result.grid, result.maps, evidence)
        files |= region_files(result, regions)
        files |= result.mni.files(stem) if result.mni else {}
    # The old hashes of images that are drawn afresh must not carry over.
    redrawn = [*map_files(stem), file_name(stem, REGIONS)]
    if result.has_new_fractions:
        redrawn += [file_name(stem, fraction_key(name)) for name in result.model.names]
    hashes = {name: digest for name, digest in recorded_files(result.summary)[0].items() if name not in redrawn}
    summary = {**result.summary, "files": hashes}
    notices = publish(
        folder, stem, files, summary, overwrite=overwrite, inputs=result.inputs, keep_unreplaced=keep_unreplaced
    )
    for notice in notices:
        log.warning(notice)
