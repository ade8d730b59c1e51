"""Models of many scans: gathering them, merging those of several sites, and saving them."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mriseg.errors import InputError
from mriseg.io.names import one_line
from mriseg.io.results.model_file import check_model_destination, model_bytes, pool_bytes, read_pool
from mriseg.io.results.saved_model import ModelSource
from mriseg.io.whole_file import write_whole
from mriseg.log import log
from mriseg.model.model import Mode, Model
from mriseg.model.pooling import as_member, count_strays, pool
from mriseg.parallel import using_threads

MOST_MEMBERS = 500  # scans; their median is then within about 0.06 standard deviations of everyone's


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class PooledModel(Model):
    """Predicates learnt from many scans. Give it to `segment` as `model`, or to `merge`."""

    members: tuple[Model, ...]  # each scan's maps and prototypes, in an order that says nothing of the scans
    choose_count: bool  # whether BIC chose the number of classes
    failures: Mapping[str, str] = field(default_factory=dict)  # why `fit` left out each scan; never saved

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> Path:
        """Write the model file, all or nothing. An existing model is replaced only with `overwrite`."""
        check_model_destination(Path(path), overwrite=overwrite)
        write_whole(Path(path), pool_bytes(self, self.members, self.choose_count), overwrite=overwrite)
        return Path(path)

    def __repr__(self) -> str:
        return f"<mriseg.PooledModel {self.outline}>"

    @property
    def outline(self) -> str:
        scans = f"{len(self.members)} scan{'s' if self.members[1:] else ''}"
        return f"{', '.join(self.names)} on {' + '.join(self.contrasts)}, from {scans}"


class Gathering:
    """Members of one kind. Past MOST_MEMBERS it keeps those of lowest hash.

    That is a fair sample which depends on neither order nor grouping, so merging sites equals fitting them together.
    """

    def __init__(self, choose_count: bool) -> None:
        self._choose_count = choose_count
        self._members: dict[bytes, Model] = {}
        self._repeats = 0

    def add(self, member: Model) -> None:
        digest = hashlib.sha256(model_bytes(member)).digest()
        self._repeats += digest in self._members
        self._members[digest] = member
        if len(self._members) > MOST_MEMBERS:
            del self._members[max(self._members)]

    def pooled(self, failures: Mapping[str, str]) -> PooledModel:
        members = tuple(self._members[digest] for digest in sorted(self._members))
        try:
            with using_threads(1):
                model = pool(members, choose_count=self._choose_count)
        except ValueError as error:
            raise InputError("a scan has too few distinct intensities for so many classes; ask for fewer.") from error
        if self._repeats:
            log.warning(f"{self._repeats} of the scans repeated another exactly, and each counts once.")
        if strays := count_strays(model, members):
            log.warning(
                f"The tissues of {strays} of {len(members)} scans lie far from the pooled ones; "
                "if they have another protocol, fit them apart."
            )
        return PooledModel(**vars(model), members=members, choose_count=self._choose_count, failures=failures)


def kind_of(member: Model, choose_count: bool) -> str:
    """In words, all that scans must share to be pooled."""
    count = "an automatic number of" if choose_count else len(member.classes)
    classes = "tissues" if member.mode is Mode.TISSUES else f"{count} discovered classes"
    classes += "".join(f" and {entry.long_name}" for entry in member.classes if entry.label)
    atlas = f"with the atlas {one_line(member.atlas)}" if member.atlas else "without the atlas"
    return f"{classes} on {' + '.join(member.contrasts)} {atlas}"


def merge(*models: ModelSource | Sequence[ModelSource]) -> PooledModel:
    """Pool models into the one that `fit` would learn from all their scans. Writes nothing.

    Each is a file or a model, from `fit`, from `merge` or from one scan's result. They may come as one list.
    """
    sources = [
        each for given in models for each in ([given] if isinstance(given, str | os.PathLike | Model) else given)
    ]
    if len(sources) < 2:
        raise InputError("merging needs two or more models; give each site's.")
    opened = [_opened(source, number) for number, source in enumerate(sources, 1)]
    first_name, first_members, choose_count = opened[0]
    wanted, gathering = kind_of(first_members[0], choose_count), Gathering(choose_count)
    for name, members, chosen in opened:
        for member in members:
            if (kind := kind_of(member, chosen)) != wanted:
                raise InputError(
                    f"{name}: has {kind}, but {first_name} has {wanted}; fit both with the same contrasts and options."
                )
            gathering.add(member)
    return gathering.pooled({})


def _opened(source: ModelSource, number: int) -> tuple[str, Sequence[Model], bool]:
    """A name for messages, the members, and whether BIC chooses the number of their classes."""
    name = f"model {number}" if isinstance(source, Model) else one_line(os.fspath(source))
    if isinstance(source, PooledModel):
        return name, source.members, source.choose_count
    model, members, choose_count = (source, (), False) if isinstance(source, Model) else read_pool(source)
    if not (members or any(book.weights.any() for book in model.codebooks)):
        raise InputError(f"{name}: has predicates but no codebooks; give the file that `mriseg fit` wrote.")
    with using_threads(1):
        return name, members or [as_member(model)], choose_count
