"""Sort one head's voxels into CSF, grey matter and white matter."""

import argparse
import logging
from pathlib import Path
from typing import Any

from mriseg.cli.printing import format_volume, print_entry, tell_of_lesions, tell_of_structures


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "images", nargs="+", type=Path, metavar="IMAGE", help="contrasts of one head; the first sets the grid"
    )
    parser.add_argument("-o", "--out", type=Path, metavar="DIR", help="default: STEM_mriseg beside the first image")
    parser.add_argument("--mask", type=Path, metavar="FILE", help="the brain; by default it is found")
    parser.add_argument(
        "--scribbles",
        type=Path,
        metavar="FILE",
        help="strokes: 1 CSF, 2 GM, 3 WM, others lesions or new classes",
    )
    parser.add_argument("--lesions", type=Path, metavar="FILE", help="an expert's mask; by default they are found")
    add_options(parser)


def add_options(parser: argparse.ArgumentParser) -> None:
    """The options that do not belong to one scan."""
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results; hand edits are kept")
    parser.add_argument(
        "--contrast", action="append", metavar="NAME", help="T1w, T2w, PDw, FLAIR or your own, once for each image"
    )
    parser.add_argument(
        "--classes", type=_classes, default=3, metavar="N|auto", help="3 tissues (default), or clusters to discover"
    )
    parser.add_argument(
        "--method",
        default="t2-sfpc",
        metavar="NAME",
        help="how the prototypes are found: t2-sfpc (default), sfpc, t2-dfpc, fcm, ecm, ensemble, density-peaks, "
        "quasi-equivalence",
    )
    parser.add_argument("--model", type=Path, metavar="FILE", help="apply saved predicates, and learn none")
    parser.add_argument(
        "--vocabulary", metavar="FILE", help="a TOML file of your own terms, or `radiological`; changes no label"
    )
    atlas = parser.add_mutually_exclusive_group()
    atlas.add_argument("--atlas", type=Path, metavar="DIR", help="for infants and animals, in TemplateFlow's layout")
    atlas.add_argument("--no-atlas", action="store_true", help="for specimens, single slices and brains that have none")
    parser.add_argument("--space", metavar="MNI", help="also write GM and WM in template space, for morphometry")
    parser.add_argument("--threads", type=int, metavar="N", help="default: the available cores, up to 8")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of every random draw (default: 0)")
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress, only warnings")


def options(args: argparse.Namespace) -> dict[str, Any]:
    """What `add_options` parsed, as the keywords of `mriseg.segment`."""
    return {
        "contrasts": args.contrast,
        "classes": args.classes,
        "method": args.method,
        "model": args.model,
        "vocabulary": args.vocabulary,
        "atlas": args.atlas or not args.no_atlas,
        "space": args.space,
        "threads": args.threads,
        "seed": args.seed,
    }


def run(args: argparse.Namespace) -> None:
    from mriseg.api.segmentation import segment
    from mriseg.io import check_destination, stem_of
    from mriseg.io.paths import absolute

    first = absolute(args.images[0])
    stem = stem_of(first.name)
    out = args.out or first.parent / f"{stem}_mriseg"
    if first.exists():  # a mistyped image is the fault to report, not the folder beside it
        inputs = [*args.images, args.mask, args.model, args.scribbles, args.lesions]
        check_destination(out, stem, overwrite=args.overwrite, inputs=inputs)
    result = segment(args.images, mask=args.mask, scribbles=args.scribbles, lesions=args.lesions, **options(args))
    log = logging.getLogger("mriseg")
    log.info(f"Writing to {out}")
    result.save(out, overwrite=args.overwrite, threads=args.threads)
    volumes = {name: format_volume(volume) for name, volume in result.volumes_ml.items()}
    name_width, volume_width = max(map(len, volumes)), max(map(len, volumes.values()))
    for name, volume in volumes.items():
        print_entry(f"{name:<{name_width}}  {volume:>{volume_width}} mL  ", result.descriptions[name])
    tell_of_lesions(result.summary)
    tell_of_structures(result.structure_volumes_ml, result.stem)
    for flag in result.flags:
        log.warning(flag)


def _classes(text: str) -> int | str:
    return int(text) if text.isdecimal() else text
