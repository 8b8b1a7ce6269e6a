"""A note of the input or stored work that the engine is deciding, so that what ends a process can be named.

The note is a mapped file. So it costs an input one write to memory, and outlasts an end that leaves no time for last
words: by the memory limit, by `kill -9`, or while compiled code holds the interpreter.
"""

import mmap
from contextlib import suppress
from pathlib import Path
from typing import Final

from flowbrake.streams.naming import name_of_work

FILE: Final = "in-hand"
SIZE: Final = 4096
# Three numbers, then two texts.
POSITION, PLACE_LENGTH, WORK_LENGTH = range(3)
PLACE_START, WORK_START = 24, 1024


class InHand:
    """With no folder, or one that can't be written, the note is kept in memory. Hold the folder's lock first."""

    def __init__(self, folder: Path | None = None) -> None:
        self._note = memoryview(bytearray(SIZE))
        left = b""
        if folder is not None:
            with suppress(OSError), (folder / FILE).open("a+b", buffering=0) as file:
                file.seek(0)
                left = file.read(SIZE)
                file.truncate(0)
                if file.write(bytes(SIZE)) == SIZE:  # real blocks, or a full disk would fault a later write
                    self._note = memoryview(mmap.mmap(file.fileno(), SIZE))
        self.numbers = self._note.cast("q")
        """Set `numbers[POSITION]` before each input."""
        name = _name_in(memoryview(left)) if len(left) == SIZE else None
        self.left_behind = name and f"The last process on this folder ended while it was deciding {advice(name)}"

    def take_from(self, place: str) -> None:
        """The place of the inputs that follow, or "" when none does."""
        text = place.encode()
        self._note[PLACE_START : PLACE_START + len(text)] = text
        self.numbers[PLACE_LENGTH] = len(text)

    def work_on(self, work: str) -> None:
        """Likewise for a piece of stored work, which an input may have to wait for."""
        text = work.encode()
        padded = text.ljust(self.numbers[WORK_LENGTH], b"\0")  # so that nothing of the last outlasts its erasure
        self._note[WORK_START : WORK_START + len(padded)] = padded
        self.numbers[WORK_LENGTH] = len(text)

    @property
    def name(self) -> str | None:
        return _name_in(self._note)


def advice(name: str) -> str:
    return f"{name}. If that happens again, start with --dead-letter {name} to go on without it."


def _name_in(note: memoryview) -> str | None:
    numbers = note.cast("q")
    work = str(note[WORK_START : WORK_START + numbers[WORK_LENGTH]], errors="replace")
    place = str(note[PLACE_START : PLACE_START + numbers[PLACE_LENGTH]], errors="replace")
    if work:
        return name_of_work(work)
    return f"{place}:{numbers[POSITION]}" if place and place.isprintable() else None
