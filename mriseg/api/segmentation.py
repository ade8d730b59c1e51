"""The main job: `segment` is fitting a model to a scan, and then applying it to that scan."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from mriseg.api.drawings import Drawings, follow_drawings
from mriseg.api.result import Result
from mriseg.api.subject import Images, Subject, read_subject, seeded
from mriseg.api.summarising import summarise, with_lesions
from mriseg.describe.reason_map import ReasonGatherer
from mriseg.describe.result_wording import vocabulary_record
from mriseg.describe.vocabulary_file import VocabularySource, read_vocabulary, vocabulary_path
from mriseg.errors import InputError, SegmentationError
from mriseg.flags import Flag
from mriseg.io import Source, read_labels, read_mask
from mriseg.io.atlas_reader import AtlasSource, read_atlas
from mriseg.io.names import one_line
from mriseg.io.results.maps import fresh_maps, lesion_maps, structure_maps
from mriseg.io.results.saved_model import ModelSource, SavedModel
from mriseg.io.results.summary import FileRecord, Settings
from mriseg.io.results.template_space import SPACE, TemplateSpace, check_space, fitted_field
from mriseg.log import log
from mriseg.measures.checks.plausibility import require_contrast
from mriseg.measures.head_size import estimated_intracranial_ml
from mriseg.measures.structures import divide
from mriseg.measures.volumes import measure
from mriseg.model.ambiguity import ambiguity
from mriseg.model.fitting import fit_model
from mriseg.model.labelling import classify, gather_evidence
from mriseg.model.lesions.predicate import are_lesions
from mriseg.model.model import MOST_CLASSES, Classes, Mode, Model
from mriseg.model.prototype_methods import DEFAULT_METHOD, EVIDENTIAL_METHOD, METHODS
from mriseg.parallel import side_by_side, using_threads
from mriseg.resampling import looked_up


def segment(
    images: Images,
    *,
    mask: Source | None = None,
    contrasts: str | Sequence[str] | None = None,
    classes: Classes = 3,
    method: str = DEFAULT_METHOD,
    model: ModelSource | None = None,
    scribbles: Source | None = None,
    lesions: Source | None = None,
    vocabulary: VocabularySource | None = None,
    atlas: AtlasSource = True,
    space: str | None = None,
    thickness: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> Result:
    """Sort a brain's voxels into CSF, grey matter and white matter. Writes nothing.

    Parameters
    ----------
    images
        A path or a nibabel image, or a list of them: contrasts of one head, of which the first sets the grid.
    mask
        The brain, on any grid. By default it is found in a whole head, and is all of a stripped scan.
    contrasts
        A name for each image, such as T1w, T2w, PDw or FLAIR. By default from a BIDS file name, or from the image.
    classes
        3 gives the tissues. Another number, or "auto", discovers that many clusters of intensity.
    method
        How the prototypes are found; see docs/clustering.md. All that follows them is the same.
    model
        A model file, or a result's `model`, to apply in place of learning one. It suits any gain, but one protocol.
    scribbles
        Strokes on the first image's grid that correct the predicates: 1 CSF, 2 GM, 3 WM, or another label for
        lesions or a new class.
    lesions
        A mask of white-matter lesions, drawn on any of the images, to use in place of those that would be found.
    vocabulary
        A TOML file of your own terms, or "radiological". It changes descriptions and explanations, and no label.
    atlas
        True is the shipped atlas of adult humans. A folder in TemplateFlow's layout is your own, for infants and
        animals. False uses none, for specimens and single slices.
    space
        "MNI" also warps grey and white matter to the template, for morphometry; the result's `mni` has them.
    thickness
        Also measure the cortex's thickness: a map, and means for the whole cortex, each lobe and each parcel.
    threads
        By default, the available cores up to 8. The result does not depend on it.
    seed
        Of every random draw.

    Raises
    ------
    MrisegError
        With one line that names the file, the cause and the remedy.
    """
    if classes != "auto" and not (isinstance(classes, int) and 2 <= classes <= MOST_CLASSES):
        raise InputError(f"{classes!r} is not a number of classes; give 2 to {MOST_CLASSES}, or auto.")
    if not (isinstance(method, str) and method in METHODS):
        raise InputError(f"{method!r} is not a method; give one of {', '.join(METHODS)}.")
    if thickness and Mode.asked_for(classes) is Mode.DISCOVERY:
        raise InputError("--thickness needs the 3 tissues; leave out --thickness or --classes.")
    saved = None if model is None else SavedModel.of(model)
    if saved and Mode.asked_for(classes) is Mode.DISCOVERY:
        raise InputError(f"{saved.name}: a model has its own classes; leave out the model or the number of classes.")
    if saved and method != DEFAULT_METHOD:
        raise InputError(f"{saved.name}: a model has its own prototypes; leave out the model or the method.")
    with using_threads(threads):
        chosen = saved.suited_atlas(read_atlas(atlas)) if saved else read_atlas(atlas)
    check_space(space, chosen)
    files = [saved.path] if saved and saved.path else []
    terms = None
    if vocabulary is not None:
        files.append(vocabulary_path(vocabulary))
        terms = vocabulary_record(one_line(files[-1].name), read_vocabulary(vocabulary))
    painted = None if scribbles is None else read_labels(scribbles)
    outlined = None if lesions is None else read_mask(lesions, may_be_empty=True)
    files += [volume.path for volume in (painted, outlined) if volume and volume.path]
    with using_threads(threads):
        rng = seeded(seed)
        subject = read_subject(images, mask, contrasts, chosen, rng)
        name = subject.prepared.brain.scan.name
        if space and subject.prepared.brain.warp is None:
            raise InputError(f"{name}: is too thin or small to warp to the template; leave out --space.")
        subject = replace(subject, paths=(*subject.paths, *files))
        if saved:
            learnt, flags = saved.suited_to(subject.prepared), saved.check(subject.prepared, subject.contrasts)
        else:
            log.info("Learning the predicates")
            learnt, flags = _fit(subject, classes, method, rng), []
        learnt, drawings = follow_drawings(learnt, subject, painted, outlined, rng)
        settings = Settings(
            mask=None if mask is None else subject.records[-1],
            atlas=subject.prepared.brain.warp is not None,
            classes=classes,
            model=saved.record if saved else None,
            vocabulary=terms,
            seed=int(seed),
            method=None if saved else method,
            space=SPACE if space else None,
            thickness=bool(thickness),
            scribbles=FileRecord(file=painted.name, sha256=painted.sha256) if painted else None,
            lesions=FileRecord(file=outlined.name, sha256=outlined.sha256) if outlined else None,
        )
        result = _apply(learnt, subject, settings, flags, drawings)
        if thickness:
            result = _with_thickness(result, name)
        return _with_template_space(result, name) if space else result


def _with_thickness(result: Result, name: str) -> Result:
    from mriseg.api.thickness import with_first_thickness  # it loads SciPy

    log.info("Measuring thickness")
    return with_first_thickness(result, name)


def _with_template_space(result: Result, name: str) -> Result:
    log.info("Warping to the template")
    assert result.atlas and result.warp
    field = fitted_field(name, result.model, result.grid, result.maps, result.atlas, result.warp)
    mni = TemplateSpace(field, result.atlas, result.model, result.grid, result.maps)
    summary = result.typed_summary.with_flags(mni.flags(result.volumes_ml))
    return replace(result, typed_summary=summary, template_space=lambda: mni)


def _apply(model: Model, subject: Subject, settings: Settings, flags: list[Flag], drawings: Drawings) -> Result:
    log.info("Labelling")
    evidence = gather_evidence(model, subject.prepared, drawings.lesions)
    classification = classify(model, evidence, reasons := ReasonGatherer(model, evidence))
    positions = subject.positions(subject.prepared.brain.mask)
    brain = subject.prepared.brain
    warp, voxel_ml = subject.storable_warp(), subject.grid.voxel_ml
    solid = looked_up(np.array([entry.tissue != "CSF" for entry in model.classes]), classification.classes)
    labels = model.labels_for(classification.classes)

    def whole_measures() -> Mapping[str, float | None]:
        head = {"icv_ml": brain.intracranial_ml, "etiv_ml": estimated_intracranial_ml(brain, solid)}
        return measure(model, evidence, classification.fractions, classification.atypical, voxel_ml, head)

    division, measures = side_by_side(lambda: divide(model, evidence, labels, classification.fractions), whole_measures)
    flags = flags + drawings.flags(labels)
    summary = summarise(subject, model, evidence, classification, division, measures, settings, flags)
    is_lesion = None if evidence.lesions is None else are_lesions(evidence.lesions)
    summary = with_lesions(summary, evidence, division, is_lesion, positions, subject.grid)
    masses = ambiguity(model, evidence, classification.classes) if settings.method == EVIDENTIAL_METHOD else {}
    maps = fresh_maps(subject.prepared, subject.grid, positions, model, classification, masses)
    maps |= structure_maps(division, positions, subject.grid) | lesion_maps(is_lesion, positions, subject.grid)
    return Result(
        subject.stem,
        summary,
        model,
        subject.grid,
        maps,
        lambda: (evidence, positions),
        lambda: warp,
        brain.atlas if brain.atlas and brain.atlas.is_shipped else None,
        subject.paths,
        reasons=reasons.finish(),
    )


def _fit(subject: Subject, classes: Classes, method: str, rng: np.random.Generator) -> Model:
    name = subject.prepared.brain.scan.name
    try:
        model = fit_model(subject.prepared, subject.contrasts, classes, rng, METHODS[method])
    except ValueError as error:
        raise SegmentationError(
            f"{name}: has too few distinct intensities for {classes} classes; ask for fewer."
        ) from error
    require_contrast(model, name)
    return model
