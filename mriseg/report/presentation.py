"""A result's parts as the plain data that reports and figures are drawn from."""

from collections.abc import Mapping

import numpy as np

from mriseg.describe.methods_paragraph import methods_paragraph
from mriseg.describe.references import references_in
from mriseg.io import Grid
from mriseg.io.labels import class_colours
from mriseg.io.results.maps import ATYPICAL, LABELS, UNCERTAINTY, Map, corrected_key
from mriseg.io.results.result_data import ResultData
from mriseg.io.results.summary import Summary
from mriseg.measures.volumes import DEFINITIONS
from mriseg.model.model import LARGEST_LABEL, Mode, Model
from mriseg.report.charts import charts_of
from mriseg.report.content import Content, Key, Measure, Slice, Tissue
from mriseg.report.cuts import Cut, choose_cuts
from mriseg.report.nesting import nesting_of
from mriseg.report.structure_rows import structure_rows

_MEASURE_TITLES = {
    "brain_ml": "Brain",
    "icv_ml": "Intracranial",
    "etiv_ml": "Estimated intracranial",
    "ventricles_ml": "Lateral ventricles",
    "lesion_ml": "White-matter lesions",
    "atypical_ml": "Atypical",
}
_HEADROOM = 1.1  # so that the brightest tissue is not a flat white


def content_of(result: ResultData) -> Content:
    summary, model, grid = result.typed_summary, result.model, result.grid
    entries = (summary.tissues[name] for name in model.names)
    evidence = result.evidence()[0]
    methods = methods_paragraph(summary, model, evidence.rates)
    return Content(
        title=result.stem,
        flags=summary.flags,
        checked_against_atlas=summary.settings.atlas,
        tissues=[
            Tissue(key, entry.volume_ml, entry.volume_range_ml, entry.description, entry.details)
            for key, entry in zip(keys_of(summary, model), entries, strict=True)
        ],
        measures=_measures(summary),
        structures=structure_rows(summary),
        edited_ml=summary.edited_ml,
        planes=planes_of(summary, model, grid, result.maps),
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


def planes_of(summary: Summary, model: Model, grid: Grid, maps: Mapping[str, Map]) -> list[list[Slice]]:
    """Each map is built once, and let go as soon as it is sliced."""
    volume = maps[LABELS].stored()
    rows = choose_cuts(volume, grid.affine)
    numbers = np.full(LARGEST_LABEL + 1, LARGEST_LABEL, np.uint8)  # pictures number the classes in order
    numbers[[0, *model.labels]] = range(len(model.labels) + 1)
    labels = {cut: numbers[cut.of(volume)] for row in rows for cut in row}
    del volume

    def sliced(key: str) -> dict[Cut, np.ndarray]:
        stored, slope = maps[key].stored(), np.float32(maps[key].slope or 1)
        return {cut: cut.of(stored) * slope for cut in labels}

    scores = {key: sliced(key) for key in (UNCERTAINTY, ATYPICAL)}
    scans = {
        contrast: _windowed(sliced(corrected_key(contrast)), labels, record.zero)
        for contrast, record in zip(model.contrasts, summary.inputs, strict=True)
    }
    oriented = grid.header["qform_code"] or grid.header["sform_code"]

    def view(cut: Cut) -> Slice:
        own_scans, own_scores = ({name: slices[cut] for name, slices in group.items()} for group in (scans, scores))
        sides = cut.sides if oriented else ("", "")
        return Slice(cut.plane, cut.position, sides, cut.size_mm, own_scans, labels[cut], own_scores)

    return [list(map(view, row)) for row in rows]


def _windowed(scans: Mapping[Cut, np.ndarray], labels: Mapping[Cut, np.ndarray], zero: float) -> dict[Cut, np.ndarray]:
    """From no signal to just above the brain's brightest, alike in every slice."""
    brain = np.concatenate([scan[labels[cut] > 0] for cut, scan in scans.items()])
    span = _HEADROOM * (float(np.percentile(brain, 99.5)) - zero) if len(brain) else 0
    # Beyond its margin a corrected image holds 0, which in a z-scored scan is not the value for no signal.
    return {
        cut: np.clip((scan - zero) / (span or 1), 0, 1) * ((scan != 0) | (labels[cut] > 0))
        for cut, scan in scans.items()
    }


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
