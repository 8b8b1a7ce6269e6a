"""Compares values that an event supplies, with or without letter case, and counts the work."""

from typing import Any, Final

from flowbrake.processors.model.values import same
from flowbrake.processors.model.work import Meter

TICKS_AN_ITEM: Final = 3
COMPARED_IN_A_TICK: Final = 512  # characters
FOLDED_IN_A_TICK: Final = 8
ASCII_FOLDED_IN_A_TICK: Final = 64


def fold(value: Any, meter: Meter) -> Any:
    """All text in it without case. The keys of a mapping are names, and keep theirs."""
    if isinstance(value, str):
        return _fold_text(value, meter)
    if isinstance(value, list):
        meter.reserve(TICKS_AN_ITEM * len(value))
        return [fold(item, meter) for item in value]
    if isinstance(value, dict):
        meter.reserve(TICKS_AN_ITEM * len(value))
        return {key: fold(item, meter) for key, item in value.items()}
    return value


def _fold_text(text: str, meter: Meter) -> str:
    """A list of keywords folds one mail, and pays for it, once."""
    meter.reserve(len(text) // COMPARED_IN_A_TICK)
    last = meter.last_folded
    if last is None or last[0] != text:
        meter.reserve(len(text) // (ASCII_FOLDED_IN_A_TICK if text.isascii() else FOLDED_IN_A_TICK))
        last = meter.last_folded = (text, text.casefold())
    return last[1]


def are_same(left: Any, right: Any, meter: Meter) -> bool:
    """`same`, where neither side is bounded by the definition."""
    if isinstance(left, list) and isinstance(right, list) and len(left) == len(right):
        meter.reserve(TICKS_AN_ITEM * len(left))
        return all(are_same(item, right[n], meter) for n, item in enumerate(left))
    if isinstance(left, dict) and isinstance(right, dict) and len(left) == len(right):
        meter.reserve(TICKS_AN_ITEM * len(left))
        return all(_has(right, key, meter) and are_same(item, right[key], meter) for key, item in left.items())
    if isinstance(left, str):
        meter.reserve(len(left) // COMPARED_IN_A_TICK)
    return same(left, right)


def _has(mapping: dict[str, Any], key: str, meter: Meter) -> bool:
    meter.reserve(len(key) // COMPARED_IN_A_TICK)
    return key in mapping
