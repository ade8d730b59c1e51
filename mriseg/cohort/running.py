"""A cohort from start to finish: find the scans, segment those that need it, and gather the table and the report."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from mriseg.cohort.change_table import write_change_tables
from mriseg.cohort.execution.job import update_scan
from mriseg.cohort.execution.messages import without_own_paths
from mriseg.cohort.execution.resources import plan
from mriseg.cohort.execution.workers import Failure, Item, check_jobs, run_each
from mriseg.cohort.group_report import write_group_report
from mriseg.cohort.hand_edits import is_due, record_after_edits
from mriseg.cohort.inputs.entry import STATE_FOLDER
from mriseg.cohort.inputs.people import people_of, warn_of_times
from mriseg.cohort.inputs.scans import Names, as_list, find_scans, of_participants
from mriseg.cohort.longitudinal import BYTES_PER_VISIT, Study, compare_visits
from mriseg.cohort.options import checked_options, options_digest
from mriseg.cohort.out_folder import CHANGE_TABLE, POOLED_MODEL, claim, describe_derivative, keeping_edits, lock
from mriseg.cohort.parcellation import Parcellation, measure_regions, write_regions_table
from mriseg.cohort.ratings import take_up_ratings
from mriseg.cohort.records import UNFINISHED, Record, read_record, record_path, summary_path, write_record
from mriseg.cohort.settings import Settings
from mriseg.cohort.structure_table import write_structure_table
from mriseg.cohort.table import OK, Row, data_frame, rows_of, write_table
from mriseg.errors import InputError
from mriseg.io.paths import absolute
from mriseg.io.results.change_summary import ChangeSummary
from mriseg.io.results.summary import Summary, read_summary
from mriseg.io.whole_file import write_whole, writing_to
from mriseg.log import log
from mriseg.model.prototype_methods import DEFAULT_METHOD

if TYPE_CHECKING:
    import pandas as pd

LEVELS = ("participant", "group")
_AFTER_LEARNING = ("model", "vocabulary", "space", "thickness")  # options that change no model


def run_cohort(
    source: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    participant_labels: Names = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    pooled: bool = False,
    longitudinal: bool = False,
    overwrite: bool = False,
    level: str = "participant",
    regions: str | os.PathLike[str] | None = None,
    regions_space: str | None = None,
    progress: bool = True,
    **options: Any,
) -> "pd.DataFrame":
    """Segment every scan that has no current result in `out`, and return what `out`/volumes.tsv then holds.

    A scan that fails raises nothing: its row has the `status` "failed", and a `reason`.

    Parameters
    ----------
    source
        A BIDS data set, a folder of scans, or a CSV or TSV manifest.
    participant_labels
        Segment only these people. The table keeps the rows that other runs made.
    jobs, scheduler
        How many local processes to use, by default what the cores and memory allow; or a Dask scheduler's address.
    pooled
        Learn one model from the whole cohort, keep it in `out`, and apply it to every scan.
    longitudinal
        Also measure each person's change between visits, as `change` does, into `out`/change.tsv and rates.tsv.
    overwrite
        Redo current results too, and the pooled model. Hand edits are kept under another name. Without it, no
        output is removed: maps in MNI space are kept up to date, and other files that nothing replaces are renamed.
    level
        "group" segments nothing, and only measures edited labels and gathers what is there.
    regions, regions_space
        A parcellation to measure every result in, as for `measure`. The volumes go to `out`/regions.tsv.
    options
        Those of `segment`. `contrasts` chooses which of a visit's images to use.
    """
    cohort = Cohort(source, out, participant_labels, options.pop("contrasts", None), longitudinal)
    if level not in LEVELS:
        raise InputError(f"{level!r} is not a level; give {' or '.join(LEVELS)}.")
    parcellation = Parcellation.of(regions, regions_space)
    if level == "participant":
        cohort.segment(options, jobs=jobs, scheduler=scheduler, pooled=pooled, overwrite=overwrite, progress=progress)
    if parcellation:
        cohort.measure_in(parcellation, jobs=jobs, scheduler=scheduler, progress=progress)
    if longitudinal:
        cohort.compare_visits(options, jobs=jobs, scheduler=scheduler, overwrite=overwrite, progress=progress)
    return data_frame(cohort.gather()[0])


def _summary_at(path: Path) -> Summary | None:
    with suppress(InputError):  # volumes.tsv tells of a lost one
        return read_summary(path)
    return None


class Cohort:
    """The scans of an input, of which this run answers for the `chosen`, and the folder of their results."""

    def __init__(
        self,
        source: str | os.PathLike[str],
        out: str | os.PathLike[str],
        participant_labels: Names,
        contrasts: Names,
        longitudinal: bool = False,
    ) -> None:
        self.source, self.out, self.contrasts = absolute(source), absolute(out), as_list(contrasts) or None
        self.scans = find_scans(self.source, contrasts=contrasts)
        self.chosen = of_participants(self.scans, participant_labels)
        # Now, so that a date that cannot be read is refused before the work. An earlier table is kept up to date.
        self.people = people_of(self.scans) if longitudinal or (self.out / CHANGE_TABLE).exists() else []

    def segment(
        self,
        given: Mapping[str, Any],
        *,
        jobs: int | None,
        scheduler: str | None,
        pooled: bool,
        overwrite: bool,
        progress: bool,
    ) -> None:
        options, out = checked_options(given), self.out
        if pooled and options["model"] is not None:
            raise InputError("--pooled learns a model; leave out --pooled or --model.")
        check_jobs(jobs)
        claim(out, self.source)
        if pooled:
            model = self._pooled_model(options, jobs, scheduler, overwrite)
            options |= {"model": model, "classes": 3, "method": DEFAULT_METHOD}
        settings = Settings.of(options)
        with writing_to(out):
            due = [scan for scan in self.chosen if overwrite or is_due(out, scan, settings.for_scan(out, scan).digest)]
        log.info(f"Segmenting {len(due)} of {len(self.chosen)} scans")
        processes, threads = plan(len(due), jobs, options["threads"])
        if scheduler is not None:  # a cluster's workers are sized by whoever starts them
            threads = options["threads"] or 1
        work = partial(update_scan, out, settings.with_options(threads=threads), overwrite)
        for scan, reason in self._failures(work, due, processes, scheduler, progress, "scan"):
            log.warning(f"{scan.stem} failed: {reason}")
            with writing_to(out):
                # An earlier result may still be there, with hand edits, so its origin is remembered.
                write_record(out, scan, replace(read_record(out, scan) or Record(settings.digest), failure=reason))

    def compare_visits(
        self, given: Mapping[str, Any], *, jobs: int | None, scheduler: str | None, overwrite: bool, progress: bool
    ) -> int:
        """Compare the visits of the chosen people whose change is not current. Returns how many could not be."""
        out, options, chosen, failures = self.out, checked_options(given), set(self.chosen), 0
        people = [person for person in self.people if person.scans[0] in chosen]
        warn_of_times(people)
        with writing_to(out):
            records = {scan: record_after_edits(out, scan) for scan in self.chosen}
        studies = [study for person in people if len((study := Study.of(out, person, records)).person.scans) > 1]
        due = [study for study in studies if overwrite or not isinstance(study.outcome(out), ChangeSummary)]
        log.info(f"Comparing the visits of {len(due)} of {len(studies)} people")
        most_visits = max((len(study.person.scans) for study in due), default=0)
        processes, threads = plan(len(due), jobs, options["threads"], most_visits * BYTES_PER_VISIT)
        threads = threads if scheduler is None else options["threads"] or 1
        work = partial(compare_visits, out, {"atlas": options["atlas"], "seed": options["seed"], "threads": threads})
        for study, reason in self._failures(work, due, processes, scheduler, progress, "person"):
            log.warning(f"The visits of {study.person.stem} were not compared: {reason}")
            with writing_to(out):
                study.note(out, Record(study.digest, failure=reason))
            failures += 1
        return failures

    def _failures(
        self,
        work: Callable[[Item], None],
        due: Sequence[Item],
        jobs: int,
        scheduler: str | None,
        progress: bool,
        unit: str,
    ) -> Iterator[tuple[Item, str]]:
        """Do the work, and yield each item that fails with the reason."""
        outcomes = run_each(work, due, jobs=jobs, scheduler=scheduler)
        with closing(outcomes), logging_redirect_tqdm([log] if log.handlers else []):
            for item, outcome in tqdm(outcomes, total=len(due), unit=unit, disable=not (progress and due)):
                if isinstance(outcome, Failure):
                    yield item, without_own_paths(outcome.reason, self.out)

    def measure_in(self, parcellation: Parcellation, *, jobs: int | None, scheduler: str | None, progress: bool) -> int:
        """Measure the chosen results that lack these regions. Returns how many could not be."""
        out, due, failures = self.out, [], 0
        for scan in self.chosen:
            record, summary = read_record(out, scan), _summary_at(summary_path(out, scan))
            if record and not record.failure and summary and not parcellation.gave(summary.regions):
                due.append(scan)
        log.info(f"Measuring {len(due)} scans in {parcellation.path.name}")
        processes, threads = plan(len(due), jobs)
        work = partial(measure_regions, out, parcellation, threads if scheduler is None else 1)
        for scan, reason in self._failures(work, due, processes, scheduler, progress, "scan"):
            log.warning(f"{scan.stem} was not measured in the regions: {reason}")
            failures += 1
        return failures

    def gather(self) -> tuple[list[Row], list[Row]]:
        """Write the tables and the report. Returns all their rows, and the rows of the chosen scans."""
        out, chosen = self.out, {scan.stem for scan in self.chosen}
        if not (out / STATE_FOLDER).is_dir():
            raise InputError(f"{out.name}: holds no cohort's results to gather; run the participant level first.")
        with writing_to(out), lock(out, "table"):
            records = {scan: record_after_edits(out, scan) for scan in self.scans}
            shown = [scan for scan, record in records.items() if record or scan.stem in chosen]
            rows, listed = rows_of(out, {scan: records[scan] for scan in shown}), {scan.subject for scan in shown}
            ratings = take_up_ratings(out, rows)
            write_table(out, rows)
            if shown[0].bids_folder:
                contrasts = {name for scan in shown for name in scan.contrasts}
                describe_derivative(out, contrasts, any(row["icv_ml"] for row in rows))
            done = [
                summary_path(out, scan) if row["status"] == OK else None for scan, row in zip(shown, rows, strict=True)
            ]
            summaries = [_summary_at(path) if path else None for path in done]
            write_structure_table(out, rows, summaries)
            write_regions_table(out, rows, summaries)
            if people := [person for person in self.people if person.scans[0].subject in listed]:
                write_change_tables(out, people, [Study.of(out, person, records) for person in people])
            write_group_report(out, rows, done, summaries, ratings)
        self._warn_of_mixtures([record for record in records.values() if record and not record.failure], rows)
        return rows, [row for scan, row in zip(shown, rows, strict=True) if scan.stem in chosen]

    def _warn_of_mixtures(self, records: Sequence[Record], rows: Sequence[Row]) -> None:
        if len({record.settings for record in records} - {UNFINISHED}) > 1:
            log.warning("The table mixes results of different settings or versions; rerun everyone to make them alike.")
        if len(kinds := sorted({row["contrasts"] for row in rows} - {None})) > 1:
            log.warning(f"The scans differ in their contrasts ({', '.join(kinds)}); --contrast keeps to the same ones.")
        known = {record_path(self.out, scan) for scan in self.scans}
        if strays := set(record_path(self.out, self.scans[0]).parent.glob("*.json")) - known:
            log.warning(f"Results that the input no longer lists are left out: {len(strays)}, as {min(strays).stem}.")

    def _pooled_model(self, options: dict[str, Any], jobs: int | None, scheduler: str | None, overwrite: bool) -> Path:
        """Of everyone, whoever is chosen, so that jobs that share OUT share it. New scans do not change old volumes."""
        from mriseg.cohort.pooled_fit import fit

        path, note = self.out / POOLED_MODEL, self.out / STATE_FOLDER / "pooled"
        learning = {name: value for name, value in options.items() if name not in _AFTER_LEARNING}
        key = options_digest(learning | {"contrasts": self.contrasts})
        with writing_to(self.out), lock(self.out, "pooled"):
            if overwrite or not (path.exists() and note.exists() and note.read_text() == key):
                model = fit(self.source, jobs=jobs, scheduler=scheduler, contrasts=self.contrasts, **learning)
                note.unlink(missing_ok=True)
                with keeping_edits(self.out, POOLED_MODEL):
                    model.save(path, overwrite=True)
                write_whole(note, key.encode())
        return path
