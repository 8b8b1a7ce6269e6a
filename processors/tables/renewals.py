"""Which rows have changed their time since the index noted them, so that the sweep can delete all others unread.

A read of an old row costs several times its deletion, and most rows are written once. So a row that is renewed,
replaced or deleted leaves a *mark* in the bucket where it was to end, whose *summary* lists the tables with marks.

A release that leaves no marks may own the partition in between. It drops the *era* from the partition's row, and the
next era trusts no bucket that an earlier one opened.
"""

from typing import Final

from xxhash import xxh32_intdigest

from flowbrake.processors.model.limits import SWEEP_ROWS
from flowbrake.processors.model.port import Json
from flowbrake.processors.tables import keys
from flowbrake.state.overlay import Overlay

RENEWALS_LETTER: Final = "9"  # alone, the last era; by bucket, a summary; by bucket and digest, a mark
DIGEST_MASK: Final = 0xFFFFFF  # too short to tell of an erased name; a collision costs one read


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
        self._state.put(_summary_key(bucket), {"era": self.era, "tables": ""})

    def close(self, bucket: int) -> None:
        self._state.delete(_summary_key(bucket))

    def marked_tables(self, bucket: int) -> str | None:
        """Their letters. None if any row of the bucket may have changed."""
        summary = self._summary(bucket)
        return None if summary is None else summary["tables"]

    def is_marked(self, bucket: int, key: str) -> bool:
        return self._state.get(_mark_key(bucket, key)) is not None

    def new_mark(self, bucket: int, key: str) -> str | None:
        """The key of a row that must now be stored until the bucket has been swept, if it takes one."""
        summary = self._summary(bucket)
        if summary is None:
            return None
        if key[0] not in summary["tables"]:
            summary["tables"] += key[0]
            self._state.put(_summary_key(bucket), summary)
        mark = _mark_key(bucket, key)
        return mark if self._state.get(mark) is None else None

    def _summary(self, bucket: int) -> Json | None:
        summary: Json | None = self._state.get(_summary_key(bucket))
        return summary if summary is not None and summary["era"] == self.era else None


def _summary_key(bucket: int) -> str:
    return RENEWALS_LETTER + keys.number(bucket)


def _mark_key(bucket: int, key: str) -> str:
    return RENEWALS_LETTER + keys.number(bucket) + hex(xxh32_intdigest(key.encode()) & DIGEST_MASK)[1:]
