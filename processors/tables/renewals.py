"""Which rows have changed their time since the index noted them, so that the sweep can delete all others unread.

A read of an old row costs several times its deletion, and most rows are written once. So a row that is renewed,
replaced or deleted leaves a *mark* in the bucket where it was to end. That pays only in tables whose rows are seldom
renewed. A bucket's *summary* lists those that have no mark in it and those that have some; any other's rows are read.

A release that leaves no marks may own the partition in between. It drops the *era* from the partition's row, and the
next era trusts no bucket that an earlier one opened.
"""

from typing import Final, TypedDict

from xxhash import xxh32_intdigest

from flowbrake.processors.model.limits import SWEEP_ROWS
from flowbrake.processors.tables import keys
from flowbrake.state.overlay import Overlay

RENEWALS_LETTER: Final = "9"  # alone, the last era; by bucket, a summary; by bucket and digest, a mark
DIGEST_MASK: Final = 0xFFFFFF  # too short to tell of an erased name; a collision costs one read
SELDOM_RENEWED: Final = {RENEWALS_LETTER}
"""The letters of those tables."""


class Summary(TypedDict):
    era: int
    unmarked: str
    marked: str


class Renewals:
    def __init__(self, state: Overlay) -> None:
        self._state = state
        self.era = 0  # none has begun

    def begin_era(self, first_bucket: int) -> None:
        """A release without marks leaves the summaries of the buckets that it sweeps, which are before the first."""
        self.era = (self._state.get(RENEWALS_LETTER) or 0) + 1
        self._state.put(RENEWALS_LETTER, self.era)
        after, end = RENEWALS_LETTER, _summary_key(first_bucket)
        while left := [key for key in self._state.scan_unordered(RENEWALS_LETTER, SWEEP_ROWS, after) if key < end]:
            for key in left:
                if len(key) == len(end):  # a mark is longer, and expires
                    self._state.delete(key)
            after = left[-1]

    def open(self, bucket: int) -> None:
        """Before the bucket's first key is noted."""
        summary: Summary = {"era": self.era, "unmarked": "".join(sorted(SELDOM_RENEWED)), "marked": ""}
        self._state.put(_summary_key(bucket), summary)

    def close(self, bucket: int) -> None:
        self._state.delete(_summary_key(bucket))

    def part(self, bucket: int, noted: list[str]) -> tuple[list[str], list[str]]:
        """The keys whose rows surely end in this bucket, and those whose rows must be read."""
        summary = self._summary(bucket)
        if summary is None:
            return [], noted
        unmarked, marked = summary["unmarked"], summary["marked"]
        sure: list[str] = []
        unsure: list[str] = []
        for key in noted:
            is_sure = key[0] in unmarked or (key[0] in marked and self._state.get(_mark_key(bucket, key)) is None)
            (sure if is_sure else unsure).append(key)
        return sure, unsure

    def new_mark(self, bucket: int, key: str) -> str | None:
        """The key of a row that must now be stored until the bucket has been swept, if it takes one."""
        summary, letter = self._summary(bucket), key[0]
        if summary is None:
            return None
        if letter in summary["unmarked"]:
            summary["unmarked"] = summary["unmarked"].replace(letter, "")
            summary["marked"] += letter
            self._state.put(_summary_key(bucket), summary)
        elif letter not in summary["marked"]:
            return None
        mark = _mark_key(bucket, key)
        return mark if self._state.get(mark) is None else None

    def _summary(self, bucket: int) -> Summary | None:
        summary: Summary | None = self._state.get(_summary_key(bucket))
        return summary if summary is not None and summary["era"] == self.era else None


def _summary_key(bucket: int) -> str:
    return RENEWALS_LETTER + keys.number(bucket)


def _mark_key(bucket: int, key: str) -> str:
    return RENEWALS_LETTER + keys.number(bucket) + hex(xxh32_intdigest(key.encode()) & DIGEST_MASK)[1:]
