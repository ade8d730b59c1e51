"""Every file of a result but its summary, as bytes."""

from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from mriseg.io import Grid, Layer, dseg_tsv_bytes, itksnap_labels_bytes, itksnap_workspace_bytes
from mriseg.io.description_file import description_bytes
from mriseg.io.labels import labels_of
from mriseg.io.results.evidence_file import evidence_bytes
from mriseg.io.results.maps import ATYPICAL, LABELS, MASK, UNCERTAINTY, Map, corrected_key, file_name
from mriseg.io.results.model_file import model_bytes
from mriseg.model.evidence import Evidence
from mriseg.model.model import Model
from mriseg.parallel import in_parallel
from mriseg.preprocess.registration.nonlinear import Warp
from mriseg.report.presentation import content_of

MODEL_ENDING = "_model.json"
EVIDENCE_ENDING = "_evidence.npz.gz"
REPORT_ENDING = "_report.html"
THUMBNAIL_ENDING = "_thumbnail.jpg"
WORKSPACE_ENDING = ".itksnap"


def result_files(
    stem: str,
    summary: Mapping[str, Any],
    model: Model,
    grid: Grid,
    maps: Mapping[str, Map],
    evidence: tuple[Evidence, np.ndarray, Warp | None],
) -> dict[str, bytes]:
    labels = labels_of(model)
    content = cache(partial(content_of, stem, summary, model, grid, maps, evidence[0]))

    def report() -> bytes:
        from mriseg.report.page import report_bytes  # loading a result needs neither Jinja nor Pillow

        return report_bytes(content())

    def thumbnail() -> bytes:
        from mriseg.report.thumbnail import thumbnail_bytes

        return thumbnail_bytes(content())

    # The slowest come first, so that the threads finish together.
    writers: dict[str, Callable[[], bytes]] = {
        stem + EVIDENCE_ENDING: partial(evidence_bytes, *evidence),
        stem + REPORT_ENDING: report,
    }
    writers |= {file_name(stem, key): partial(image.encoded, grid, key) for key, image in reversed(list(maps.items()))}
    return dict(zip(writers, in_parallel(lambda write: write(), writers.values()), strict=True)) | {
        stem + THUMBNAIL_ENDING: thumbnail(),
        stem + MODEL_ENDING: model_bytes(model),
        stem + WORKSPACE_ENDING: itksnap_workspace_bytes(labels, _layers(stem, model)),
        f"{stem}_dseg.tsv": dseg_tsv_bytes(labels),
        f"{stem}_labels.txt": itksnap_labels_bytes(labels),
        f"{stem}_description.md": description_bytes(stem, summary),
    }


def _layers(stem: str, model: Model) -> list[Layer]:
    first, *others = model.contrasts
    return [
        Layer(file_name(stem, corrected_key(first)), first, "main"),
        Layer(file_name(stem, LABELS), "tissues", "segmentation"),
        *(Layer(file_name(stem, corrected_key(name)), name) for name in others),
        Layer(file_name(stem, UNCERTAINTY), "uncertainty", colour_map="Hot"),
        Layer(file_name(stem, ATYPICAL), "atypical", colour_map="Hot"),
        Layer(file_name(stem, MASK), "brain mask"),
    ]
