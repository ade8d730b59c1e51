"""Write a result for FSL, SPM, MRtrix or fMRI, or on the grid of another image."""

import argparse
import json
from pathlib import Path

from mriseg.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("result", type=Path, metavar="RESULT", help="a folder with one result, or any file of a result")
    parser.add_argument(
        "--as", dest="kind", metavar="KIND", help="fast, spm, 5tt, masks, or fractions (the default with --like)"
    )
    parser.add_argument("-o", "--out", type=Path, metavar="DIR", help="a spectroscopy voxel needs none")
    parser.add_argument("--like", type=Path, metavar="IMAGE", help="average onto the grid of this aligned image")
    parser.add_argument(
        "--original",
        type=Path,
        metavar="IMAGE",
        help="the scan itself, for a whole-head _restore, which shows the face",
    )
    parser.add_argument("--name", help="takes the place of the stem in the files' names")
    parser.add_argument("--overwrite", action="store_true", help="replace files of the same names")
    parser.add_argument("--json", action="store_true", help="print the files, and a single voxel's fractions, as JSON")
    parser.add_argument("--threads", type=int, metavar="N", help="default: the available cores, up to 8")


def run(args: argparse.Namespace) -> None:
    from mriseg.api.result import load
    from mriseg.io.images.grid_reader import read_grid

    if not (args.kind or args.like):
        raise InputError("nothing was asked for; add --as fast, spm, 5tt or masks, or --like IMAGE.")
    is_one_voxel = args.like is not None and read_grid(args.like)[0].shape == (1, 1, 1)
    if args.out is None and (args.kind or not is_one_voxel):
        raise InputError("no folder was given for the files; add -o DIR.")
    result, paths = load(args.result), []
    if args.out is not None:
        options = {name: getattr(args, name) for name in ("like", "original", "name", "overwrite", "threads")}
        paths = result.export(args.kind or "fractions", args.out, **options)
    images = result.fractions_like(args.like) if is_one_voxel else {}
    fractions = {name: round(float(image.get_fdata()[0, 0, 0]), 4) for name, image in images.items()}
    if args.json:
        print(json.dumps({"files": list(map(str, paths))} | ({"fractions": fractions} if fractions else {}), indent=2))
        return
    if fractions and (outside := 1 - sum(fractions.values())) > 0.001:
        fractions["outside"] = outside
    print(*paths, *(f"{name:<8}{share:.4f}" for name, share in fractions.items()), sep="\n")
