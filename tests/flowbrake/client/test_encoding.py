"""An event's `data` takes what orjson takes, as the same bytes, and refuses the rest in the same words."""

import enum
import uuid
from collections import OrderedDict, defaultdict, namedtuple
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from functools import reduce
from pathlib import PurePosixPath
from types import MappingProxyType
from typing import ClassVar
from zoneinfo import ZoneInfo

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowbrake.client import Event

Stage = enum.Enum("Stage", {"WON": "won", "CLOSED": date(2026, 1, 5)})
Colour = enum.StrEnum("Colour", ["RED"])
Size = enum.IntEnum("Size", ["SMALL"])


@dataclass
class Deal:
    value: object
    _secret: str = "hidden"
    kind: ClassVar[str] = "deal"


@dataclass(slots=True)
class SlottedDeal:
    value: object
    _secret: str = "hidden"
    kind: ClassVar[str] = "deal"


def subclass(kind):
    return type("Own", (kind,), {})


def nested(depth):
    return reduce(lambda inner, _: [inner], range(depth), 1)


def assert_as_orjson(value):
    data = {"value": value}
    event = Event(workspace="acme", type="t", source="user", subject="deal:1", data=data)
    try:
        expected = orjson.dumps({"data": data})[1:-1]
    except TypeError as refusal:
        with pytest.raises(TypeError) as ours:
            event.encode()
        assert str(ours.value) == str(refusal)
    else:
        assert b"," + expected + b"," in event.encode()


@pytest.mark.parametrize(
    "value",
    [
        *(float("nan"), float("-inf"), -0.0, 1e16, 1.5e-5, 1e-7),
        *(2**64 - 1, 2**64, -(2**63), -(2**63) - 1),
        *("\x00\x7f\u2028é😀", "\ud800", {"\ud800": 1}),
        *({1: 1}, {None: 1}, {Colour.RED: 1}),
        *(Stage.WON, Stage.CLOSED, Colour.RED, Size.SMALL),
        *(time(9, tzinfo=UTC), datetime(1900, 1, 1, tzinfo=ZoneInfo("Europe/Paris"))),
        *(Deal(uuid.UUID(int=1)), SlottedDeal(1), Deal, subclass(Deal)(1)),
        *(subclass(str)("a"), subclass(int)(1), subclass(list)([1]), subclass(float)(1), subclass(date)(2026, 1, 5)),
        *(OrderedDict(a=1), defaultdict(list, a=[1]), MappingProxyType({}), namedtuple("Pair", "a b")(1, 2)),
        *(Decimal(1), timedelta(1), b"bytes", {1}, PurePosixPath("a"), orjson.Fragment('{"a": 1}')),
        *(nested(252), nested(253)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_unusual_value_fares_as_with_orjson(value):
    assert_as_orjson(value)


# orjson 3.13 drops the leading zero of a time of day's microseconds, and the client doesn't follow it there.
TIMES = st.times().filter(lambda value: not 0 < value.microsecond < 100_000)
MOMENTS = st.dates() | TIMES | st.datetimes() | st.datetimes(datetime(1972, 1, 1), timezones=st.timezones())
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.uuids() | MOMENTS


def containers(inner):
    return st.lists(inner) | st.tuples(inner) | st.dictionaries(st.text(), inner) | st.builds(Deal, inner)


@given(st.recursive(SCALARS, containers, max_leaves=10))
def test_any_value_fares_as_with_orjson(value):
    assert_as_orjson(value)


def test_data_that_holds_itself_is_refused():
    loop = {}
    loop["again"] = [loop]
    assert_as_orjson(loop)
