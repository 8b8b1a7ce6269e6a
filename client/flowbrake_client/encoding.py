"""JSON as orjson writes it, with the standard library alone: the same values pass, and the same raise TypeError.

`json.dumps` differs where a host would be hurt. It writes NaN, which makes a dead letter; it takes keys and integers
that the engine would read as something else; and it refuses times, UUIDs, enums and dataclasses.
"""

import dataclasses
import json
import math
import sys
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import EnumType
from typing import Any, Final
from uuid import UUID

_MAX_DEPTH: Final = 254
_WRITTEN_IN_C: Final = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE

_quote: Final = json.JSONEncoder(ensure_ascii=False).encode


def dumps(value: object) -> bytes:
    try:
        return _text(value, 1).encode()
    except UnicodeEncodeError:
        raise TypeError("str is not valid UTF-8: surrogates not allowed") from None


def _text(value: Any, depth: int) -> str:
    kind = type(value)
    if issubclass(kind, str):
        return _quote(value)
    if value is None:
        return "null"
    if kind is bool:
        return "true" if value else "false"
    if issubclass(kind, int):
        return _integer(value)
    if kind is float:
        return _float(value)
    if issubclass(kind, dict):
        return _object(dict.items(value), depth)
    if issubclass(kind, list) or kind is tuple:
        return _array(value, depth)
    if kind in (datetime, date, time):
        return _quote(_moment(value))
    if kind is UUID:
        return _quote(str(value))
    if "__dataclass_fields__" in vars(kind):
        return _object(_attributes(value), depth)
    if type(kind) is EnumType:
        return _text(value.value, depth)
    # Only a host that has imported orjson can hold one of its fragments.
    if kind is getattr(sys.modules.get("orjson"), "Fragment", None):
        return str(sys.modules["orjson"].dumps(value), "utf-8")
    module = f"{kind.__module__}." if kind.__flags__ & _WRITTEN_IN_C else ""
    raise TypeError(f"Type is not JSON serializable: {module.removeprefix('builtins.')}{kind.__name__}")


def _object(items: Iterable[tuple[object, object]], depth: int) -> str:
    _check_depth(depth)
    members = []
    for key, value in items:
        if type(key) is not str:
            raise TypeError("Dict key must be str")
        members.append(f"{_quote(key)}:{_text(value, depth + 1)}")
    return "{" + ",".join(members) + "}"


def _array(items: Iterable[object], depth: int) -> str:
    _check_depth(depth)
    return "[" + ",".join([_text(item, depth + 1) for item in items]) + "]"


def _check_depth(depth: int) -> None:
    if depth > _MAX_DEPTH:
        raise TypeError("Recursion limit reached")


def _integer(value: int) -> str:
    if not -(2**63) <= value < 2**64:
        raise TypeError("Integer exceeds 64-bit range")
    return int.__repr__(value)  # an IntEnum's own gives its name


def _float(value: float) -> str:
    if not math.isfinite(value):
        return "null"
    text = repr(value)
    return f"{Decimal(text):f}" if text.endswith("e-05") else text.replace("e-0", "e-")


def _moment(value: date | time) -> str:
    if isinstance(value, time) and value.tzinfo is not None:
        raise TypeError("datetime.time must not have tzinfo set")
    if not isinstance(value, datetime) or value.tzinfo is None:
        return value.isoformat()
    # RFC 3339 has no seconds in an offset, as many zones had before 1972.
    offset = (value.utcoffset() or timedelta()) // timedelta(seconds=1)
    hours, minutes = divmod((abs(offset) + 30) // 60, 60)
    return f"{value.replace(tzinfo=None).isoformat()}{'-' if offset < 0 else '+'}{hours:02}:{minutes:02}"


def _attributes(value: Any) -> list[tuple[str, object]]:
    slotted = "__slots__" in vars(type(value))
    names = [field.name for field in dataclasses.fields(value)] if slotted else vars(value)
    return [(name, getattr(value, name)) for name in names if not name.startswith("_")]
