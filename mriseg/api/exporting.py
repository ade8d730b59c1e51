"""Writes a result as other tools would have, so that the scripts that follow those tools can run on it."""

import os
from pathlib import Path

import nibabel as nib

from mriseg.api.remeasuring import up_to_date
from mriseg.errors import InputError, OutputError
from mriseg.io import Grid, Source, read_scan, stem_of
from mriseg.io.exports.fast import fast_files
from mriseg.io.exports.five_tissues import five_tissue_files
from mriseg.io.exports.fractions import fraction_files
from mriseg.io.exports.layout import Layout
from mriseg.io.exports.masks import mask_files
from mriseg.io.exports.spm import spm_files
from mriseg.io.images.grid_reader import read_grid
from mriseg.io.names import one_line
from mriseg.io.results.result_data import ResultData
from mriseg.io.whole_file import check_file_destination, write_whole
from mriseg.log import log
from mriseg.parallel import in_parallel

KINDS = ("fast", "spm", "5tt", "masks", "fractions")


def export(
    result: ResultData,
    kind: str,
    folder: Path,
    *,
    like: Source | None,
    original: Source | None,
    name: str | None,
    overwrite: bool,
) -> list[Path]:
    """See `Result.export`. Nothing is written unless every file can be."""
    if kind not in KINDS:
        raise InputError(f"{kind!r} is not a kind of export; give one of {', '.join(KINDS)}.")
    if original is not None and (kind != "fast" or like is not None):
        raise InputError("--original is only for the _restore of --as fast, on the scan's own grid; leave it out.")
    if name is not None and stem_of(f"{name}_T1w") != name:
        raise InputError(f"{name!r} cannot start a file's name; give a plain name, and the folder with -o.")
    layout = _layout(result, name or result.stem, like)
    writers = {
        "fast": lambda: fast_files(layout, None if original is None else read_scan(original)),
        "spm": lambda: spm_files(layout),
        "5tt": lambda: five_tissue_files(layout),
        "masks": lambda: mask_files(layout),
        "fractions": lambda: fraction_files(layout),
    }[kind]()
    paths = [folder / file for file in writers]
    inputs = [Path(source) for source in (like, original, *result.inputs) if isinstance(source, str | os.PathLike)]
    for path in paths:
        if path.exists() and (
            path.name in result.typed_summary.files or any(map(path.samefile, filter(Path.exists, inputs)))
        ):
            raise OutputError(one_line(f"{path}: is an input or part of the result; choose another folder with -o."))
        check_file_destination(path, overwrite=overwrite)
    for path, content in zip(paths, in_parallel(lambda write: write(), writers.values()), strict=True):
        write_whole(path, content, overwrite=overwrite)
    return paths


def fractions_like(result: ResultData, image: Source) -> dict[str, nib.Nifti1Image]:
    layout = _layout(result, result.stem, image)
    return dict(zip(result.model.names, map(layout.grid.image, layout.shares(layout.classes)), strict=True))


def _layout(result: ResultData, name: str, like: Source | None) -> Layout:
    if like is None:
        return Layout(up_to_date(result), name)
    grid, like_name = read_grid(like)
    if _has_place(result.grid) and not _has_place(grid):
        raise InputError(f"{like_name}: its header does not say where it lies; convert it again, with its orientation.")
    for doubt in grid.doubts():
        log.warning(f"{like_name}: {doubt}.")
    return Layout(up_to_date(result), name, grid, like_name)


def _has_place(grid: Grid) -> bool:
    return bool(grid.header["qform_code"] or grid.header["sform_code"])
