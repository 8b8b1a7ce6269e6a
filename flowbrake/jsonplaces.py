"""Finds the line of a part of a JSON text. It steps over the other parts with JSON's own parser, which is fast."""

import json
import re
from bisect import bisect
from typing import Final

from flowbrake.yamltree import KeyPath

BETWEEN: Final = re.compile(r"[\s,:]*")
DECODER: Final = json.JSONDecoder()


class JsonPlaces:
    """For a text that is known to be valid."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._breaks = [match.start() for match in re.finditer(r"\r\n?|\n", text)]
        self._parts: dict[int, dict[str | int, tuple[int, int]]] = {}

    def line_of(self, path: KeyPath) -> int:
        named_at = value_at = self._skip(0)
        for key in path:
            if value_at not in self._parts:
                self._parts[value_at] = self._parts_of(value_at)
            if key not in self._parts[value_at]:
                break
            named_at, value_at = self._parts[value_at][key]
        return bisect(self._breaks, named_at) + 1

    def _parts_of(self, begin: int) -> dict[str | int, tuple[int, int]]:
        """Where each part's key and value begin."""
        parts: dict[str | int, tuple[int, int]] = {}
        bracket, at = self._text[begin], self._skip(begin + 1)
        while bracket in "[{" and self._text[at] not in "]}":
            key, after_key = DECODER.raw_decode(self._text, at) if bracket == "{" else (len(parts), at)
            parts[key] = at, (value_at := self._skip(after_key))
            at = self._skip(DECODER.raw_decode(self._text, value_at)[1])
        return parts

    def _skip(self, at: int) -> int:
        between = BETWEEN.match(self._text, at)
        return between.end() if between else at
