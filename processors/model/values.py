"""JSON values as the engine compares, names and shows them."""

from json.encoder import encode_basestring
from typing import Any, Final

import orjson
from xxhash import xxh3_128_hexdigest

MISSING: Final = object()
QUOTED_LENGTH: Final = 80
_dumps: Final = orjson.dumps
_quoted: Final = encode_basestring


def same(left: Any, right: Any) -> bool:
    """Equality in which `true` is not 1, at any depth."""
    if left != right:
        return False
    if isinstance(left, dict):
        return all(same(value, right[key]) for key, value in left.items())
    if isinstance(left, list):
        return all(map(same, left, right))
    return isinstance(left, bool) == isinstance(right, bool)


def digest(text: str) -> str:
    return xxh3_128_hexdigest(text.encode())


def fingerprint(value: Any) -> str:
    """Equal for values that are the `same`."""
    if isinstance(value, str) and len(value) < 32:
        return '"' + value
    return xxh3_128_hexdigest(orjson.dumps(_normal(value), option=orjson.OPT_SORT_KEYS))


def _normal(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _normal(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_normal(item) for item in value]
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
        return int(value)
    return value


def to_json(value: Any) -> str:
    if value is None:
        return "null"
    if isinstance(value, str):  # the same text as orjson's, at half the cost
        return _quoted(value)
    text: bytes = _dumps(value)
    return text.decode()


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None or value is MISSING else to_json(value)


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def quote(value: object) -> str:
    """For a message: short, and on one line."""
    try:
        return clip(_dumps(value).decode(), QUOTED_LENGTH)
    except TypeError:
        return "the value"


def nests_deeper(value: object, limit: int) -> bool:
    if isinstance(value, dict):
        if not limit:
            return True
        for item in value.values():
            if not isinstance(item, str) and nests_deeper(item, limit - 1):
                return True
    elif isinstance(value, list):
        if not limit:
            return True
        for item in value:
            if isinstance(item, (dict, list)) and nests_deeper(item, limit - 1):
                return True
    return False
