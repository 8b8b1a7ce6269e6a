"""YAML 1.2 text to JSON values, with the line of each.

ruamel.yaml says what YAML 1.2 is, and explains mistakes. libyaml is thirty times as fast but knows only 1.1, so it gets
the texts that both read alike. The values are built here from the parser's events, so that a limit stops the work as
soon as it is passed, and so that nothing comes out that JSON can't hold.
"""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from types import ModuleType
from typing import Any, Final, NamedTuple

import yaml as libyaml
from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from flowbrake.processors.model.limits import MAX_DEPTH

KeyPath = tuple[str | int, ...]
Watch = Callable[[KeyPath, Any, int], None]
"""Is given each finished value with its path and line, and may raise to stop the parsing."""

# What aliases may expand a file to: one for each character, and VALUE_WEIGHT for each value.
MAX_WEIGHT: Final = 64 << 20
VALUE_WEIGHT: Final = 32

CORE_TAG: Final = "tag:yaml.org,2002:"
WORDS: Final[dict[str, bool | None]] = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
NUMBER: Final = re.compile(
    r"(?P<decimal>[-+]?[0-9]+)"
    r"|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<float>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
WHOLE_NUMBERS: Final = range(-(1 << 63), 1 << 64)
LONGEST_NUMBER: Final = 100

# A piece of the parser's complaint, and what usually mends it.
FIXES: Final = {
    "'\\t'": "Indent with spaces, not tabs.",
    "'`'": "Remove the Markdown fence, or put the text in quotes.",
    "mapping values are not allowed": "Check the indentation, and put text that holds ': ' in quotes.",
    "cannot start any token": "Put the text in quotes.",
    "scanning an alias": "Put text that begins with * in quotes.",
    "quoted scalar": "Close the quote.",
    "unknown escape": "Double the backslash, or use single quotes.",
    "flow ": "Look for a missing comma, bracket or quote.",
    "simple key": "Write it as `key: value`.",
    "block ": "Check the indentation and the quotes.",
}
# Text copied from a web page may have these where YAML needs a space, and nobody can see the difference.
PASTED_SPACE: Final = re.compile(r"(?:^ *-?|:)\xa0", re.MULTILINE)
# Where the two parsers may part ways: at odd white space, a directive, or an anchor's name. Some harmless text matches
# too, and is then only read slowly.
NOT_FOR_LIBYAML: Final = re.compile(r"[\t\x85\u2028\u2029\ufeff]|\r(?!\n)|^%|[&*][A-Za-z0-9_-]+[?:%@`]", re.MULTILINE)


class BadYaml(Exception):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


class Tree(NamedTuple):
    value: Any
    lines: dict[KeyPath, int]


class _Anchored(NamedTuple):
    value: Any
    weight: int
    height: int


def _no_watch() -> Watch:
    return lambda *_: None


def parse(text: str, new_watch: Callable[[], Watch] = _no_watch) -> Tree:
    if libyaml.__with_libyaml__ and not NOT_FOR_LIBYAML.search(text):
        with suppress(libyaml.YAMLError, BadYaml, UnicodeError):
            return _Builder(libyaml.parse(text, libyaml.CBaseLoader), libyaml.events, new_watch()).build()
    return parse_slowly(text, new_watch)


def parse_slowly(text: str, new_watch: Callable[[], Watch] = _no_watch) -> Tree:
    builder = _Builder(YAML(typ="safe", pure=True).parse(text), events, new_watch())
    try:
        return builder.build()
    except MarkedYAMLError as error:
        raise _explain(error, text) from error
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise BadYaml(line, f"The control character U+{error.character:04X} isn't allowed. Remove it.") from error
    except (ValueError, OverflowError, AssertionError) as error:  # the scanner's, for a wild escape or %YAML version
        raise BadYaml(builder.line, f"What follows isn't valid YAML: {error}.") from error


def _explain(error: MarkedYAMLError, text: str) -> BadYaml:
    line = (error.problem_mark or error.context_mark).line + 1
    complaint = " ".join(part for part in (error.problem, error.context) if part)
    if error.context_mark and error.context_mark.line + 1 != line:
        complaint += f" that begins on line {error.context_mark.line + 1}"
    fix = next((fix for sign, fix in FIXES.items() if sign in complaint), "")
    if pasted := PASTED_SPACE.search(text):
        pasted_line = text.count("\n", 0, pasted.start()) + 1
        if pasted_line <= line:
            fix = f"Line {pasted_line} has a no-break space: replace it with a plain one."
    return BadYaml(line, f"This isn't valid YAML or JSON: {complaint}. {fix}".rstrip())


class _Builder:
    def __init__(self, source: Iterator[Any], kinds: ModuleType, watch: Watch) -> None:
        """`kinds` has the classes of the events in `source`."""
        self.line = 1
        self._source = source
        self._kinds = kinds
        self._watch = watch
        self._lines: dict[KeyPath, int] = {}
        self._anchors: dict[str, _Anchored] = {}
        self._weight = 0
        self._deepest = 0

    def build(self) -> Tree:
        document = None
        while not isinstance(event := self._next(), self._kinds.StreamEndEvent):
            if not isinstance(event, self._kinds.NodeEvent):
                continue
            line = self.line
            if document is None:
                self._lines[()] = line
                document = self._node(event, ())
            elif self._node(event, ()) is not None:
                raise BadYaml(line, "A second document begins here. Keep one in each file.")
        return Tree(document, self._lines)

    def _next(self) -> Any:
        event = next(self._source)
        self.line = event.start_mark.line + 1
        return event

    def _node(self, event: Any, path: KeyPath) -> Any:
        kind = type(event)
        if kind is self._kinds.ScalarEvent and event.anchor is None and event.tag is None:  # as most nodes are
            self._grow(VALUE_WEIGHT + len(event.value), len(path))
            return self._text(event.value) if event.style else self._plain(event.value)
        if kind is self._kinds.AliasEvent:
            return self._alias(event.anchor, len(path))
        if event.anchor is None:
            return self._content(event, path)
        weight, deepest = self._weight, self._deepest
        self._anchors.pop(event.anchor, None)
        self._deepest = len(path)
        value = self._content(event, path)
        self._anchors[event.anchor] = _Anchored(value, self._weight - weight, self._deepest - len(path))
        self._deepest = max(deepest, self._deepest)
        return value

    def _alias(self, name: str, depth: int) -> Any:
        anchored = self._anchors.get(name)
        if anchored is None:
            raise BadYaml(self.line, f"*{name} needs a finished anchor &{name} above it. If it is text, quote it.")
        self._grow(anchored.weight, depth + anchored.height)
        return anchored.value

    def _grow(self, weight: int, depth: int) -> None:
        self._weight += weight
        if depth > self._deepest:
            self._deepest = depth
        if depth > MAX_DEPTH:
            raise BadYaml(self.line, f"This is nested more than {MAX_DEPTH} levels deep.")
        if self._weight > MAX_WEIGHT:
            raise BadYaml(self.line, "With its aliases filled in, the file is too large. Use fewer of them.")

    def _content(self, event: Any, path: KeyPath) -> Any:
        self._grow(VALUE_WEIGHT, len(path))
        tag = event.tag and event.tag.removeprefix(CORE_TAG)
        if tag not in (None, "!", "str", "int", "float", "bool", "null", "map", "seq"):
            raise BadYaml(self.line, f"The tag {tag} isn't supported. Remove it or, if it is text, quote it.")
        if isinstance(event, self._kinds.MappingStartEvent):
            return self._mapping(path)
        if isinstance(event, self._kinds.SequenceStartEvent):
            return self._sequence(path)
        self._weight += len(event.value)
        if tag in ("!", "str") or (event.style and tag is None):
            return self._text(event.value)
        return self._plain(event.value)

    def _sequence(self, path: KeyPath) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := self._next(), self._kinds.SequenceEndEvent):
            place = (*path, len(items))
            self._lines[place] = self.line
            items.append(self._node(event, place))
            self._watch(place, items[-1], self._lines[place])
        return items

    def _mapping(self, path: KeyPath) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(event := self._next(), self._kinds.MappingEndEvent):
            key = self._key(event, path)
            place = (*path, key)
            if key in own:
                raise BadYaml(self.line, f"The key `{key}` is already on line {self._lines[place]}. Keep one of them.")
            self._lines[place] = self.line
            value = self._node(self._next(), place)
            self._watch(place, value, self._lines[place])
            if key != "<<" or getattr(event, "style", None):
                own[key] = value
                continue
            for source in value if isinstance(value, list) else [value]:
                if not isinstance(source, dict):
                    raise BadYaml(self._lines[place], "`<<` merges mappings only, as in `<<: *defaults`.")
                merged = source | merged
        return merged | own if merged else own

    def _key(self, event: Any, path: KeyPath) -> str:
        if isinstance(event, self._kinds.CollectionStartEvent):
            raise BadYaml(self.line, 'A key must be text. Put a placeholder in quotes: "{{ name }}".')
        key = self._node(event, path)
        if type(key) not in (str, int):  # a whole number may be an id, which is read as its text
            raise BadYaml(self.line, "A key must be text. Put it in quotes.")
        return str(key)

    def _text(self, text: str) -> str:
        if text.isascii():
            return text
        try:  # JSON spells an emoji as two escapes, which the parser leaves apart
            return text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise BadYaml(self.line, "This text has half of a surrogate pair. Write the whole character.") from None

    def _plain(self, text: str) -> Any:
        if text in WORDS:
            return WORDS[text]
        match = NUMBER.fullmatch(text)
        if match is None:
            return text
        if match.lastgroup == "float":
            if math.isfinite(fraction := float(text)):
                return fraction
        elif match.lastgroup and len(text) <= LONGEST_NUMBER:
            whole = int(text, 10 if match.lastgroup == "decimal" else 0)
            if whole in WHOLE_NUMBERS:
                return whole
        raise BadYaml(self.line, f"{text[:30]} is out of range for a number. If it is text, put it in quotes.")
