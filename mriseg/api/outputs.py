"""The files of a result, and saving them.

To add an output, give it a line in `_writers`; saving, overwriting and reruns follow from that. Name it in NOT_BIDS if
BIDS has no name for it, and in FOLLOWING_THE_LABELS if a hand edit changes it. An image that a loaded result must read
back is an entry of `result.maps` (io/results/maps.py), and each of those is written without a line here.
"""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from mriseg.api.remeasuring import (
    cortex_complaint,
    has_painted_lesions,
    has_painted_structures,
    mask_complaint,
    up_to_date,
)
from mriseg.io import Layer, dseg_tsv_bytes, itksnap_labels_bytes, itksnap_workspace_bytes, publish
from mriseg.io.description_file import description_bytes
from mriseg.io.labels import labels_of
from mriseg.io.lesion_table import lesion_table_bytes
from mriseg.io.results.evidence_file import evidence_bytes
from mriseg.io.results.maps import (
    ATYPICAL,
    CORTEX,
    LABELS,
    LESIONS,
    MASK,
    STRUCTURES,
    UNCERTAINTY,
    corrected_key,
    file_name,
    fraction_key,
)
from mriseg.io.results.model_file import model_bytes
from mriseg.io.results.regions import REGIONS, REGIONS_TABLE_ENDING, regions_image_bytes, regions_table_text
from mriseg.io.results.result_data import ResultData
from mriseg.io.results.template_space import map_files
from mriseg.io.structure_labels import lookup_table_bytes, parcel_labels, structure_labels
from mriseg.log import log
from mriseg.parallel import in_parallel, using_threads
from mriseg.report.presentation import content_of

MODEL_ENDING = "_model.json"
EVIDENCE_ENDING = "_evidence.npz.gz"
REPORT_ENDING = "_report.html"
LESIONS_ENDING = "_lesions.tsv"
THUMBNAIL_ENDING = "_thumbnail.jpg"
WORKSPACE_ENDING = ".itksnap"

# The endings of the files that `measure` writes again.
FOLLOWING_THE_LABELS = ("_probseg.nii.gz", "_description.md", LESIONS_ENDING, REPORT_ENDING, THUMBNAIL_ENDING)
FOLLOWING_THE_REGIONS = (REPORT_ENDING,)  # its methods paragraph mentions them
# Patterns for a cohort's .bidsignore.
NOT_BIDS = (
    *("*.html", "*.itksnap", "*_labels.txt", "*_description.md", "*_summary.json", "*_model.json"),
    *("*_evidence.npz.gz", "*_uncertainty.nii.gz", "*_atypical.nii.gz", "*_thumbnail.jpg", "/figures", "*_kept-*"),
    *("*_xfm.nii.gz", "*_regions.tsv", "*_regions.nii.gz", "*_mass.nii.gz", "*_lesions.tsv"),
)


def _writers(result: ResultData) -> dict[str, Callable[[], bytes]]:
    """By file name. The slowest come first, so that the threads finish together."""
    stem, model, lesions = result.stem, result.model, result.typed_summary.lesions
    labels, evidence, warp = labels_of(model), result.evidence(), result.warp
    tissues = Layer(file_name(stem, LABELS), "tissues", "segmentation")
    content = cache(partial(content_of, result))

    def report() -> bytes:
        from mriseg.report.page import report_bytes  # loading a result needs neither Jinja nor Pillow

        return report_bytes(content())

    def thumbnail() -> bytes:
        from mriseg.report.thumbnail import thumbnail_bytes

        return thumbnail_bytes(content())

    images = reversed(list(result.maps.items()))
    return {
        stem + EVIDENCE_ENDING: lambda: evidence_bytes(*evidence, warp),
        stem + REPORT_ENDING: report,
        **{file_name(stem, key): partial(image.encoded, result.grid, key) for key, image in images},
        stem + THUMBNAIL_ENDING: thumbnail,
        stem + MODEL_ENDING: lambda: model_bytes(model),
        stem + WORKSPACE_ENDING: lambda: itksnap_workspace_bytes(labels, _layers(result, tissues)),
        f"{stem}_dseg.tsv": lambda: dseg_tsv_bytes(labels),
        f"{stem}_labels.txt": lambda: itksnap_labels_bytes(labels),
        f"{stem}_description.md": lambda: description_bytes(stem, result.typed_summary),
        **_structure_writers(result),
        **({stem + LESIONS_ENDING: partial(lesion_table_bytes, lesions.lesions)} if lesions else {}),
    }


def _structure_writers(result: ResultData) -> dict[str, Callable[[], bytes]]:
    """Each image of labels has its own workspace, since one holds a single table of labels."""
    stem, summary = result.stem, result.typed_summary
    writers: dict[str, Callable[[], bytes]] = {}
    for key, name, labels in (
        (STRUCTURES, "structures", structure_labels(summary)),
        (CORTEX, "cortex", parcel_labels(summary)),
    ):
        if labels:
            layers = _layers(result, Layer(file_name(stem, key), name, "segmentation"))
            writers |= {
                f"{stem}_{key}.tsv": partial(lookup_table_bytes, labels, summary, with_lobes=key == CORTEX),
                f"{stem}_desc-{name}_labels.txt": partial(itksnap_labels_bytes, labels),
                f"{stem}_desc-{name}{WORKSPACE_ENDING}": partial(itksnap_workspace_bytes, labels, layers),
            }
    return writers


def result_files(result: ResultData, endings: tuple[str, ...] = ("",)) -> dict[str, bytes]:
    """The files with these endings, by default all, but for the summary and the regions."""
    writers = {name: write for name, write in _writers(result).items() if name.endswith(endings)}
    # The thumbnail waits for the report, so that their slices are cut only once.
    first = [name for name in writers if not name.endswith(THUMBNAIL_ENDING)]
    files = dict(zip(first, in_parallel(lambda name: writers[name](), first), strict=True))
    files |= {name: write() for name, write in writers.items() if name not in files}
    if result.mni:
        files |= {name: content for name, content in result.mni.files(result.stem).items() if name.endswith(endings)}
    return files


def region_files(result: ResultData) -> dict[str, bytes]:
    regions, table = result.stored_regions(), result.typed_summary.regions
    if not (regions and table):
        return {}
    return {
        file_name(result.stem, REGIONS): regions_image_bytes(regions, result.grid),
        result.stem + REGIONS_TABLE_ENDING: regions_table_text(table).encode(),
    }


def save_result(
    result: ResultData, folder: str | os.PathLike[str], *, overwrite: bool, keep_unreplaced: bool, threads: int | None
) -> None:
    """Write the whole result, with the volumes of its present labels."""
    with using_threads(threads):
        result = up_to_date(result)
        if result.was_changed(MASK) and (complaint := mask_complaint(result, result.maps[LABELS].stored())):
            log.warning(complaint)
        if complaint := cortex_complaint(result):
            log.warning(complaint)
        if result.stored_regions() is None:
            result = replace(result, typed_summary=replace(result.typed_summary, regions=None))
        files = result_files(result) | region_files(result)
    # The old hashes of images that are computed afresh must not carry over.
    stem = result.stem
    redrawn = [*map_files(stem), file_name(stem, REGIONS)]
    if result.has_new_fractions:
        redrawn += [file_name(stem, fraction_key(name)) for name in result.model.names]
        redrawn += [file_name(stem, CORTEX)] + ([] if has_painted_structures(result) else [file_name(stem, STRUCTURES)])
        redrawn += [] if has_painted_lesions(result) else [file_name(stem, LESIONS)]
    hashes = {name: digest for name, digest in result.typed_summary.files.items() if name not in redrawn}
    summary = replace(result.typed_summary, files=hashes).as_json()
    notices = publish(
        folder, stem, files, summary, overwrite=overwrite, inputs=result.inputs, keep_unreplaced=keep_unreplaced
    )
    for notice in notices:
        log.warning(notice)


def _layers(result: ResultData, segmentation: Layer) -> list[Layer]:
    stem, (first, *others) = result.stem, result.model.contrasts
    return [
        Layer(file_name(stem, corrected_key(first)), first, "main"),
        segmentation,
        *(Layer(file_name(stem, corrected_key(name)), name) for name in others),
        *([Layer(file_name(stem, LESIONS), "lesions", colour_map="Hot")] if LESIONS in result.maps else []),
        Layer(file_name(stem, UNCERTAINTY), "uncertainty", colour_map="Hot"),
        Layer(file_name(stem, ATYPICAL), "atypical", colour_map="Hot"),
        Layer(file_name(stem, MASK), "brain mask"),
    ]
