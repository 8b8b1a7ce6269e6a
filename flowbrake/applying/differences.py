"""How one JSON value differs from another, as lines to read. The order of keys is no difference."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from json import dumps
from typing import Any

from flowbrake.processors.model.values import fingerprint, same


def differences(before: Any, after: Any, place: str = "") -> Iterator[str]:
    if same(before, after):
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            inner = f"{place}.{key}" if place else key
            if key not in after:
                yield f"- {inner}: {_shown(before[key])}"
            elif key not in before:
                yield f"+ {inner}: {_shown(after[key])}"
            else:
                yield from differences(before[key], after[key], inner)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _in_list(before, after, place)
    else:
        yield f"~ {place}: {_shown(before)} -> {_shown(after)}"


def _in_list(before: list[Any], after: list[Any], place: str) -> Iterator[str]:
    """Lines the items up first, so that an inserted step is one difference, and not one for each step after it."""
    for was, now in _aligned(before, after):
        if now is None:
            assert was is not None
            yield f"- {place}[{was}]: {_shown(before[was])}"
        elif was is None:
            yield f"+ {place}[{now}]: {_shown(after[now])}"
        else:
            yield from differences(before[was], after[now], f"{place}[{now}]")


def _aligned(before: list[Any], after: list[Any]) -> Iterator[tuple[int | None, int | None]]:
    """First by their whole content, and what lies between by what each item is."""
    whole = SequenceMatcher(None, list(map(fingerprint, before)), list(map(fingerprint, after)))
    for verb, start, end, new_start, new_end in whole.get_opcodes():
        if verb == "equal":
            continue
        kinds = SequenceMatcher(None, list(map(_kind, before[start:end])), list(map(_kind, after[new_start:new_end])))
        for inner_verb, first, last, new_first, new_last in kinds.get_opcodes():
            gone, come = range(start + first, start + last), range(new_start + new_first, new_start + new_last)
            if inner_verb == "equal":
                yield from zip(gone, come, strict=True)
            else:
                yield from ((n, None) for n in gone)
                yield from ((None, n) for n in come)


def _kind(item: Any) -> str:
    return fingerprint([item.get("id"), item.get("do")] if isinstance(item, dict) else item)


def _shown(value: Any) -> str:
    return dumps(value, ensure_ascii=False)
