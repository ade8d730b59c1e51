"""An explanation laid out for reading. It is made from the JSON's keys alone, so the two cannot differ."""

import math
from collections.abc import Mapping, Sequence
from decimal import MIN_EMIN, Context, Decimal
from typing import Any

from mriseg.describe.wording import figure

_SMALLEST_PLAIN = 0.01
_TINY = Context(prec=2, Emin=MIN_EMIN)  # a truth can be far smaller than any float


def explanation_text(explanation: Mapping[str, Any]) -> str:
    voxel, predicates = tuple(explanation["voxel"]), explanation["predicates"]
    term = predicates[explanation["tissue"]]["term"] if predicates else "background"
    cursor = tuple(index + 1 for index in voxel)
    lines = [f"Voxel {voxel}, or {cursor} in ITK-SNAP: {term}, label {explanation['label']}", explanation["reason"]]
    if explanation["lesion"] and not explanation["lesion"]["is_lesion"]:
        lines.append(explanation["lesion"]["reason"])
    if explanation["edited_label"] is not None:
        label = explanation["edited_label"]
        terms = {0: "background"} | {predicate["label"]: predicate["term"] for predicate in predicates.values()}
        now = f"{terms[label]}, label {label}" if label in terms else f"label {label}"
        lines.append(f"It was changed afterwards, by hand, to {now}.")
    return "\n".join([*lines, "", *_facts(explanation), *_table(explanation)] if predicates else lines)


def format_truth(log_truth: float) -> str:
    if log_truth >= math.log(_SMALLEST_PLAIN):
        return f"{math.exp(log_truth):.3f}"
    return f"{_TINY.exp(Decimal(log_truth)):.1e}"


def _facts(explanation: Mapping[str, Any]) -> list[str]:
    values = (
        f"{name} {'missing' if value is None else figure(value, 4)}"
        for name, value in explanation["intensities"].items()
    )
    facts = {
        "Intensity": f"{', '.join(values)} (without shading and noise)",
        "Place": explanation["place"],
        "Uncertainty": f"{explanation['uncertainty']:.2f}",
    }
    return [f"{name:<13}{fact}" for name, fact in facts.items() if fact]


def _table(explanation: Mapping[str, Any]) -> list[str]:
    """Each predicate's interval of truth, largest share first, above those of its clauses. Mixtures follow."""
    ranks = {explanation["tissue"]: "winner, ", explanation["runner_up"]: "runner-up, "}
    rows = []
    if (lesion := explanation["lesion"]) and lesion["is_lesion"]:
        rows += [("", ""), (_interval(lesion["log_truth"]), f"lesion: {lesion['look']}")]
    ranked = sorted(explanation["predicates"].items(), key=lambda item: (item[0] not in ranks, -item[1]["score"]))
    for name, predicate in ranked:
        heading = (
            f"{predicate['term']}: {ranks.get(name, '')}share {predicate['share']:.0%}, score {predicate['score']:z.3f}"
        )
        rows += [("", ""), (_interval(predicate["log_truth"]), heading)]
        rows += [(_interval(clause["log_truth"]), f"  {clause['text']}") for clause in predicate["clauses"]]
    for mixture in explanation["mixtures"]:
        heading = f"mixture of {mixture['text']}: weight {mixture['weight']:.0%}"
        rows += [("", ""), (_interval(mixture["log_truth"]), heading)]
    rows.insert(1, ("Truth", "Predicate, and its clauses"))
    width = max(len(truth) for truth, _ in rows)
    return [f"{truth:<{width}}  {text}".rstrip() for truth, text in rows]


def _interval(logs: Sequence[float]) -> str:
    return f"[{', '.join(map(format_truth, logs))}]"
