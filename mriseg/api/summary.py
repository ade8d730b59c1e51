"""The summary of a result: the numbers and words that STEM_summary.json holds."""

import hashlib
import platform
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from string import digits
from typing import Any

import nibabel as nib
import numpy as np

from mriseg import __version__
from mriseg.api.subject import UNKNOWN_CONTRAST, Subject
from mriseg.describe.details import details
from mriseg.describe.sentences import Wording
from mriseg.describe.vocabulary import Vocabulary
from mriseg.describe.vocabulary_file import vocabulary_from
from mriseg.flags import Flag, flag_entries
from mriseg.io.refusal import Unusable, naming
from mriseg.io.results.finding import SUMMARY_ENDING, read_json, require_format
from mriseg.io.results.uncoded_flags import with_flag_codes
from mriseg.measures.edits import Corrected
from mriseg.measures.quality import quality_flags
from mriseg.measures.volumes import DEFINITIONS
from mriseg.model.labelling import Classification
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.model.prototype_methods import METHODS
from mriseg.preprocess.denoising import HARMLESS
from mriseg.preprocess.features import Prepared

FORMAT_VERSION = 1
_OPTIONAL = ("flag_codes", "corrections")  # the first summaries of this format have neither
_LARGEST_NUMBER = float(np.finfo(np.float32).max)


def summarise(
    subject: Subject,
    model: Model,
    classification: Classification,
    measures: Mapping[str, float | None],
    settings: dict[str, Any],
    flags: Sequence[Flag],
) -> dict[str, Any]:
    """`flags` join those of the subject's files and of the quality checks."""
    prepared, volumes = subject.prepared, _volumes(model, classification, subject.grid.voxel_ml)
    inputs = [
        {"contrast": contrast, **record, "zero": float(zero), "unit": float(unit)}
        for contrast, record, zero, unit in zip(
            model.contrasts, subject.records, prepared.zeros, prepared.units, strict=False
        )
    ]
    wording = wording_of(model, {"inputs": inputs, "settings": settings})
    n_images = len(model.contrasts)
    volumes_ml = {name: entry["volume_ml"] for name, entry in volumes.items()}
    checks = quality_flags(model, prepared, volumes_ml, measures["atypical_ml"] or 0)
    return {
        "format_version": FORMAT_VERSION,
        "tissues": {
            entry.name: {
                "label": model.labels[index],
                "tissue": entry.tissue,
                "term": wording.title(index),
                **volumes[entry.name],
                "description": wording.sentence(index),
                "details": details(wording, index),
            }
            for index, entry in enumerate(model.classes)
        },
        "measures": _rounded_measures(measures),
        "edited": False,
        "edited_ml": 0.0,
        "edited_sha256": None,
        "regions": None,
        **flag_entries([*subject.flags, *checks, *flags]),
        "stripped": bool(prepared.brain.stripped),
        "inputs": inputs,
        "corrections": _corrections(model, prepared),
        "settings": {
            "mask": subject.records[n_images] if len(subject.records) > n_images else None,
            "atlas": prepared.place is not None,
            **settings,
        },
        "versions": {
            "mriseg": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "nibabel": nib.__version__,
        },
    }


def _corrections(model: Model, prepared: Prepared) -> dict[str, list[str]]:
    """The contrasts that each step changed. A tiny image gets no bias field, and a clean one no denoising."""
    levels, contrasts = prepared.bias_field.levels, np.array(model.contrasts)
    least_steps = np.diff(np.sort(levels.centres, axis=0), axis=0).min(axis=0)
    return {
        "bias_field": contrasts[prepared.bias_field.coefficients.any(axis=1)].tolist(),
        "denoising": contrasts[(levels.noise > 0) & (levels.noise >= HARMLESS * least_steps)].tolist(),
    }


def remeasured(
    summary: Mapping[str, Any],
    model: Model,
    voxels: Corrected,
    measures: Mapping[str, float | None],
    labels: np.ndarray,
    voxel_ml: float,
) -> dict[str, Any]:
    """The summary with the volumes of `labels`. Their hash tells one edit from another of the same size."""
    volumes = _volumes(model, voxels, voxel_ml)
    return {
        **summary,
        "tissues": {name: summary["tissues"][name] | entry for name, entry in volumes.items()},
        "measures": _rounded_measures(measures),
        "edited": voxels.n_edited > 0,
        "edited_ml": rounded(voxels.n_edited * voxel_ml),
        "edited_sha256": hashlib.sha256(labels.tobytes(order="F")).hexdigest() if voxels.n_edited else None,
    }


def _volumes(model: Model, voxels: Classification | Corrected, voxel_ml: float) -> dict[str, dict[str, Any]]:
    volumes = [int(row.sum(dtype=np.int64)) / FRACTION_STEPS * voxel_ml for row in voxels.fractions]
    ranges = np.array(volumes)[:, None] + voxels.contested * [-voxel_ml, voxel_ml]
    return {
        name: {"volume_ml": rounded(volume), "volume_range_ml": [rounded(max(end, 0)) for end in ends]}
        for name, volume, ends in zip(model.names, volumes, ranges, strict=True)
    }


def _rounded_measures(measures: Mapping[str, float | None]) -> dict[str, float | None]:
    return {name: None if value is None else rounded(value) for name, value in measures.items()}


def vocabulary_record(name: str, vocabulary: Vocabulary) -> dict[str, Any]:
    """A vocabulary as the settings keep it: whole, so that explanations need only the result's folder."""
    terms = asdict(vocabulary) | {"levels": [list(scale) for scale in vocabulary.levels]}
    return {"file": name, "terms": terms}


def wording_of(model: Model, summary: Mapping[str, Any]) -> Wording:
    """The model in the summary's vocabulary and in its images' units."""
    record = summary["settings"]["vocabulary"]
    units, zeros = (np.array([entry[key] for entry in summary["inputs"]], float) for key in ("unit", "zero"))
    unnamed = frozenset(name for name in model.contrasts if name.rstrip(digits) == UNKNOWN_CONTRAST)
    return Wording(model, vocabulary_from(record["terms"] if record else {}), units, zeros, unnamed)


def read_summary(folder: Path, stem: str, model: Model) -> dict[str, Any]:
    """A saved summary, once it is known to be about this model's classes and contrasts."""
    path = folder / f"{stem}{SUMMARY_ENDING}"
    summary = read_json(path, "summary")
    record = {"file": str, "sha256": str}
    entry = {"label": int, "term": str, "description": str, "details": [str, ...]}
    expected = {
        "tissues": dict.fromkeys(model.names, entry | {"volume_ml": _is_volume, "volume_range_ml": [_is_volume] * 2}),
        "measures": dict.fromkeys(DEFINITIONS, lambda value: value is None or _is_volume(value))
        | {"atypical_ml": _is_volume},
        "edited": bool,
        "edited_ml": _is_volume,
        "edited_sha256": (None, str),
        "regions": (None, record | {"table": [{"index": _is_label, "name": (None, str)}, ...]}),
        "flags": [str, ...],
        "flag_codes": (None, [str, ...]),
        "corrections": (None, {"bias_field": [str, ...], "denoising": [str, ...]}),
        "stripped": bool,
        "inputs": [record | {"contrast": str, "zero": _is_number, "unit": _is_number}] * len(model.contrasts),
        "settings": {
            "mask": (None, record),
            "model": (None, record),
            "scribbles": (None, record),
            "vocabulary": (None, {"file": str, "terms": dict}),
            "atlas": bool,
            "classes": (int, str),
            "method": lambda value: value is None or value in list(METHODS),
            "seed": int,
        },
        "versions": {"mriseg": str},
    }
    with naming(path.name):
        require_format(summary, "summary", FORMAT_VERSION)
        if not (_has_form(dict.fromkeys(_OPTIONAL) | summary, expected) and _can_be_worded(model, summary)):
            raise Unusable("the summary is damaged, or does not match the model beside it", "segment the scan again")
    return with_flag_codes(summary)


def _can_be_worded(model: Model, summary: Mapping[str, Any]) -> bool:
    try:
        return bool((np.diff(wording_of(model, summary).ranges) > 0).all())
    except Unusable:
        return False


def _has_form(value: Any, form: Any) -> bool:
    """A form is a type, a test, None, a tuple of choices, or a table or list of forms. [form, ...] has any length."""
    if isinstance(form, dict):
        return isinstance(value, dict) and all(key in value and _has_form(value[key], form[key]) for key in form)
    if isinstance(form, list):
        if not isinstance(value, list):
            return False
        forms = form[:1] * len(value) if form[-1] is ... else form
        return len(value) == len(forms) and all(map(_has_form, value, forms))
    if isinstance(form, tuple):
        return any(_has_form(value, choice) for choice in form)
    if isinstance(form, type):
        return isinstance(value, form)
    return value is None if form is None else form(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and abs(value) <= _LARGEST_NUMBER


def _is_label(value: Any) -> bool:
    return isinstance(value, int) and 0 < value < 2**24


def _is_volume(value: Any) -> bool:
    return _is_number(value) and value >= 0


def rounded(millilitres: float) -> float:
    """To six figures, which suits a mouse as well as a person."""
    return float(f"{millilitres:.6g}")
