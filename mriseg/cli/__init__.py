"""The command line: parse, call, print. Each command imports its work only when it runs."""

import argparse
import atexit
import gc
import io
import logging
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from mriseg import __version__
from mriseg.cli import change, cohort, evaluate, explain, export, fit, fuse, measure, merge, segment, view
from mriseg.errors import MrisegError

COMMANDS = (segment, explain, view, measure, export, evaluate, change, cohort, fit, merge, fuse)
BAD_INPUT = 2
INTERRUPTED, CLOSED_PIPE = 130, 141  # what a shell reports for SIGINT and SIGPIPE


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {message}; see `{self.prog} --help`.\n")


class _Progress(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return f"warning: {record.getMessage()}" if record.levelno >= logging.WARNING else f"{record.getMessage()} ..."


class _Once(logging.Filter):
    """A doubt about an input is logged as the file is read, and comes up again among the result's flags."""

    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._warned
        if record.levelno >= logging.WARNING:
            self._warned.add(record.getMessage())
        return is_new


def _parse(words: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(prog="mriseg", description="Brain MRI tissue segmentation that says why. For research only.")
    parser.add_argument("--version", action="version", version=f"mriseg {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2]
        subparser = commands.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    # Only intermixed parsing takes `IN OUT -q group`. It cannot pass through subcommands, and it loses a `--`.
    if words and words[0] in commands.choices and "--" not in words:
        return commands.choices[words[0]].parse_intermixed_args(words[1:])
    return parser.parse_args(words)


def _import_nibabel() -> None:
    """Without pydicom, which nibabel would load for header extensions that we never read, at a twentieth of a run."""
    if "pydicom" not in sys.modules:
        sys.modules["pydicom"] = None  # type: ignore[assignment]
        try:
            import nibabel  # noqa: F401
        finally:
            del sys.modules["pydicom"]


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(sys.argv[1:] if argv is None else argv)
    if argv is None and args.run in (segment.run, change.run):
        # This process ends after one person, and looking for cycles among the imported objects takes a twentieth of it.
        gc.disable()
        atexit.register(gc.freeze)
    if argv is None:
        from mriseg.memory import reuse_freed_memory

        reuse_freed_memory()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # mriseg has its own threads, and these would only spin
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a user's terms may lie outside the terminal's encoding

    log, handler = logging.getLogger("mriseg"), logging.StreamHandler()
    handler.setFormatter(_Progress())
    handler.addFilter(_Once())
    log.setLevel(logging.WARNING if getattr(args, "quiet", False) else logging.INFO)
    log.addHandler(handler)
    try:
        _import_nibabel()
        status = args.run(args) or 0
        sys.stdout.flush()  # so that a closed pipe shows here, and not as Python exits
        return status
    except MrisegError as error:
        print(f"mriseg: {error}", file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print("mriseg: ran out of memory; allow more, or crop or downsample the images.", file=sys.stderr)
        return BAD_INPUT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        return CLOSED_PIPE
    except KeyboardInterrupt:
        return INTERRUPTED
    finally:
        log.removeHandler(handler)
