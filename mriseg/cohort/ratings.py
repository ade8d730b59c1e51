"""OUT/qc.tsv, the user's rating of each result, and which labels each rating was given to. mriseg never writes it."""

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mriseg.cohort.inputs.entry import STATE_FOLDER, some_of
from mriseg.io.refusal import Unusable, naming
from mriseg.io.results.destination import kept_path
from mriseg.io.results.maps import LABELS, LESIONS, STRUCTURES, file_name
from mriseg.io.results.summary import Summary
from mriseg.io.tables.cells import is_blank
from mriseg.io.tables.sheet import read_sheet
from mriseg.io.whole_file import write_whole
from mriseg.log import log
from mriseg.report.group_content import Rating, Ratings

RATINGS = "qc.tsv"
PASS, FAIL, STALE = "pass", "fail", "stale"
_VERDICTS = {PASS: PASS, "passed": PASS, FAIL: FAIL, "failed": FAIL}
_MISNAMED = re.compile(r"qc( ?\(\d+\)|-\d+)?(\.(tsv|csv|txt|xlsx?))+", re.IGNORECASE)  # by a browser or a spreadsheet
_MEMORY = "ratings.json"
_EARLIER_LABELS = "earlier"  # the id of labels that were replaced before any table listed them


def labels_id(summary: Summary, stem: str) -> str:
    """It changes with the labels, structures or lesions. Its letter keeps a spreadsheet from taking it for a number."""
    hashes = [summary.files.get(file_name(stem, key)) for key in (LABELS, STRUCTURES, LESIONS)]
    return "L" + hashlib.sha256(ascii([*hashes, summary.edited_sha256]).encode()).hexdigest()[:8]


def take_up_ratings(out: Path, rows: Sequence[dict[str, Any]]) -> Ratings:
    """Fill each row's `qc` and `qc_note`, and remember which labels were rated."""
    path, memory = out / RATINGS, _remembered(out)
    present = {row["result"]: row["labels_id"] for row in rows if row["result"]}
    listed = memory["labels"] | present
    for other in sorted(out.glob("[qQ][cC]*")):
        if _MISNAMED.fullmatch(other.name) and not (path.exists() and other.samefile(path)):
            log.warning(f"{other.name} is not read; to use its ratings, save them as text in {RATINGS}.")
    typed = read_ratings(path, listed) if path.exists() else {}
    _keep_what_was_dropped(out, typed, listed)
    saved_at = path.stat().st_mtime if typed else 0.0
    if strays := [result for result in typed if result not in listed]:
        log.warning(f"{RATINGS} rates results that the table does not have: {some_of(strays)}.")

    def rated_labels(result: str, rating: Rating) -> str:
        """For a row that does not say: those that were there when it was written."""
        qc, note, rated = memory["ratings"].get(result, ("", "", ""))
        if rated and (qc, note) == (rating.qc, rating.note):
            return rated
        before, labels = memory["labels"].get(result), out / file_name(result, LABELS)
        if result in present and (
            before == present[result] or (labels.exists() and labels.stat().st_mtime <= saved_at)
        ):
            return present[result]
        return before or _EARLIER_LABELS

    ratings = {
        result: replace(rating, labels_id=rating.labels_id or rated_labels(result, rating))
        for result, rating in typed.items()
    }
    for row in rows:
        if rating := ratings.get(row["result"]):
            is_stale = rating.qc and rating.labels_id != row["labels_id"]
            row |= {"qc": STALE if is_stale else rating.qc or None, "qc_note": rating.note or None}
    if stale := [row["result"] for row in rows if row["qc"] == STALE]:
        log.warning(f"Labels have changed since they were rated, so their qc is {STALE}: {some_of(stale)}.")
    # A row that is taken out and put back is still the old rating.
    seen = memory["ratings"] | {name: (rating.qc, rating.note, rating.labels_id) for name, rating in ratings.items()}
    write_whole(out / STATE_FOLDER / _MEMORY, json.dumps({"labels": listed, "ratings": seen}).encode())
    return Ratings(ratings, saved_at)


def read_ratings(path: Path, results: Collection[str]) -> dict[str, Rating]:
    """By result, spelt as in `results` if it is among them."""
    if path.is_file() and not path.stat().st_size:
        return {}
    sheet, spellings = read_sheet(path, ["result"]), _spellings(results)
    result_key, qc_key, id_key = sheet.key("result"), sheet.key("qc"), sheet.key("labels_id")
    note_key = sheet.key("note", "notes", "qc_note", "comment", "comments")
    others = {key: title for key, title in sheet.titles.items() if key not in (result_key, qc_key, note_key, id_key)}
    found: dict[str, Rating] = {}
    with naming(path.name):
        if not qc_key:
            raise Unusable("has no column called `qc`", "name its columns result, qc and note")
        for line, row in sheet.rows.items():
            typed, word, note, rated = (_cell(row, key) for key in (result_key, qc_key, note_key, id_key))
            if (verdict := _VERDICTS.get(word.casefold().rstrip("."), "")) == "" and word:
                raise Unusable(f"line {line} has {word!r} for qc", f"write {PASS} or {FAIL}, or leave it empty")
            rating = Rating(verdict, note, rated.capitalize(), {title: row[key] for key, title in others.items()})
            if not (verdict or note or (typed and any(rating.others.values()))):
                continue
            if not typed:
                raise Unusable(f"line {line} names no result", "copy it from the result column of volumes.tsv")
            result = typed if typed in results else spellings.get(_plain(typed), typed)
            if (earlier := found.setdefault(result, rating)) != rating:
                if earlier.qc != rating.qc or earlier.labels_id != rating.labels_id:
                    raise Unusable(f"line {line} rates {typed} again, and differently", "keep one of the rows")
                found[result] = replace(earlier, note="; ".join(dict.fromkeys(filter(None, [earlier.note, note]))))
    return found


def _keep_what_was_dropped(out: Path, typed: Mapping[str, Rating], results: Collection[str]) -> None:
    """A file that a colleague saved from an older page would silently take away the ratings given since."""
    path, last = out / RATINGS, out / STATE_FOLDER / RATINGS
    before = read_ratings(last, results) if last.exists() else {}
    if dropped := [result for result, rating in before.items() if rating.qc and result not in typed]:
        write_whole(kept := kept_path(path), last.read_bytes())
        log.warning(f"{RATINGS} no longer rates {some_of(dropped)}, so its last version is kept as {kept.name}.")
    if typed or before:
        write_whole(last, path.read_bytes() if typed else b"")


def _cell(row: Mapping[str, str], key: str) -> str:
    """Without the apostrophe that kept a spreadsheet from running it."""
    cell = row.get(key, "")
    return "" if is_blank(cell) else re.sub(r"^'(?=[=+\-@])", "", " ".join(cell.split()))


def _spellings(results: Collection[str]) -> dict[str, str]:
    """Each result by its path and by its stem alone, unless two would share that spelling."""
    pairs = {(_plain(form), result) for result in results for form in (result, result.rpartition("/")[2])}
    counts = Counter(spelling for spelling, _ in pairs)
    return {spelling: result for spelling, result in pairs if counts[spelling] == 1}


def _plain(result: str) -> str:
    return unicodedata.normalize("NFC", result).casefold().replace("\\", "/").removeprefix("./")


def _remembered(out: Path) -> dict[str, dict[str, Any]]:
    """The `labels` of each result when the table was last written, and the `ratings` that have been seen."""
    with suppress(FileNotFoundError, ValueError):
        return json.loads((out / STATE_FOLDER / _MEMORY).read_bytes())
    return {"labels": {}, "ratings": {}}
