"""A wrong clock for chosen processes, by libfaketime. The machine's own is never touched."""

import os
from pathlib import Path

import pytest


class WrongClock:
    """Start a process with `env`. Its wall clock is then off by what was last `set`, and its boot clock is right."""

    def __init__(self, file, seconds=0):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
        if library is None:
            (pytest.fail if os.environ.get("REQUIRE_FAKETIME") == "1" else pytest.skip)("needs libfaketime")
        self._file = file
        self.set(seconds)
        self.env = os.environ | {
            "LD_PRELOAD": str(library),
            "FAKETIME_TIMESTAMP_FILE": str(file),
            "FAKETIME_CACHE_DURATION": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "FAKETIME_FORCE_MONOTONIC_FIX": "0",  # or a JVM's timed waits spin
        }

    def set(self, seconds):
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{seconds:+d}\n")
        draft.replace(self._file)
