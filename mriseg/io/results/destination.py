"""Works out whose files are in a result's way: mriseg's own, the user's, or the run's inputs."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

from mriseg.errors import InputError, OutputError
from mriseg.io.images.stored_image import sha256_of
from mriseg.io.names import one_line, split_extension
from mriseg.io.results.finding import PLAN_NAME, STAGING_ENDING, SUMMARY_ENDING, read_file_table

# A run that is given its mask or model would only write the same thing back, so the input can stand in for it.
_ENDINGS_THAT_AN_INPUT_CAN_SUPPLY = ("_desc-brain_mask.nii.gz", "_label-lesion_mask.nii.gz", "_model.json")


@dataclass(frozen=True)
class Destination:
    """The place of one result. Ownership goes by recorded names and hashes, never by a pattern on the stem."""

    folder: Path
    stem: str
    inputs: tuple[Path, ...]

    @property
    def summary(self) -> Path:
        return self.folder / f"{self.stem}{SUMMARY_ENDING}"

    @property
    def journal(self) -> Path:
        """Lists mriseg's files while there is no summary to, so that the next run can clear up after a kill."""
        return self.scratch("journal")

    @property
    def staging(self) -> Path:
        return self.folder / f".{self.stem}{STAGING_ENDING}"

    @property
    def plan(self) -> Path:
        return self.staging / PLAN_NAME

    def scratch(self, purpose: str) -> Path:
        return self.folder / f".{self.stem}.mriseg-{purpose}"

    def written_hashes(self) -> dict[str, list[str]]:
        """For each file of the earlier result, the hashes that it has if nobody has changed it."""
        hashes: dict[str, list[str]] = {}
        for record in (self.summary, self.journal):
            try:
                content = read_file_table(record)
            except InputError:  # absent, or not ours: then it vouches for nothing
                continue
            table, supplied = recorded_files(content)
            for name, recorded in table.items():
                if self.may_own(name) and name not in supplied:
                    hashes.setdefault(name, []).extend(recorded if isinstance(recorded, list) else [recorded])
            if record == self.summary:
                hashes[record.name] = [sha256_of([record])]
        return hashes

    def may_own(self, name: str) -> bool:
        return name.startswith((f"{self.stem}_", f"{self.stem}.")) and Path(name).name == name and name.isprintable()

    def in_the_way(self, names: Iterable[str], written: Iterable[str], *, overwrite: bool) -> tuple[set[str], set[str]]:
        """The present files to replace, and the inputs that stand in for outputs. Raises if the run may not go on."""
        written = set(written)
        present = {name for name in {*names, *written, self.summary.name} if os.path.lexists(self.folder / name)}
        supplied = {name for name in present if self._is_input(self.folder / name)}
        replaced = present - supplied
        # What a killed run left is no result, so it needs no permission to replace.
        protected = [self.summary.name] if self.summary.name in replaced else sorted(replaced - written)
        if protected and not overwrite:
            raise self.refusal(protected[0], "is already there; add --overwrite, or choose another folder with -o")
        for name in sorted(supplied):
            if not name.endswith(_ENDINGS_THAT_AN_INPUT_CAN_SUPPLY):
                raise self.refusal(name, "is an input, and this run would replace it; give a copy under another name")
        for name in sorted(replaced):
            if (self.folder / name).is_dir():
                raise self.refusal(
                    name, "is a folder where a result's file belongs; move it, or choose another with -o"
                )
        return replaced, supplied

    def unchanged(self, name: str, written: dict[str, list[str]]) -> bool:
        path = self.folder / name
        return name in written and path.is_file() and sha256_of([path]) in written[name]

    def refusal(self, name: str, reason: str) -> OutputError:
        return OutputError(one_line(f"{self.folder / name}: {reason}."))

    def _is_input(self, path: Path) -> bool:
        return path.exists() and any(source.exists() and path.samefile(source) for source in self.inputs)


def kept_path(path: Path) -> Path:
    """Where to keep a user's version of a file. The mark comes last, so that no pattern for outputs matches it."""
    base, extension = split_extension(path.name)
    if not extension:
        base, extension = path.stem, path.suffix
    candidates = (path.with_name(f"{base}_kept-{number}{extension}") for number in count(1))
    return next(candidate for candidate in candidates if not os.path.lexists(candidate))


def recorded_files(record: Mapping[str, Any]) -> tuple[dict[str, Any], set[str]]:
    """The hashes in a summary or journal, and the names among them that the user supplied. Empty before saving."""
    table, supplied = record.get("files", {}), record.get("supplied_files")
    return table, {name for name in table if isinstance(supplied, list) and name in supplied}


def journal_bytes(written: dict[str, list[str]], new: dict[str, str]) -> bytes:
    """A journal that vouches for both the earlier files and the new ones."""
    files = written | {name: [*written.get(name, []), digest] for name, digest in new.items()}
    return json.dumps({"files": files}).encode()
