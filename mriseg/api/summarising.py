"""Builds a result's summary, and builds it anew for edited labels."""

import hashlib
import platform
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import nibabel as nib
import numpy as np

from mriseg import __version__
from mriseg.api.subject import Subject
from mriseg.atlas.atlas import SIDES
from mriseg.describe.details import details
from mriseg.describe.lesions import drawn_sentence, lesion_sentence
from mriseg.describe.result_wording import wording_of
from mriseg.describe.sentences import sentence
from mriseg.describe.structure_sentences import structure_sentences
from mriseg.describe.survey import Survey
from mriseg.describe.wording import Wording
from mriseg.flags import Flag
from mriseg.io import Grid
from mriseg.io.results.maps import image_step
from mriseg.io.results.stored_bias import bias_record
from mriseg.io.results.summary import (
    ClassSummary,
    Corrections,
    InputImage,
    LesionSummary,
    LobeSummary,
    ParcelSummary,
    Settings,
    StructureSummary,
    Summary,
    rounded,
)
from mriseg.measures.checks.flagging import quality_flags
from mriseg.measures.checks.image_quality import quality_numbers
from mriseg.measures.checks.missing_brain import incomplete_parts
from mriseg.measures.edits import Corrected
from mriseg.measures.lesions import separate_lesions
from mriseg.measures.structures import Division
from mriseg.measures.volumes import Voxels
from mriseg.model.evidence import Evidence
from mriseg.model.labelling import Classification
from mriseg.model.model import Model
from mriseg.model.partial_volume import FRACTION_STEPS
from mriseg.preprocess.denoising import HARMLESS
from mriseg.preprocess.features import Prepared


class _Volume(NamedTuple):
    ml: float
    range_ml: tuple[float, float]


def summarise(
    subject: Subject,
    model: Model,
    evidence: Evidence,
    classification: Classification,
    division: Division | None,
    measures: Mapping[str, float | None],
    settings: Settings,
    flags: Sequence[Flag],
) -> Summary:
    """`flags` join those of the subject's files and of the quality checks."""
    prepared, volumes = subject.prepared, _volumes(model, classification, subject.grid.voxel_ml)
    inputs = tuple(
        InputImage(
            contrast=contrast,
            file=record.file,
            sha256=record.sha256,
            zero=float(zero),
            unit=float(unit),
            step=image_step(image, unit),
        )
        for contrast, record, zero, unit, image in zip(
            model.contrasts, subject.records, prepared.zeros, prepared.units, prepared.images, strict=False
        )
    )
    wording, survey = wording_of(model, inputs, settings.vocabulary), Survey.of(model, evidence, classification)
    volumes_ml = {name: volume.ml for name, volume in volumes.items()}
    checks = quality_flags(model, prepared, evidence, classification, volumes_ml, settings.mask is not None)
    tissues = {
        entry.name: ClassSummary(
            label=model.labels[index],
            tissue=entry.tissue,
            term=wording.title(index),
            volume_ml=volumes[entry.name].ml,
            volume_range_ml=volumes[entry.name].range_ml,
            description=sentence(wording, survey, index),
            details=tuple(details(wording, survey, index)),
        )
        for index, entry in enumerate(model.classes)
    }
    summary = Summary(
        tissues=tissues,
        measures=_rounded_measures(measures),
        lesions=_lesion_summary(wording, evidence, settings),
        flags=(),
        flag_codes=(),
        quality={name: value and float(f"{value:.3g}") for name, value in quality_numbers(prepared).items()},
        stripped=bool(prepared.brain.stripped),
        inputs=inputs,
        corrections=_corrections(model, prepared),
        bias_field=bias_record(prepared, subject.grid),
        settings=settings,
        versions={
            "mriseg": __version__,
            "python": platform.python_version(),
            "numpy": np.__version__,
            "nibabel": nib.__version__,
        },
    ).with_flags([*subject.flags, *checks, *flags])
    if division is None:
        return summary
    sentences, unknown = structure_sentences(wording, survey), incomplete_parts(prepared.brain)
    return _with_structures(summary, division, sentences, unknown, subject.grid.voxel_ml)


def _lesion_summary(wording: Wording, evidence: Evidence, settings: Settings) -> LesionSummary | None:
    if (look := evidence.lesion_look) is None:
        return None
    if settings.lesions:
        return LesionSummary(seen_in=(), description=drawn_sentence(wording, settings.lesions.file))
    used = sorted(np.flatnonzero(look.directions), key=lambda index: index != look.contrast)
    seen_in = tuple(wording.model.contrasts[index] for index in used)
    return LesionSummary(seen_in=seen_in, description=lesion_sentence(wording, look))


def with_lesions(
    summary: Summary,
    evidence: Evidence,
    division: Division | None,
    is_lesion: np.ndarray | None,
    positions: np.ndarray,
    grid: Grid,
) -> Summary:
    """A copy with the load, the count and the table of the lesions, among the voxels at `positions` (n,)."""
    if summary.lesions is None or division is None or is_lesion is None or evidence.left is None:
        return summary
    chosen = np.flatnonzero(is_lesion)
    lesions = separate_lesions(Voxels(positions, grid.shape, grid.affine), chosen, division, evidence.left)
    measures = {**summary.measures, "lesion_ml": rounded(len(chosen) * grid.voxel_ml), "lesion_count": len(lesions)}
    return replace(summary, measures=measures, lesions=replace(summary.lesions, lesions=tuple(lesions)))


def _with_structures(
    summary: Summary, division: Division, sentences: Mapping[str, str], unknown: Collection[str], voxel_ml: float
) -> Summary:
    """The structures and parcels that are named `unknown` get no volume, nor does what they are part of."""

    def volume(count: float, *parts: str) -> float | None:
        return None if any(part in unknown for part in parts) else rounded(count * voxel_ml)

    structures = {
        each.name: StructureSummary(
            label=each.label, volume_ml=volume(count, each.name), description=sentences[each.name]
        )
        for each, count in division.structure_voxels.items()
    }
    parcels = {
        each.name: ParcelSummary(label=label, lobe=each.lobe, volume_ml=volume(count, each.name))
        for label, (each, count) in enumerate(division.parcel_voxels.items(), 1)
    }
    lobes = {
        name: LobeSummary(volume_ml=volume(sum(map(division.parcel_voxels.__getitem__, own)), *(p.name for p in own)))
        for name, own in division.lobes.items()
    }
    measures = dict(summary.measures)
    for side in SIDES:
        if f"{side.title()}-Lateral-Ventricle" in unknown:
            measures |= dict.fromkeys(["ventricles_ml", f"ventricles_{side}_ml"])
    return replace(summary, measures=measures, structures=structures, lobes=lobes, parcels=parcels)


def _corrections(model: Model, prepared: Prepared) -> Corrections:
    """A tiny image gets no bias field, and a clean one no denoising."""
    levels, contrasts = prepared.bias_field.levels, np.array(model.contrasts)
    least_steps = np.diff(np.sort(levels.centres, axis=0), axis=0).min(axis=0)
    return Corrections(
        bias_field=tuple(contrasts[prepared.bias_field.coefficients.any(axis=1)].tolist()),
        denoising=tuple(contrasts[(levels.noise > 0) & (levels.noise >= HARMLESS * least_steps)].tolist()),
    )


def remeasured(
    summary: Summary,
    model: Model,
    voxels: Corrected,
    division: Division | None,
    measures: Mapping[str, float | None],
    labels: np.ndarray,
    redrawn: np.ndarray,
    voxel_ml: float,
) -> Summary:
    """A copy of the summary with the volumes of `labels`. The `redrawn` voxels joined or left the lesions by hand."""
    tissues = {
        name: replace(summary.tissues[name], volume_ml=volume.ml, volume_range_ml=volume.range_ml)
        for name, volume in _volumes(model, voxels, voxel_ml).items()
    }
    summary = replace(summary, tissues=tissues, measures=_rounded_measures(measures))
    edited, moves = np.union1d(voxels.edited, redrawn), voxels.positions[redrawn].tobytes()
    if division:
        sentences = {name: entry.description for name, entry in summary.structures.items()}
        unknown = {name for name, entry in summary.structures.items() if entry.volume_ml is None}
        unknown |= {name for name, entry in summary.parcels.items() if entry.volume_ml is None}
        summary = _with_structures(summary, division, sentences, unknown, voxel_ml)
        edited = np.union1d(edited, division.moved)
        moves += voxels.positions[division.moved].tobytes() + division.numbers[division.moved].tobytes()
    return replace(
        summary,
        edited=len(edited) > 0,
        edited_ml=rounded(len(edited) * voxel_ml),
        edited_sha256=labels_sha256(labels, moves) if len(edited) else None,
    )


def labels_sha256(labels: np.ndarray, moves: bytes = b"") -> str:
    """`moves` stands for the edits of structures and lesions that changed no tissue."""
    return hashlib.sha256(labels.tobytes(order="F") + moves).hexdigest()


def _volumes(model: Model, voxels: Classification | Corrected, voxel_ml: float) -> dict[str, _Volume]:
    volumes = [int(row.sum(dtype=np.int64)) / FRACTION_STEPS * voxel_ml for row in voxels.fractions]
    ranges = np.array(volumes)[:, None] + voxels.contested * [-voxel_ml, voxel_ml]
    return {
        name: _Volume(rounded(volume), (rounded(max(low, 0)), rounded(max(high, 0))))
        for name, volume, (low, high) in zip(model.names, volumes, ranges, strict=True)
    }


def _rounded_measures(measures: Mapping[str, float | None]) -> dict[str, float | None]:
    return {name: None if value is None else rounded(value) for name, value in measures.items()}
