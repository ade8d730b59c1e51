"""Which files of a folder in TemplateFlow's layout make an atlas."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mriseg.atlas.atlas import TISSUES
from mriseg.io.images.stored_image import sha256_of
from mriseg.io.names import one_line
from mriseg.io.refusal import Unusable, naming
from mriseg.io.tables.region_names import table_beside

_NAME = re.compile(r"(tpl-[^_]+(?:_[A-Za-z0-9]+-[^_]+)*)_([A-Za-z0-9]+)\.nii(?:\.gz)?")
_NOT_TEMPLATES = ("mask", "probseg", "dseg", "xfm")
_USUAL_CONTRASTS = ("T1w", "T2w")
_LAYOUT = "docs/atlases.md lists an atlas's files"


@dataclass(frozen=True)
class AtlasFiles:
    """`unused_regions` says why a folder that has label images gives no regions."""

    name: str
    template: Path
    mask: Path
    tissues: tuple[Path, ...]
    regions: Path | None
    unused_regions: str | None

    def sha256(self) -> str:
        """Of what the files hold, so that a moved or copied atlas is the same one."""
        table = self.regions and table_beside(self.regions)
        with naming(self.name):
            return sha256_of(list(filter(None, [self.template, self.mask, *self.tissues, self.regions, table])))


@dataclass(frozen=True)
class _File:
    path: Path
    entities: dict[str, str]
    suffix: str

    @property
    def subject(self) -> str | None:
        """What a mask or a probability is of. TemplateFlow says it with either entity."""
        return self.entities.get("label", self.entities.get("desc"))

    @property
    def extras(self) -> dict[str, str]:
        return {key: value for key, value in self.entities.items() if key not in ("tpl", "cohort", "res")}

    @property
    def is_fetched(self) -> bool:
        """TemplateFlow's client leaves an empty file, and DataLad a broken link, for what it has not downloaded."""
        return self.path.is_file() and self.path.stat().st_size > 0


def find_atlas_files(folder: Path) -> AtlasFiles:
    with naming(one_line(folder.name or str(folder))):
        files = _files_in(folder)
        name = _name_of(files)

        def needed(ending: str, candidates: Iterable[_File]) -> Path:
            if (best := _best(candidates)) is None:
                raise Unusable(f"lacks tpl-{name}_{ending}", f"add it ({_LAYOUT})")
            if not best.is_fetched:
                raise Unusable(f"{best.path.name} is empty", "download it with TemplateFlow's client or `datalad get`")
            return best.path

        def of(subject: str, suffix: str) -> list[_File]:
            return [file for file in files if (file.subject, file.suffix) == (subject, suffix)]

        templates = (file for file in files if file.suffix not in _NOT_TEMPLATES)
        return AtlasFiles(
            name,
            needed("T1w.nii.gz, or a template of another contrast", templates),
            needed("desc-brain_mask.nii.gz", of("brain", "mask")),
            tuple(needed(f"label-{tissue}_probseg.nii.gz", of(tissue, "probseg")) for tissue in TISSUES),
            *_regions([file for file in files if file.suffix == "dseg" and file.is_fetched]),
        )


def _files_in(folder: Path) -> list[_File]:
    if not folder.is_dir():
        raise Unusable(
            "is not a folder" if folder.exists() else "does not exist", f"give the atlas's folder ({_LAYOUT})"
        )
    files = [
        _File(path, dict(pair.split("-", 1) for pair in match[1].split("_")), match[2])
        for path in sorted(folder.iterdir())
        if (match := _NAME.fullmatch(path.name))
    ]
    if files:
        return [file for file in files if "hemi" not in file.entities] or files
    if inner := sorted(path.name for path in folder.glob("*/") if path.name.startswith(("cohort-", "tpl-"))):
        raise Unusable("holds folders of atlases", f"give one of them, such as {inner[0]}")
    raise Unusable("has no image named like tpl-X_T1w.nii.gz", f"give an atlas's folder ({_LAYOUT})")


def _name_of(files: list[_File]) -> str:
    """Such as `UNCInfant_cohort-1`. Ages and species must never be mixed by chance."""
    templates = sorted({file.entities["tpl"] for file in files})
    cohorts = sorted({f"cohort-{file.entities['cohort']}" for file in files if "cohort" in file.entities})
    for kinds in (templates, cohorts):
        if len(kinds) > 1:
            raise Unusable(f"holds both {kinds[0]} and {kinds[1]}", "give each atlas a folder of its own")
    return one_line("_".join(templates + cohorts))


def _best(files: Iterable[_File]) -> _File | None:
    """Of those that were downloaded, the plainest, and then the first resolution, which is usually the finest."""

    def rank(file: _File) -> tuple[bool, int, bool, str]:
        resolution = file.entities.get("res", "").zfill(8)
        return not file.is_fetched, len(file.extras), file.suffix not in _USUAL_CONTRASTS, resolution

    return min(files, key=rank, default=None)


def _regions(files: list[_File]) -> tuple[Path | None, str | None]:
    named = [file for file in files if table_beside(file.path)]
    if (best := _best(named)) is None:
        return None, f"{files[0].path.name} has no .tsv of names beside it" if files else None
    if rival := next((file for file in named if best.extras and file.extras != best.extras), None):
        return None, f"{best.path.name} and {rival.path.name} are different sets of regions; keep one"
    return best.path, None
