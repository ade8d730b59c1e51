"""A result's parts as the plain data that reports and figures are drawn from."""

from collections.abc import Mapping
from functools import partial
from itertools import zip_longest

import numpy as np

from mriseg.describe.methods_paragraph import methods_paragraph
from mriseg.describe.reason_map import ReasonMap, reason_map
from mriseg.describe.reasons import OUTSIDE, Phrasing
from mriseg.describe.references import references_in
from mriseg.describe.result_wording import wording_of
from mriseg.flags import Code
from mriseg.io import Grid
from mriseg.io.labels import Label, class_colours
from mriseg.io.results.maps import ATYPICAL, CORTEX, LABELS, LESIONS, STRUCTURES, UNCERTAINTY, Map, spread_out
from mriseg.io.results.result_data import ResultData
from mriseg.io.results.summary import Summary
from mriseg.io.structure_labels import parcel_labels, structure_labels
from mriseg.measures.volumes import DEFINITIONS
from mriseg.model.labelling import SCORE_STEPS
from mriseg.model.model import LARGEST_LABEL, Mode, Model
from mriseg.report.charts import charts_of
from mriseg.report.content import Content, Finding, Key, Measure, Reasons, Slice, Tissue
from mriseg.report.cuts import Cut, choose_cuts
from mriseg.report.nesting import nesting_of
from mriseg.report.structure_rows import structure_rows
from mriseg.report.volumes import Volumes, volumes_of

_MEASURE_TITLES = {
    "brain_ml": "Brain",
    "icv_ml": "Intracranial",
    "etiv_ml": "Estimated intracranial",
    "ventricles_ml": "Lateral ventricles",
    "lesion_ml": "White-matter lesions",
    "atypical_ml": "Atypical",
}


def content_of(result: ResultData) -> Content:
    summary, model, grid = result.typed_summary, result.model, result.grid
    entries = (summary.tissues[name] for name in model.names)
    evidence = result.evidence()[0]
    methods = methods_paragraph(summary, model, evidence.rates)
    volumes = _volumes(summary, model, grid, result.maps)
    return Content(
        title=result.stem,
        flags=_flags(summary),
        checked_against_atlas=summary.settings.atlas,
        tissues=[
            Tissue(key, entry.volume_ml, entry.volume_range_ml, entry.description, entry.details)
            for key, entry in zip(keys_of(summary, model), entries, strict=True)
        ],
        measures=_measures(summary),
        structures=structure_rows(summary),
        edited_ml=summary.edited_ml,
        lesions=_lesions(summary, model),
        lesion_description=summary.lesions.description if summary.lesions else "",
        thickness_mm=_thickness(summary),
        volumes=volumes,
        maps=result.maps,
        areas=_areas(summary, model),
        reasons=partial(_reasons, result),
        stills=[_slice(row[len(row) // 2], model, volumes, {}) for row in _cuts(volumes)],
        charts=charts_of(summary, model, evidence),
        nesting=nesting_of(model.centres / model.noise)
        if len(model.classes) > 2 and model.mode is Mode.DISCOVERY
        else None,
        methods=methods,
        references=references_in(methods),
        facts=_facts(summary, grid),
    )


def keys_of(summary: Summary, model: Model) -> list[Key]:
    colours = zip(model.names, class_colours(model), strict=True)
    return [Key(name, summary.tissues[name].term, colour) for name, colour in colours]


def _measures(summary: Summary) -> list[Measure]:
    """The main measures, then those of each side where the sides are known."""
    volumes = summary.measures
    rows = [Measure(title, volumes[name], DEFINITIONS[name]) for name, title in _MEASURE_TITLES.items()]
    for name, definition in DEFINITIONS.items():
        if name.endswith(("_left_ml", "_right_ml")) and volumes[name] is not None:
            part, side, _ = name.split("_")
            term = summary.tissues[part].term if part in summary.tissues else part
            rows.append(Measure(f"{_MEASURE_TITLES.get(f'{part}_ml', term)}, {side}", volumes[name], definition))
    return rows


def _thickness(summary: Summary) -> dict[str, float | None]:
    if not summary.settings.thickness:
        return {}
    lobes = {name.replace("-", " ").capitalize(): lobe.thickness_mm for name, lobe in summary.lobes.items()}
    return {"Whole cortex": summary.measures["thickness_mm"], **lobes}


def planes_of(summary: Summary, model: Model, grid: Grid, maps: Mapping[str, Map]) -> list[list[Slice]]:
    """A row of slices for each plane, with the uncertainty and atypical maps."""
    volumes = _volumes(summary, model, grid, maps)
    scores = {key: volumes.lattice.of(maps[key].stored()) for key in (UNCERTAINTY, ATYPICAL)}
    return [[_slice(cut, model, volumes, scores) for cut in row] for row in _cuts(volumes)]


def _volumes(summary: Summary, model: Model, grid: Grid, maps: Mapping[str, Map]) -> Volumes:
    return volumes_of(
        grid, maps, {name: image.zero for name, image in zip(model.contrasts, summary.inputs, strict=True)}
    )


def _cuts(volumes: Volumes) -> list[list[Cut]]:
    return choose_cuts(volumes.labels, volumes.lattice.grid.affine, volumes.lattice.picks)


def _slice(cut: Cut, model: Model, volumes: Volumes, scores: Mapping[str, np.ndarray]) -> Slice:
    numbers = np.full(LARGEST_LABEL + 1, LARGEST_LABEL, np.uint8)  # pictures number the classes in order
    numbers[[0, *model.labels]] = range(len(model.labels) + 1)
    header = volumes.lattice.grid.header
    return Slice(
        cut.plane,
        cut.position,
        cut.sides if header["qform_code"] or header["sform_code"] else ("", ""),
        cut.size_mm,
        {name: cut.of(scan) / np.float32(255) for name, scan in volumes.scans.items()},
        numbers[cut.of(volumes.labels)],
        {name: cut.of(score) / np.float32(SCORE_STEPS) for name, score in scores.items()},
    )


def _flags(summary: Summary) -> list[Finding]:
    described = zip_longest(summary.flags, summary.flag_codes, summary.flag_places_mm)
    return [
        Finding(text, place, ATYPICAL if code == Code.ATYPICAL else LABELS) for text, code, place in described if text
    ]


def _lesions(summary: Summary, model: Model) -> list[Finding] | None:
    if (found := summary.lesions) is None:
        return None
    contrast = next((model.contrasts.index(name) for name in found.seen_in if name in model.contrasts), None)
    return [
        Finding(f"{each.side} {each.place}", each.centre_mm, LESIONS, each.volume_ml, contrast)
        for each in found.lesions
    ]


def _areas(summary: Summary, model: Model) -> dict[str, list[Label]]:
    keys = zip(model.labels, keys_of(summary, model), strict=True)
    areas = {
        LABELS: [Label(label, key.long_name, "", key.colour) for label, key in keys],
        STRUCTURES: structure_labels(summary),
        CORTEX: parcel_labels(summary),
    }
    return {key: labels for key, labels in areas.items() if labels}


def _reasons(result: ResultData) -> Reasons:
    model, summary, (evidence, positions) = result.model, result.typed_summary, result.evidence()
    found = ReasonMap(*result.reasons) if result.reasons else reason_map(model, evidence)
    phrasing = Phrasing(wording_of(model, summary.inputs, summary.settings.vocabulary), evidence)

    def sentences(numbers: np.ndarray) -> list[str]:
        grounds = zip(numbers.tolist(), found.columns[numbers - 1].tolist(), strict=True)
        return [phrasing.with_remark(column) if number else OUTSIDE for number, column in grounds]

    labels = np.append(np.uint8(0), model.labels_for(found.winners))
    return Reasons(lambda: spread_out(found.numbers + 1, positions, result.grid), labels, sentences)


def _facts(summary: Summary, grid: Grid) -> list[tuple[str, str]]:
    settings = summary.settings
    files = [(image.contrast, image.file) for image in summary.inputs]
    others = {"Mask": settings.mask, "Model": settings.model, "Scribbles": settings.scribbles}
    others |= {"Lesions": settings.lesions}
    files += [(heading, record.file) for heading, record in others.items() if record]
    shape, spacing = " by ".join(map(str, grid.shape)), " by ".join(f"{size:.3g}" for size in grid.spacing)
    return [
        *files,
        ("Grid", f"{shape} voxels of {spacing} mm"),
        ("Seed", str(settings.seed)),
        ("Versions", ", ".join(f"{name} {version}" for name, version in summary.versions.items())),
    ]
