"""The lines of an events file or pipe, each with its arrival time."""

import codecs
import os
import stat
import threading
from collections.abc import Iterator
from queue import Empty, Queue
from typing import Any, Final, Self

import orjson

from flowbrake.files import UnreadableFile
from flowbrake.printable import printable
from flowbrake.processors.model.clock import format_time, parse_time
from flowbrake.processors.model.limits import DAY, KIB, MAX_INPUT_BYTES
from flowbrake.streams.clocks import wall_clock
from flowbrake.streams.embedded.replay import Line, Refusal, refusal_of

FILE_CHUNK_BYTES: Final = 1024 * KIB  # each is a batch, which writes every counter that it touches once
PIPE_CHUNK_BYTES: Final = 256 * KIB
CHUNKS_AHEAD: Final = 16
YEAR: Final = 365 * DAY
TOO_LARGE: Final = Refusal("too_large", f"the line is longer than the limit of {MAX_INPUT_BYTES // KIB} KiB")


class _Splitter:
    """Cuts chunks of bytes into numbered lines. Of a line past the limit it keeps just enough to show that it is."""

    KEPT: Final = MAX_INPUT_BYTES + len(codecs.BOM_UTF8) + len(b"\r") + 1

    def __init__(self) -> None:
        self._unfinished = b""
        self._count = 0

    def split(self, chunk: bytes) -> Iterator[tuple[int, bytes]]:
        """An empty chunk is the end of the input."""
        lines = (self._unfinished + chunk).split(b"\n")
        self._unfinished = lines.pop()[: self.KEPT] if chunk else b""
        first = self._count + 1
        self._count += len(lines)
        for number, line in enumerate(lines, first):
            # Files that were joined have a byte-order mark in the middle too.
            if line and not line.isspace() and (value := line.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r")):
                yield number, value


class EventFile:
    """Iterate over it for every line, or call `read` for those that have come. `-` is standard input."""

    def __init__(self, path: os.PathLike[str] | str) -> None:
        self.name = os.fsencode(path).decode(errors="replace")
        try:
            self._file = open(0 if self.name == "-" else path, "rb", buffering=0)  # noqa: SIM115, PTH123
        except OSError as error:
            raise self._unreadable(error) from error
        status = os.fstat(self._file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None
        """None for a pipe."""
        self.bytes_read = 0
        self.follows_wall_clock = False
        """The latest line came down a pipe with no time of its own."""
        self._splitter = _Splitter()
        self._ended = False
        self._chunks: Queue[bytes | OSError] = Queue(CHUNKS_AHEAD)
        if self.size is None:
            self._nearest_time = wall_clock()
            threading.Thread(target=self._pump, name="events-pipe", daemon=True).start()
        else:
            self._nearest_time = self._first_time()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.size is not None:  # a pipe belongs to its thread
            self._file.close()

    def __iter__(self) -> Iterator[Line]:
        while (lines := self.read()) is not None:
            yield from lines

    def read(self, timeout: float | None = None) -> list[Line] | None:
        """The next lines, or None at the end. A pipe is waited for up to `timeout` seconds, and may give no lines."""
        if self._ended:
            return None
        try:
            chunk = self._read_file() if self.size is not None else self._read_pipe(timeout)
        except Empty:
            return []
        if not self.bytes_read and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise UnreadableFile(printable(f"{self.name} is in UTF-16. Save it as UTF-8."))
        self.bytes_read += len(chunk)
        self._ended = not chunk
        return self._timed(self._splitter.split(chunk))

    def _timed(self, numbered: Iterator[tuple[int, bytes]]) -> list[Line]:
        now = wall_clock()
        is_pipe = self.size is None
        lines = []
        for number, value in numbered:
            parsed, at, refusal = _examine(value, now)
            if at is not None:
                self._nearest_time = at
                self.follows_wall_clock = False
            elif is_pipe and (refusal := refusal or refusal_of(value, parsed)) is None:
                # Only a usable line brings the wall clock in: garbage in a piped history must not end its waits.
                self._nearest_time = now
                self.follows_wall_clock = True
            lines.append(Line(number, self._nearest_time, value, parsed, refusal))
        return lines

    def _first_time(self) -> int:
        """Looks ahead without keeping what it passes, so that a long file with no times takes no memory."""
        now = wall_clock()
        start = self._file.tell()
        splitter = _Splitter()
        try:
            while True:
                chunk = self._read_file()
                for _, value in splitter.split(chunk):
                    if (at := _examine(value, now)[1]) is not None:
                        return at
                if not chunk:
                    return now
        finally:
            self._file.seek(start)

    def _read_file(self) -> bytes:
        try:
            return os.read(self._file.fileno(), FILE_CHUNK_BYTES)
        except OSError as error:
            raise self._unreadable(error) from error

    def _pump(self) -> None:
        """Reads a pipe on a thread, the one way to wait for it with a timeout on every system."""
        try:
            with self._file:
                while chunk := os.read(self._file.fileno(), PIPE_CHUNK_BYTES):
                    self._chunks.put(chunk)
            self._chunks.put(b"")
        except OSError as error:
            self._chunks.put(error)

    def _read_pipe(self, timeout: float | None) -> bytes:
        chunk = self._chunks.get(timeout=timeout)
        if isinstance(chunk, OSError):
            raise self._unreadable(chunk) from chunk
        return chunk

    def _unreadable(self, error: OSError) -> UnreadableFile:
        return UnreadableFile(printable(f"{self.name} can't be read: {error.strerror}."))


def _examine(value: bytes, now: int) -> tuple[Any, int | None, Refusal | None]:
    """A line's JSON, its own time, and any refusal that its size or time calls for. The engine judges the rest."""
    if len(value) > MAX_INPUT_BYTES:
        return None, None, TOO_LARGE
    try:
        parsed = orjson.loads(value)
    except orjson.JSONDecodeError:
        return None, None, None
    written = parsed.get("time") if isinstance(parsed, dict) else None
    if written is None:
        return parsed, None, None
    try:
        at = parse_time(written)
    except ValueError as error:
        return parsed, None, Refusal("bad_time", f"`time`: {error}")
    if at > now + YEAR:
        detail = f"`time` is {format_time(at)}, more than a year ahead, and would end every wait"
        return parsed, None, Refusal("future_time", detail)
    return parsed, at, None
