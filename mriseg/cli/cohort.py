"""Segment many scans, and gather their volumes into a table and a report."""

import argparse
from collections import Counter
from pathlib import Path

from mriseg.cli.measure import add_region_options
from mriseg.cli.segment import add_options, options

SOME_FAILED = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="INPUT", help="a BIDS data set, a folder of scans, or a manifest")
    parser.add_argument("out", type=Path, metavar="OUT", help="a rerun does only what is missing or has changed")
    parser.add_argument(
        "level", nargs="?", choices=("participant", "group"), help="as for a BIDS App; `group` only gathers results"
    )
    add_worker_options(parser)
    parser.add_argument("--pooled", action="store_true", help="learn one model from everyone, and apply it to each")
    parser.add_argument("--longitudinal", action="store_true", help="also measure each person's change between visits")
    add_region_options(parser)
    add_options(parser)


def add_worker_options(parser: argparse.ArgumentParser) -> None:
    """Whom to work on, and where."""
    parser.add_argument(
        "--participant-label",
        "--participant_label",
        action="extend",
        nargs="+",
        metavar="ID",
        help="only these people, with or without sub-",
    )
    parser.add_argument("-j", "--jobs", type=int, metavar="N", help="local processes; default: as many as fit")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, as in tcp://HOST:8786")


def run(args: argparse.Namespace) -> int:
    from mriseg.cohort.out_folder import CHANGE_TABLE, REPORT_NAME, TABLE
    from mriseg.cohort.parcellation import Parcellation
    from mriseg.cohort.running import Cohort
    from mriseg.cohort.table import FAILED

    given = options(args)
    cohort = Cohort(args.input, args.out, args.participant_label, given.pop("contrasts"), args.longitudinal)
    parcellation = Parcellation.of(args.regions, args.regions_space)
    how = {"jobs": args.jobs, "scheduler": args.scheduler, "progress": not args.quiet}
    if args.level != "group":
        cohort.segment(given, **how, pooled=args.pooled, overwrite=args.overwrite)
    unmeasured = cohort.measure_in(parcellation, **how) if parcellation else 0
    if args.longitudinal:
        unmeasured += cohort.compare_visits(given, **how, overwrite=args.overwrite)
    statuses = Counter(row["status"] for row in cohort.gather()[1])
    print(", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    print(args.out / TABLE, args.out / REPORT_NAME, *[args.out / CHANGE_TABLE] * args.longitudinal, sep="\n")
    return SOME_FAILED if statuses[FAILED] or unmeasured else 0
