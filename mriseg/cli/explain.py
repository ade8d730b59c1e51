"""Say why one voxel got its label."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="a folder with one result, or any file of a result")
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--voxel", type=int, nargs=3, metavar=("I", "J", "K"), help="array indices, counted from 0")
    where.add_argument(
        "--itksnap", type=int, nargs=3, metavar=("X", "Y", "Z"), help="ITK-SNAP's cursor position, counted from 1"
    )
    parser.add_argument("--json", action="store_true", help="print JSON")


def run(args: argparse.Namespace) -> None:
    from mriseg.api.result import load
    from mriseg.describe.explanation import require_voxel

    result = load(args.result)
    explanation = result.explain(args.voxel or require_voxel(args.itksnap, result.grid.shape, first=1))
    print(json.dumps(explanation, indent=2) if args.json else explanation)
