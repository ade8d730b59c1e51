"""Measure how one person's brain has changed between two or more visits."""

import argparse
import json
import logging
import os
from pathlib import Path

from mriseg.cli.printing import print_entry


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "visits", nargs="+", metavar="VISIT", help="a scan, a result, or a visit's contrasts joined by commas"
    )
    parser.add_argument("-o", "--out", type=Path, required=True, metavar="DIR", help="gets change_report.html")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier comparison")
    parser.add_argument("--json", action="store_true", help="print the summary in place of the sentences")
    times = parser.add_mutually_exclusive_group()
    times.add_argument("--dates", nargs="+", metavar="DATE", help="one for each visit, as in 2024-03-31, for rates")
    times.add_argument("--ages", nargs="+", metavar="YEARS", help="one for each visit, in place of dates")
    parser.add_argument("--contrast", action="append", metavar="NAME", help="once for each image of a visit")
    atlas = parser.add_mutually_exclusive_group()
    atlas.add_argument("--atlas", type=Path, metavar="DIR", help="for infants and animals, as for `segment`")
    atlas.add_argument("--no-atlas", action="store_true", help="for stripped brains that have none")
    parser.add_argument("--threads", type=int, metavar="N", help="as for `segment`")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="as for `segment`")
    parser.add_argument("-q", "--quiet", action="store_true", help="show only warnings and the answer")


def run(args: argparse.Namespace) -> None:
    from mriseg.api.change import change
    from mriseg.api.change_result import REPORT
    from mriseg.io import check_destination
    from mriseg.io.results.change_summary import STEM

    check_destination(args.out, STEM, overwrite=args.overwrite, inputs=[])
    found = change(
        list(map(_files_of, args.visits)),
        dates=args.dates,
        ages=args.ages,
        contrasts=args.contrast,
        atlas=args.atlas or not args.no_atlas,
        threads=args.threads,
        seed=args.seed,
    )
    log = logging.getLogger("mriseg")
    log.info(f"Writing {args.out / REPORT} and the maps beside it")
    found.save(args.out, overwrite=args.overwrite, threads=args.threads)
    if args.json:
        print(json.dumps(found.summary, indent=2))
    else:
        for paragraph in found.description.splitlines():
            print_entry("", paragraph)
    for flag in found.flags:
        log.warning(flag)


def _files_of(visit: str) -> str | list[str]:
    """A name that has a comma in it, and exists, is one file."""
    parts = visit.split(",")
    return visit if os.path.lexists(visit) or not os.path.lexists(parts[0]) else parts
