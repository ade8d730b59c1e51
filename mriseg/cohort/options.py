"""`segment`'s options as a cohort holds them: checked once, fit to send to a worker, and with a digest."""

import inspect
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mriseg.api.segmentation import segment
from mriseg.cohort.execution.messages import collected_warnings
from mriseg.cohort.records import settings_digest
from mriseg.describe.vocabulary_file import SHIPPED
from mriseg.errors import InputError
from mriseg.io.atlas_files import find_atlas_files
from mriseg.io.images.stored_image import sha256_of
from mriseg.io.paths import absolute
from mriseg.io.results.saved_model import SavedModel

_OF_ONE_SCAN = ("mask", "scribbles", "lesions")


class _OptionsPassed(Exception):
    pass


class _NoImage(os.PathLike[str]):
    """`segment` checks its options before it reads an image, so this stops it just after."""

    def __fspath__(self) -> str:
        raise _OptionsPassed


def checked_options(given: Mapping[str, Any]) -> dict[str, Any]:
    """Every option but `contrasts`, with absolute paths. A bad one is refused here, and not once for each scan."""
    call = inspect.signature(segment).bind(_NoImage(), **given)
    call.apply_defaults()
    options = dict(call.kwargs)
    del options["contrasts"]
    for name in _OF_ONE_SCAN:
        if options.pop(name, None) is not None:
            raise InputError(f"`{name}` belongs to one scan; give it in a manifest's column of that name.")
    with suppress(_OptionsPassed), collected_warnings():
        segment(_NoImage(), **options)
    for name, value in options.items():
        names_file = isinstance(value, str) and (
            name in ("model", "atlas") or (name == "vocabulary" and value not in SHIPPED)
        )
        if names_file or isinstance(value, os.PathLike):
            options[name] = absolute(value)
    return options


def options_digest(options: Mapping[str, Any]) -> str:
    """Files count by what they hold, so that editing one redoes the scans and moving it does not."""

    def content(name: str, value: Any) -> Any:
        if name == "model" and value is not None:
            return SavedModel.of(value).record.sha256
        if name == "atlas" and isinstance(value, Path):
            files = find_atlas_files(value)
            return [files.name, files.sha256()]
        return sha256_of([value]) if isinstance(value, Path) else value

    return settings_digest({name: content(name, value) for name, value in options.items() if name != "threads"})
