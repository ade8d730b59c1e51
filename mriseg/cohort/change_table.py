"""change.tsv, with a row for each scan, and rates.tsv, with a row for each person who has a rate per year."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mriseg.api.change_result import REPORT
from mriseg.cohort.inputs.entry import CohortScan
from mriseg.cohort.inputs.people import Person
from mriseg.cohort.longitudinal import Study
from mriseg.cohort.out_folder import CHANGE_TABLE, RATES_TABLE
from mriseg.cohort.table import FAILED, OK, PENDING, Row, definition_of, write_with_dictionary
from mriseg.io.results.change_summary import ByName, ChangeSummary, VisitSummary
from mriseg.measures.change.regions import MAIN_MEASURES

SINGLE, LEFT_OUT = "single", "left-out"
_PERCENT, _PER_YEAR = "_percent", "_percent_per_year"
_COLUMNS = {
    "status": f"{OK}, {FAILED}, {PENDING}, {LEFT_OUT} for a scan with no result, or {SINGLE} for a person's only one.",
    "baseline": "The session that the change is measured from, which is the person's first with a result.",
    "visits": "How many visits the rates are fitted through.",
    "years": "Since the baseline; in rates.tsv, that of the last visit.",
    "new_lesions": "How many white-matter lesions have appeared since the baseline.",
    "new_lesions_ml": "Their volume.",
    "grown_lesions": "How many of the baseline's lesions have grown.",
    "grown_lesions_ml": "The volume that they gained.",
    "scanner_scale_percent": "The change in the skull's volume, which was removed; n/a without a skull.",
    "flags": "Reasons to look at the person's page before using the numbers.",
    "reason": "Why the scan has no change.",
    "page": "The person's page, counted from this folder.",
}
_REASONS = {
    SINGLE: "the person has no other scan with a result.",
    LEFT_OUT: "it has no result; volumes.tsv says why.",
    PENDING: "the visits, as they now are, have not been compared; run with --longitudinal.",
}


def write_change_tables(out: Path, people: Sequence[Person], studies: Sequence[Study]) -> list[Row]:
    """`studies` has each person's. Returns the rows of change.tsv."""
    rows, rates = [], []
    for person, study in zip(people, studies, strict=True):
        outcome = study.outcome(out) if len(study.person.scans) > 1 else None
        rows += [(scan, _row(scan, study, outcome)) for scan in person.scans]
        if isinstance(outcome, ChangeSummary) and outcome.rate_percent_per_year:
            rates.append((study.person.scans[0], _rate_row(study, outcome, outcome.rate_percent_per_year)))
    _write(out, CHANGE_TABLE, rows)
    if rates or (out / RATES_TABLE).exists():  # a table needs a row, so one that has lost its last keeps a blank one
        _write(out, RATES_TABLE, rates or [(people[0].scans[0], {"subject": people[0].subject, "visits": None})])
    return [row for _, row in rows]


def _row(scan: CohortScan, study: Study, outcome: ChangeSummary | str | None) -> Row:
    scans = study.person.scans
    row: Row = {"subject": scan.subject, "session": scan.session or None, "status": OK, "baseline": None, "years": None}
    row |= dict.fromkeys(name + ending for ending in (_PERCENT, _PER_YEAR) for name in MAIN_MEASURES)
    row |= dict.fromkeys(name for name in _COLUMNS if name not in (*row, "visits")) | {"flag_codes": None}
    if scan not in scans or outcome is None:
        status = LEFT_OUT if scan not in scans else SINGLE if len(scans) == 1 else PENDING
        return row | {"status": status, "reason": _REASONS[status]}
    if isinstance(outcome, str):
        return row | {"status": FAILED, "reason": outcome}
    visit = outcome.visits[scans.index(scan)]
    row |= {"baseline": scans[0].session or None, "years": visit.years, **_of_person(study, outcome)}
    row |= {"scanner_scale_percent": visit.scanner_scale_percent, **_lesions(visit)}
    return row | _named(visit.change_percent, _PERCENT) | _named(visit.change_percent_per_year or {}, _PER_YEAR)


def _rate_row(study: Study, summary: ChangeSummary, rates: ByName) -> Row:
    row = {"subject": study.person.subject, "visits": len(summary.visits), "years": summary.visits[-1].years}
    main = {name: rates[name] for name in MAIN_MEASURES}
    return row | _named(main, _PER_YEAR) | _of_person(study, summary) | _named(rates, _PER_YEAR)


def _of_person(study: Study, summary: ChangeSummary) -> Row:
    return {
        "flags": " ".join(summary.flags) or None,
        "flag_codes": " ".join(summary.flag_codes) or None,
        "page": (study.folder / REPORT).as_posix(),
    }


def _lesions(visit: VisitSummary) -> Row:
    if (found := visit.lesions) is None:
        return {}
    counts = {"new_lesions": found.new_count, "grown_lesions": found.grown_count}
    return counts | {"new_lesions_ml": found.new_ml, "grown_lesions_ml": found.grown_ml}


def _named(values: ByName, ending: str) -> Row:
    return {name + ending: value for name, value in values.items()}


def _write(out: Path, table: str, scans_and_rows: Sequence[tuple[CohortScan, Row]]) -> None:
    """The user's own columns come last, under another name if theirs is taken."""
    ours = dict.fromkeys(name for _, row in scans_and_rows for name in row)
    titles = {title: _free_title(title, ours) for scan, _ in scans_and_rows for title, _ in scan.extra}
    blank = ours | dict.fromkeys(titles.values())
    rows = [blank | row | {titles[title]: cell or None for title, cell in scan.extra} for scan, row in scans_and_rows]
    dictionary = dict(_definitions(list(ours), table))
    dictionary |= {title: {"Description": "Carried through from the input."} for title in titles.values()}
    write_with_dictionary(out, table, rows, dictionary)


def _free_title(title: str, taken: Row) -> str:
    return _free_title(f"input_{title}", taken) if title in taken else title


def _definitions(names: Sequence[str], table: str) -> Iterator[tuple[str, dict[str, str]]]:
    yearly = "the least-squares slope through the visits" if table == RATES_TABLE else "the change divided by `years`"
    for name in names:
        if name in _COLUMNS:
            yield name, {"Description": _COLUMNS[name]} | ({"Units": "mL"} if name.endswith("_ml") else {})
        elif name.endswith(_PER_YEAR):
            meaning = f"Change in the volume of {name.removesuffix(_PER_YEAR)} from the baseline, per year: {yearly}."
            yield name, {"Description": meaning, "Units": "%/year"}
        elif name.endswith(_PERCENT):
            meaning = f"Change in the volume of {name.removesuffix(_PERCENT)} from the baseline."
            yield name, {"Description": meaning, "Units": "%"}
        else:
            yield name, definition_of(name, ())
