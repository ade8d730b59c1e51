"""The paper's distributed clustering over a cohort: workers reduce scans to codebooks, and only those are pooled."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial
from typing import Any

from tqdm import tqdm

from mriseg.api.merging import Gathering, PooledModel, kind_of
from mriseg.api.segmentation import segment
from mriseg.cohort.execution.resources import plan
from mriseg.cohort.execution.workers import Failure, run_each
from mriseg.cohort.inputs.entry import CohortScan
from mriseg.cohort.inputs.scans import Names, find_scans
from mriseg.cohort.options import checked_options
from mriseg.errors import InputError
from mriseg.log import log
from mriseg.model.model import Mode, Model
from mriseg.model.pooling import as_member
from mriseg.model.prototype_methods import DEFAULT_METHOD
from mriseg.parallel import using_threads


def fit(
    source: str | os.PathLike[str],
    *,
    participant_labels: Names = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **segment_options: Any,
) -> PooledModel:
    """Learn one set of predicates from a BIDS data set, a folder of scans or a manifest. Writes nothing.

    A scan that fails, or has other contrasts than most, is left out with a warning, and is in the model's `failures`.

    Parameters
    ----------
    jobs
        Local processes. By default, as many as the cores and the memory allow.
    scheduler
        The address of a Dask scheduler, whose workers then do the work.
    segment_options
        Those of `segment`, but for `model`.
    """
    if segment_options.get("model") is not None:
        raise InputError("a model cannot be given when one is to be learnt; leave it out, or use `mriseg merge`.")
    scans = find_scans(source, participant_labels, segment_options.pop("contrasts", None))
    options = checked_options(segment_options)
    if Mode.asked_for(options["classes"]) is Mode.DISCOVERY and options["method"] != DEFAULT_METHOD:
        raise InputError(f"only {DEFAULT_METHOD} discovers classes across scans; leave out --method or --classes.")
    if scheduler is None:
        jobs, options["threads"] = plan(len(scans), jobs, options["threads"])
    else:
        options["threads"] = options["threads"] or 1
    log.info(f"Learning from {len(scans)} scans")
    with closing(run_each(partial(_member_of, options), scans, jobs=jobs, scheduler=scheduler)) as outcomes:
        shown = tqdm(outcomes, total=len(scans), unit="scan", disable=not log.isEnabledFor(logging.INFO))
        return _of_the_usual_kind(shown, options["classes"] == "auto")


def _of_the_usual_kind(outcomes: Iterable[tuple[CohortScan, Model | Failure]], choose_count: bool) -> PooledModel:
    gatherings: dict[str, Gathering] = defaultdict(partial(Gathering, choose_count))
    stems: dict[str, list[str]] = defaultdict(list)
    failures = {}
    for scan, outcome in outcomes:
        if isinstance(outcome, Failure):
            failures[scan.stem] = outcome.reason
        else:
            kind = kind_of(outcome, choose_count)
            gatherings[kind].add(outcome)
            stems[kind].append(scan.stem)
    if not stems:
        raise InputError(f"no scan could be learnt from; {min(failures)} is the first: {failures[min(failures)]}")
    usual = max(sorted(stems), key=lambda kind: len(stems[kind]))
    for kind in stems.keys() - {usual}:
        reason = f"gives {kind}, but the model has {usual}; choose the images with --contrast, or fit it apart."
        failures |= dict.fromkeys(stems[kind], reason)
    failures = dict(sorted(failures.items()))
    for stem, reason in failures.items():
        log.warning(f"{stem} is left out of the model: {reason}")
    return gatherings[usual].pooled(failures)


def _member_of(options: Mapping[str, Any], scan: CohortScan) -> Model:
    model = segment(scan.images, **{**options, **scan.keywords, "space": None}).model
    with using_threads(1):
        return as_member(model)
