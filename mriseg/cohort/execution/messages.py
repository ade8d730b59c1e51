"""What is said about a scan, caught and made fit for the table."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mriseg.log import log


def without_own_paths(message: str, out: Path) -> str:
    """The table is shared, and paths tell a user's name."""
    return message.replace(str(out), "OUT").replace(f"{Path.home()}{os.sep}", f"~{os.sep}")


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Nothing is printed meanwhile. For this thread alone, since a Dask worker may run several scans at once."""
    warnings: list[str] = []
    thread = threading.get_ident()

    def passes(entry: logging.LogRecord) -> bool:
        if entry.thread == thread and entry.levelno >= logging.WARNING:
            warnings.append(entry.getMessage())
        return entry.thread != thread

    log.addFilter(passes)
    try:
        yield warnings
    finally:
        log.removeFilter(passes)
