"""How a cohort's scans were processed: its methods paragraph, and the differences that bear on its volumes."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from mriseg.api.result import read_result
from mriseg.describe.methods_paragraph import methods_paragraph
from mriseg.describe.wording import listed
from mriseg.errors import InputError
from mriseg.io.results.summary import Summary

_MOST_KINDS = 16  # of processing that are described, since each opens one result
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")


def differences_of(summaries: Sequence[Summary | None]) -> dict[str, list[str | None]]:
    """By heading, what each scan was like, for each respect in which they are not all alike."""
    settings = Counter(_settings(summary) for summary in summaries if summary)
    numbers = {own: number for number, (own, _) in enumerate(settings.most_common(), 1)}

    def described(summary: Summary) -> dict[str, str]:
        return {
            "Contrasts": "+".join(image.contrast for image in summary.inputs),
            "Skull": "stripped beforehand" if summary.stripped else "whole head",
            "Mask": "supplied" if summary.settings.mask else "automatic",
            "Lesion mask": "supplied" if summary.settings.lesions else "automatic",
            "Hand edits": "edited" if summary.edited else "strokes" if summary.settings.scribbles else "none",
            "Settings": f"set {numbers[_settings(summary)]} (mriseg {summary.versions['mriseg']})",
        }

    scans = [described(summary) if summary else {} for summary in summaries]
    columns = {heading: [scan.get(heading) for scan in scans] for heading in max(scans, key=len)}
    return {heading: values for heading, values in columns.items() if len(set(values) - {None}) > 1}


def methods_of(
    rows: Sequence[dict[str, Any]], paths: Sequence[Path | None], summaries: Sequence[Summary | None]
) -> str:
    """The scans' own paragraphs as one. A sentence that is not true of them all says of how many it is."""
    alike: dict[Hashable, list[tuple[Path, Summary]]] = {}
    for path, summary in zip(paths, summaries, strict=True):
        if path and summary:
            alike.setdefault(_processing(summary), []).append((path, summary))
    counts, merged, described = Counter[str](), list[str](), 0
    for members in sorted(alike.values(), key=len, reverse=True)[:_MOST_KINDS]:
        with suppress(InputError):  # the next run redoes a result that has lost a file
            sentences = _sentences(*members[0])
            counts.update(dict.fromkeys(sentences, len(members)))
            merged, described = _interleaved(merged, sentences), described + len(members)
    total = sum(map(len, alike.values()))
    told = [each if counts[each] == total else f"{each[:-1]} ({_scans(counts[each])})." for each in merged]
    rest = [f"The methods of {_scans(total - described)} are only in their own reports."] * (described < total)
    return " ".join([_overview(rows), *["Each was processed as follows."] * bool(told), *told, *rest])


def _sentences(path: Path, summary: Summary) -> list[str]:
    """But for hand edits, which the overview counts."""
    result = read_result(path)
    return _SENTENCE_END.split(
        methods_paragraph(replace(summary, edited=False), result.model, result.evidence()[0].rates)
    )


def _interleaved(first: list[str], second: list[str]) -> list[str]:
    """Each sentence once, with those that stand in for one another side by side."""
    merged = []
    for _, start, stop, other_start, other_stop in SequenceMatcher(None, first, second).get_opcodes():
        merged += first[start:stop] + second[other_start:other_stop]
    return list(dict.fromkeys(merged))


def _overview(rows: Sequence[dict[str, Any]]) -> str:
    done = [row for row in rows if row["status"] == "ok"]
    people, ratings = len({row["subject"] for row in done}), Counter(row.get("qc") for row in done)
    sentences = [f"{_scans(len(done))} of {people:,} participant{'s' * (people != 1)} {_were(len(done))} segmented."]
    if failed := sum(row["status"] == "failed" for row in rows):
        sentences.append(f"Another {_scans(failed)} could not be.")
    if edited := sum(bool(row.get("edited")) for row in done):
        sentences.append(f"The labels of {_scans(edited)} were corrected by hand.")
    if ratings["pass"] or ratings["fail"]:
        unrated = len(done) - ratings["pass"] - ratings["fail"]
        counts = [f"{ratings['pass']:,} passed", f"{ratings['fail']:,} failed"]
        counts += [f"{unrated:,} {_were(unrated)} not rated"] * bool(unrated)
        sentences.append(f"On visual inspection, {listed(counts)}.")
    return " ".join(sentences)


def _settings(summary: Summary) -> Hashable:
    settings = summary.settings
    model = settings.model and settings.model.sha256
    return summary.versions["mriseg"], settings.atlas, settings.classes, settings.method, model


def _processing(summary: Summary) -> Hashable:
    """All that the paragraph depends on."""
    settings = summary.settings
    contrasts = tuple(image.contrast for image in summary.inputs)
    extras = map(bool, (settings.mask, settings.scribbles, settings.space, summary.regions))
    found = tuple(summary.tissues), tuple(summary.measures), summary.lesions and summary.lesions.seen_in
    return _settings(summary), contrasts, found, summary.stripped, summary.corrections, *extras


def _scans(count: int) -> str:
    return f"{count:,} scan{'s' * (count != 1)}"


def _were(count: int) -> str:
    return "was" if count == 1 else "were"
