"""Decides what may stay of an output, given its workspace's erasures. A mark has only a digest of its name."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, Final, NamedTuple

import orjson

from flowbrake.processors.model.limits import MAX_ID_LENGTH
from flowbrake.processors.model.names import ERASED, LATIN, Name, digest_of
from flowbrake.processors.model.port import Json

WHOLE_WORKSPACE: Final = ""
ROLES: Final = {
    "subject": "subject",
    "party": "party",
    "conversation": "conversation",
    "initiated_by": "source",
    "event_source": "source",
}
"""The keys under which an output says whom it is of."""
REMOVABLE: Final = ("execution.", "result.", "step.", "notification.")
"""Other types say what became of the workspace, which stays true whoever was erased."""
ENGINE_OWN: Final = ("specversion", "id", "type", "source", "workspace", "time", "cause")
RULES: Final = ("definition", "policy", "workflow", "step")
"""The keys of `data` that hold the tenant's own rules, which only the tenant may change."""
HARMLESS_KEPT: Final = 20_000
"""Texts that need not be hashed again. Most of an output is the same as in the last."""

_MAY_BE_DISTINCTIVE: Final = re.compile("[:@+]").search
_EXECUTION: Final = re.compile("[0-9a-f]{12}([0-9a-f]{8})")


class Mark(NamedTuple):
    id: int
    role: str
    """`subject`, `party` or `WHOLE_WORKSPACE`."""
    digest: str
    length: int
    serial: int
    time: int
    unshifted: int
    """With any setting back of the engine's clock undone. Nothing from before the mark is dated later."""
    seq: int

    def comes_after(self, event: Json, time: int, seq: int | None) -> bool:
        """`seq` is that of a stored row. A row stored since the mark has been through the sieve."""
        if time > self.unshifted or (seq is not None and seq > self.seq):
            return False
        if began := _EXECUTION.match(execution_of(event)):
            return int(began[1], 16) <= self.serial
        return seq is not None or time <= self.time


COLUMNS: Final = ", ".join(Mark._fields)


def execution_of(event: Json) -> str:
    execution = event["data"].get("execution")
    return execution if isinstance(execution, str) else ""


class Marks:
    """Some of one workspace's."""

    def __init__(self, workspace: str, marks: Iterable[Mark]) -> None:
        self.workspace = workspace
        self.all = list(marks)
        self.deletions = [mark for mark in self.all if mark.role == WHOLE_WORKSPACE]
        self.by_digest: defaultdict[str, list[Mark]] = defaultdict(list)
        for mark in self.all:
            if mark.role != WHOLE_WORKSPACE:
                self.by_digest[mark.digest].append(mark)
        self.known: dict[str, str] = {}
        """The names that have turned up, by digest. They are never stored."""
        self._lengths = {mark.length for mark in self.all if mark.role != WHOLE_WORKSPACE}
        self._harmless: set[str] = set()

    def may_touch(self, body: bytes) -> bool:
        """A quick test of an output, which errs only towards yes."""
        if self.deletions or not self._lengths:
            return bool(self.deletions)
        return bool(self._digests_in(_texts_in(orjson.loads(body)) if b"\\" in body else body.decode().split('"')))

    def sift(self, event: Json, time: int, seq: int | None = None) -> Json | None:
        """None if it must go, the event itself if it stays as it is, or else a redacted copy."""
        if any(mark.comes_after(event, time, seq) for mark in self.deletions):
            return None
        kept = event
        for mark, name in self.names_in([value for key, value in event.items() if key not in ENGINE_OWN]):
            if mark.comes_after(event, time, seq):
                if event["type"].startswith(REMOVABLE) and (_is_of(name, event) or _is_of(name, event["data"])):
                    return None
                kept = _redacted(name, kept)
        return event if kept == event else kept

    def names_in(self, value: Any) -> Iterator[tuple[Mark, Name]]:
        """Those that may occur in any JSON. The longest come first, since one may contain another."""
        if self._lengths:
            for digest in sorted(self._digests_in(_texts_in(value)), key=lambda digest: -len(self.known[digest])):
                for mark in self.by_digest[digest]:
                    yield mark, Name(mark.role, self.known[digest])

    def _digests_in(self, texts: Iterable[str]) -> set[str]:
        digests: set[str] = set()
        if len(self._harmless) > HARMLESS_KEPT:
            self._harmless.clear()
        for text in set(texts) - self._harmless:
            parts = [text] if len(text) in self._lengths else []
            if _MAY_BE_DISTINCTIVE(text):
                parts += [part for length in self._lengths if length < len(text) for part in _tokens(length)(text)]
            found = {digest: part for part in parts if (digest := digest_of(self.workspace, part)) in self.by_digest}
            if found:
                self.known.update(found)
                digests.update(found)
            elif len(text) <= MAX_ID_LENGTH:
                self._harmless.add(text)
        return digests


@cache
def _tokens(length: int) -> Callable[[str], list[str]]:
    """Finds each run of so many characters that neither begins nor ends within a word."""
    any_name, address = rf"(?<!\w).{{{length}}}(?!\w)", rf"[ -~]{{{length}}}(?!{LATIN})"
    return re.compile(rf"(?<!{LATIN})(?=({any_name}|{address}))", re.DOTALL).findall


def _texts_in(value: Any) -> Iterator[str]:
    ahead = [value]
    while ahead:
        value = ahead.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict):
            ahead += value
            ahead += value.values()
        elif isinstance(value, list):
            ahead += value


def _is_of(name: Name, holder: Json) -> bool:
    return any(isinstance(holder.get(key), str) and name.owns(role, holder[key]) for key, role in ROLES.items())


def _redacted(name: Name, event: Json) -> Json:
    data = dict(event["data"])
    if "woken_by" in data:
        data["woken_by"] = _without_its_share(name, data["woken_by"])
    if isinstance(data.get("steps"), list):
        data["steps"] = [_without_its_share(name, step) for step in data["steps"]]
    return {**event, "data": {key: value if key in RULES else name.redact(value) for key, value in data.items()}}


def _without_its_share(name: Name, part: Any) -> Any:
    """Another's entry may tell of the name's answer or, in shadow, of a step that was aimed at it."""
    if not (isinstance(part, dict) and _is_of(name, part)):
        return part
    blanked = {key: ERASED for key in (*ROLES, "event") if key in part}
    return part | blanked | {key: {} for key in ("read", "params") if key in part}
