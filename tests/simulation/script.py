"""A script is all that a runtime tells an engine. Ticks, slices and sweeps are inputs like any other."""

import sys
from contextlib import contextmanager
from typing import NamedTuple

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.port import Feed
from flowbrake.processors.scheduling import scheduler
from flowbrake.state.memory import MemoryStore
from flowbrake.state.store import RESERVED

# Compiled modules have their constants and calls built in, so neither `sizes` nor a patched function reaches them.
IS_COMPILED = not scheduler.__file__.endswith(".py")
TOPICS = {"commands": "commands", "regular": "mutations", "low": "mutations-bulk"}


class Input(NamedTuple):
    workspace: str
    lane: str
    offset: int
    at: int
    value: bytes

    def apply(self, engine):
        feed = Feed(self.lane, {"topic": TOPICS[self.lane], "partition": 0})
        engine.handle(feed, self.offset, self.at, self.value)


class Call(NamedTuple):
    name: str
    args: tuple
    options: tuple = ()

    def apply(self, engine):
        if self.name != "work" or engine.has_work:
            getattr(engine, self.name)(*self.args, **dict(self.options))


class Recorder:
    """Stands in front of an engine, and notes what it is told, except where batches end."""

    def __init__(self, engine):
        self._engine, self._calls = engine, []

    def __getattr__(self, name):
        attribute = getattr(self._engine, name)
        if name in ("seal", "written") or not callable(attribute):
            return attribute

        def noted(*args, **options):
            self._calls.append(Call(name, args, tuple(options.items())))
            return attribute(*args, **options)

        return noted

    def take_calls(self):
        calls, self._calls = self._calls, []
        return calls


class Settle(NamedTuple):
    until: int

    def apply(self, engine):
        for slices, _ in enumerate(engine.settle(self.until)):
            assert slices < 100_000, "the work never ends"


class Sweep(NamedTuple):
    horizon: int

    def apply(self, engine):
        assert any(not engine.sweep(self.horizon) for _ in range(100_000)), "the sweep never ends"


def to_the_end_of_every_window(now):
    """The calls after which no wait, hold or window is left."""
    return [Settle(now + 1000 * DAY), Settle(now + 1100 * DAY), Sweep(now + 1100 * DAY)]


class Result(NamedTuple):
    outputs: list
    facts: list
    rows: dict


def rows_of(store):
    """The engine's rows, without the runtime's."""
    return {key: value for key, value in store.scan(b"", b"\xff") if not key.startswith(RESERVED)}


def run_undisturbed(script):
    """In one batch, with no crash."""
    engine = Engine(MemoryStore())
    for call in script:
        call.apply(engine)
    return result_of(engine)


def result_of(engine, taken=()):
    """Of an engine that began empty and has sealed nothing. `taken` are the outputs that it has handed over."""
    batch = engine.seal()
    rows = {key: value for key, value in batch.changes.items() if value is not None}
    return Result([*taken, *batch.outputs], batch.facts, rows)


@contextmanager
def sizes(**constants):
    """Sets these constants in every module of the engine and the runtimes that has them."""
    packages = ("flowbrake.processors.", "flowbrake.streams.")
    modules = [vars(module) for name, module in list(sys.modules.items()) if name.startswith(packages)]
    constants = {} if IS_COMPILED else constants
    before = [(module, name, module[name]) for name in constants for module in modules if name in module]
    assert {name for _, name, _ in before} == set(constants), "a constant has been renamed"
    for module, name, _ in before:
        module[name] = constants[name]
    try:
        yield
    finally:
        for module, name, value in before:
            module[name] = value
