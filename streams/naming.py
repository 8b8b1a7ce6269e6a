"""The names by which an operator makes dead letters: `TOPIC:PARTITION:OFFSET`, `line:NUMBER` and `row:KEY@TIME`."""

import re
from collections.abc import Iterable
from typing import Final, NamedTuple
from urllib.parse import quote, unquote

LINE: Final = "line"
ROW: Final = "row:"
_INPUT: Final = re.compile(r"(line|[\w.-]+:(?:0|[1-9]\d{0,8})):(\d{1,18})", re.ASCII)
_WORK: Final = re.compile(r"row:(\S+@\d+)")


class Condemned(NamedTuple):
    inputs: frozenset[tuple[str, int]] = frozenset()
    """Each has a place, which is `TOPIC:PARTITION` or `line`, and a position there."""
    work: frozenset[str] = frozenset()
    """As the engine names stored work."""

    def positions(self, place: str) -> frozenset[int]:
        return frozenset(position for each, position in self.inputs if each == place)


NOTHING: Final = Condemned()


def read_names(names: Iterable[str]) -> Condemned:
    """Raises ValueError, with the first that is no name."""
    inputs, work = set(), set()
    for name in names:
        if found := _WORK.fullmatch(name):
            work.add(unquote(found[1]))
        elif found := _INPUT.fullmatch(name):
            inputs.add((found[1], int(found[2])))
        else:
            raise ValueError(name)
    return Condemned(frozenset(inputs), frozenset(work))


def name_of_work(work: str) -> str:
    """Safe in a shell and in a log, whatever the workspace is called."""
    return ROW + quote(work, safe=":@")
