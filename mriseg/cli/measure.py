"""Measure a result again after correcting its labels, or measure it by region."""

import argparse
import json
from pathlib import Path

from mriseg.cli.printing import format_volume, tell_of_lesions, tell_of_structures


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="a folder with one result, or any file of a result")
    parser.add_argument("--labels", type=Path, metavar="FILE", help="corrected labels (default: STEM_dseg.nii.gz)")
    add_region_options(parser)
    parser.add_argument("--json", action="store_true", help="print the summary")


def add_region_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--regions", type=Path, metavar="FILE", help="a parcellation, in the scan's space or in MNI")
    parser.add_argument("--regions-space", choices=("scan", "MNI"), help="default: told from the parcellation")


def run(args: argparse.Namespace) -> None:
    from mriseg.api.measuring import measure
    from mriseg.io.results.regions import regions_table_text

    result = measure(args.result, labels=args.labels, regions=args.regions, regions_space=args.regions_space)
    summary = result.typed_summary
    if args.json:
        print(json.dumps(result.summary, indent=2))
    elif args.regions and summary.regions:
        print(regions_table_text(summary.regions), end="")
    else:
        measured = {name.removesuffix("_ml"): ml for name, ml in summary.measures.items() if name.endswith("_ml")}
        volumes = result.volumes_ml | measured
        volumes["edited"] = summary.edited_ml
        width = max(map(len, volumes))
        for name, volume in volumes.items():
            print(f"{name:<{width}}  {'n/a' if volume is None else f'{format_volume(volume)} mL':>10}")
        tell_of_lesions(result.summary)
        tell_of_structures(result.structure_volumes_ml, result.stem)
