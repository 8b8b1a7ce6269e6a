"""What `faust_app` relies on in Faust. An override of a method that Faust has renamed would be skipped in silence."""

import inspect
import re
from functools import cache
from pathlib import Path

import faust
import mode
import pytest
from aiokafka.consumer import group_coordinator

from flowbrake.streams.kafka.faust_app import app, assignor, consumer, table

ADVICE = f"Faust is at {faust.__version__}: mend streams/kafka/faust_app, or keep the old pin."
OWN_METHODS = {"start_fetcher", "begin_tenure", "end_tenure", "_expect_assignment"}
OWN_METHODS |= {"roles_in", "tend_standbys", "ask_for_standbys", "_with_standbys", "_tell", "rebalance"}
SUBCLASSES = [app.App, app.Untouched, app.Worker, consumer.GroupMember, consumer.Consumer]
SUBCLASSES += [table.Store, table.Table, table.Tables, assignor.Assignor]
OVERRIDES = [
    pytest.param(ours, name, id=f"{ours.__name__}.{name}")
    for ours in SUBCLASSES
    for name, member in vars(ours).items()
    if inspect.isfunction(member) and name not in {"__init__", *OWN_METHODS}
]


@cache
def library_source():
    files = [file for library in (faust, mode) for file in Path(library.__file__).parent.rglob("*.py")]
    files.append(Path(group_coordinator.__file__))  # which calls the assignor
    return "".join(file.read_text(encoding="utf-8") for file in files)


@pytest.mark.parametrize(("ours", "name"), OVERRIDES)
def test_faust_still_has_and_uses_each_method_that_is_overridden(ours, name):
    theirs = getattr(ours.__base__, name, None)
    assert theirs, f"{ours.__base__.__name__} has no {name}. {ADVICE}"
    is_used = bool(re.search(rf"\.{name}\b", library_source()))
    assert is_used, f"Nothing calls {name}. {ADVICE}"

    override = getattr(ours, name)
    assert inspect.iscoroutinefunction(override) == inspect.iscoroutinefunction(theirs), ADVICE
    positional = [
        each for each in inspect.signature(theirs).parameters.values() if each.kind is each.POSITIONAL_OR_KEYWORD
    ]
    try:
        inspect.signature(override).bind(*positional)
    except TypeError:
        pytest.fail(f"{name} now takes {inspect.signature(theirs)}. {ADVICE}")


@pytest.mark.parametrize(
    ("ours", "name"),
    [
        (app.App, "_fetcher"),
        (assignor.Assignor, "_protocol_assignments"),
        (assignor.Assignor, "_compress"),
        (assignor.Assignor, "_decompress"),
        (consumer.GroupMember, "_ensure_consumer"),
        (table.Tables, "_recovery"),
        (table.Tables, "_update_channels"),
        (table.Tables, "recovery"),
    ],
)
def test_faust_still_has_each_private_member_that_is_used(ours, name):
    assert hasattr(ours.__base__, name), f"{ours.__base__.__name__} has no {name}. {ADVICE}"
