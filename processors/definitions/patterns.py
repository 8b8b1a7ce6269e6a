"""The regular expressions of `matches`. RE2 never backtracks, so a search costs at most its steps for each byte."""

import re
from typing import Any, Final

import re2

from flowbrake.processors.model.limits import KIB, MIB
from flowbrake.processors.model.values import clip
from flowbrake.processors.model.work import Meter

MAX_LENGTH: Final = 10_000
MAX_UNICODE_CLASSES: Final = 50  # each is slow to read
STEPS_IN_A_TICK: Final = 32
TICKS_TO_BEGIN: Final = 20

# RE2 keeps a pattern and what it caches while searching within the memory that it is given.
TRIAL_MEMORY: Final = 128 * KIB  # some 10,000 steps, beyond which compiling gets slow
LEAST_MEMORY: Final = 32 * KIB
BYTES_A_STEP: Final = 256
UNICODE_MEMORY: Final = MIB
WORKFLOW_MEMORY: Final = 32 * MIB  # which also bounds the time that it takes to compile them all

ESCAPE: Final = re.compile(r"\\(?:([pP])(?:\{\^?\w+\}|\w)|.)", re.DOTALL)
LACKING: Final = re.compile(r": (?:\(\?<?[=!]|\\[1-9])")
TOO_LARGE: Final = "it is too large. Shorten it, or write `+` in place of a large count"


class Pattern:
    def __init__(self, compiled: Any, steps: int) -> None:
        self._compiled = compiled
        self._steps = steps

    def is_in(self, text: str, meter: Meter) -> bool:
        """It is charged for the worst text of that length."""
        meter.reserve(TICKS_TO_BEGIN + len(text) * self._steps // STEPS_IN_A_TICK)
        encoded = text.encode(errors="replace")
        meter.reserve((len(encoded) - len(text)) * self._steps // STEPS_IN_A_TICK)
        return self._compiled.search(encoded) is not None


class Patterns:
    """Those of one workflow."""

    def __init__(self) -> None:
        self.memory = 0
        self._compiled: dict[tuple[str, bool], Pattern] = {}

    def compile(self, written: str, ignore_case: bool) -> Pattern:
        """Raises `ValueError`, with what is wrong."""
        key = (written, ignore_case)
        if key not in self._compiled:
            try:
                self._compiled[key] = self._compile(written, ignore_case)
            except re2.error as error:
                raise ValueError(self._explain(error.args[0].decode(errors="replace"))) from None
        return self._compiled[key]

    def _compile(self, written: str, ignore_case: bool) -> Pattern:
        if len(written) > MAX_LENGTH:
            raise ValueError(f"it has {len(written):,} characters, and the limit is {MAX_LENGTH:,}")
        classes = sum([1 for escape in ESCAPE.finditer(written) if escape[1]])
        if classes > MAX_UNICODE_CLASSES:
            raise ValueError(f"it has more than {MAX_UNICODE_CLASSES} classes such as `\\pL`")
        memory = self._take(UNICODE_MEMORY if classes else LEAST_MEMORY)
        # `\pL` compiles to a thousand instructions, of which a search meets about as few as of `\S`.
        trial = ESCAPE.sub(lambda escape: r"\S" if escape[1] else escape[0], written)
        steps: int = _compile(trial, ignore_case, TRIAL_MEMORY).programsize
        memory += self._take(BYTES_A_STEP * max(steps, len(written)))
        return Pattern(_compile(written, ignore_case, memory), steps)

    def _take(self, memory: int) -> int:
        self.memory += memory
        if self.memory > WORKFLOW_MEMORY:
            raise ValueError(f"the workflow's patterns would take more than {WORKFLOW_MEMORY // MIB} MiB: use fewer")
        return memory

    def _explain(self, error: str) -> str:
        if error.startswith("pattern too large"):
            self.memory += UNICODE_MEMORY  # finding that out took as long as compiling a large one
            return TOO_LARGE
        return clip(error, 120) + (". There is no lookaround and no backreference" if LACKING.search(error) else "")


def _compile(written: str, ignore_case: bool, memory: int) -> Any:
    options = re2.Options()
    options.case_sensitive = not ignore_case
    options.max_mem = memory
    options.never_capture = True
    options.log_errors = False  # to stderr, past Python's logging
    return re2.compile(written.encode(errors="replace"), options)
