"""Standard output for commands that print JSON lines."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from flowbrake.cli import Unusable

# What a shell reports for a process that these signals ended. Click's own status for both is 1, which means "no" here.
INTERRUPTED: Final = 130
READER_GONE: Final = 141


def print_lines(lines: list[bytes]) -> None:
    """In one write, so that a reader sees them at once."""
    try:
        unwritten = memoryview(b"\n".join([*lines, b""]))
        while unwritten:  # under PYTHONUNBUFFERED, a write may take only a part
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise SystemExit(READER_GONE) from error
        raise Unusable(f"The output can't be written: {error.strerror}.") from error


@contextmanager
def printing() -> Iterator[None]:
    """Around a command's whole work: it needs a standard output, and Ctrl-C ends it without a traceback."""
    if sys.stdout is None:
        raise Unusable("The output can't be written: standard output is closed.")
    try:
        yield
    except KeyboardInterrupt:
        raise SystemExit(INTERRUPTED) from None
