"""The engine on a store in memory, driven as a runtime drives it. Times are seconds after `START`."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count

import orjson

from flowbrake.processors.model.events import read_document, read_event
from flowbrake.processors.model.port import Feed
from flowbrake.state.memory import MemoryStore
from flowbrake.streams.embedded.runtime import Runtime
from tests.support.rules import WINDOWS_OFF, on, rule

START = datetime(2026, 1, 5, 9, tzinfo=UTC)
MS, MINUTE, HOUR, DAY = 0.001, 60, 3600, 86400
KIB = 1024


def stamp(at):
    return (START + timedelta(seconds=at)).isoformat()


def seconds(time):
    return round((datetime.fromisoformat(time) - START).total_seconds(), 3)


def flow(*steps, id="w", trigger="ping", **more):
    """A workflow that `ping` starts. `trigger` is a type, a whole trigger, or None."""
    return rule(id, on(trigger) if isinstance(trigger, str) else trigger, *steps, **more)


def say(text, **more):
    return {"do": "send_message", "text": text, **more}


def wait(length, **more):
    return {"do": "wait", "for": length, **more}


def ask(text="?", **more):
    return {"do": "ask_question", "text": text, **more}


def goal(event, **more):
    return {"do": "goal", "event": event, **more}


def branch(test, then, otherwise=(), **more):
    return {"do": "branch", "if": test, "then": list(then), "else": list(otherwise), **more}


def jump(step, **more):
    return {"do": "jump_to", "step": step, **more}


def go(step, **more):
    return {"do": "go_to", "step": step, **more}


def spawn(workflow, **more):
    return {"do": "start_workflow", "workflow": workflow, **more}


def lineage(step):
    """What a host copies from a step execution to the event that reports it."""
    return {"source": step["source"], "cause": step["cause"]}


def _state(entry):
    return entry["status"] + (f"/{entry['reason']}" if entry["reason"] else "")


def _only(items):
    [item] = items
    return item


class Said(list):
    """Outputs in order, each with the `topic` and `key` that it was sent with."""

    def of(self, kind):
        return [output for output in self if output["type"].startswith(kind)]

    def data(self, kind):
        return [output["data"] for output in self.of(kind)]

    steps = property(lambda self: self.of("step."))
    step = property(lambda self: _only(self.steps))
    texts = property(lambda self: [step["params"].get("text") for step in self.data("step.")])
    records = property(lambda self: [step["subject"] for step in self.steps])
    times = property(lambda self: [seconds(step["time"]) for step in self.steps])
    entries = property(lambda self: self.data("execution."))
    entry = property(lambda self: _only(self.entries))
    states = property(lambda self: [_state(entry) for entry in self.entries])
    state = property(lambda self: _only(self.states))
    by_workflow = property(lambda self: {entry["workflow"]: _state(entry) for entry in self.entries})
    logged = property(lambda self: [step for entry in self.entries for step in entry["steps"]])
    reasons = property(lambda self: [step["reason"] for step in self.logged if step["reason"]])
    notices = property(lambda self: [each["type"].partition(".")[2] for each in self.of("notification.")])
    breaker = property(lambda self: [change["state"] for change in self.data("breaker.changed")])
    answer = property(lambda self: _only(self.data("command."))["reason"] or "accepted")
    dead_letter = property(lambda self: _only(self.data("dead_letter")))

    @property
    def tally(self):
        """Executions by their last state."""
        return Counter({entry["execution"]: _state(entry) for entry in self.entries}.values())


class Driver:
    """One workspace, `acme`, with default guards. Each call commits, and returns what it made the engine say.

    An input with no `at` arrives at the clock. With `finish=False`, work that is left for later slices stays undone.
    """

    def __init__(self, *workflows, **policy):
        self.attach(MemoryStore())
        self.engine.tick(_milliseconds(0))
        self.install("acme", *workflows, **policy)

    def attach(self, store):
        self.store = store
        self.said = Said()
        self.facts = {}  # as compaction would leave them
        self._positions = count(1)
        self.reopen()

    def reopen(self):
        """As after a restart: nothing but the store is left."""
        self._runtime = Runtime(self.store, self._take, durable=False)
        self.engine = self._runtime.engine

    @property
    def now(self):
        return (self.engine.clock - _milliseconds(0)) / 1000

    def install(self, workspace, *workflows, **policy):
        self.engine.install(workspace, policy or None, list(workflows), self.engine.clock)
        return self._commit()

    def send(self, type="ping", at=None, *, lane="regular", overtakes=False, finish=True, **attributes):
        """An attribute that is None is left out."""
        basics = {"id": f"e{next(self._positions)}", "workspace": "acme", "source": "api:crm", "subject": "r"}
        event = {name: value for name, value in {**basics, "type": type, **attributes}.items() if value is not None}
        return self.raw(orjson.dumps(event), at, lane=lane, overtakes=overtakes, finish=finish)

    def ping(self, at=None, **attributes):
        return self.send("ping", at, **attributes)

    def pings(self, records, at=None, **attributes):
        """One on each record: `pings("abc")`, or `pings(range(5))`."""
        return Said(output for record in records for output in self.ping(at, subject=record, **attributes))

    def states(self, *times, type="ping", **attributes):
        """The verdict on an event at each of these times."""
        return [self.send(type, at, **attributes).states[-1] for at in times]

    def command(self, type, at=None, *, id=None, source="user:ann", overtakes=False, finish=True, **arguments):
        attributes = {"source": source, "subject": None, "data": arguments} | ({"id": id} if id else {})
        return self.send(type, at, lane="commands", overtakes=overtakes, finish=finish, **attributes)

    def platform(self, *, finish=True, **document):
        attributes = {"workspace": None, "subject": None, "source": "operator", "data": {"platform": document}}
        return self.send("platform.set", lane="commands", finish=finish, **attributes)

    def publish(self, definition, **more):
        return self.command("workflow.publish", definition=definition, **more)

    def raw(self, value, at=None, headers=(), *, lane="regular", overtakes=False, finish=True):
        feed = Feed(lane, {"topic": lane, "partition": 0}, overtakes=overtakes)
        arrival = self.engine.clock if at is None else _milliseconds(at)
        self.engine.handle(feed, next(self._positions), arrival, value, headers)
        return self.until(self.now, sweep=False) if finish else self._commit()

    def until(self, at, *, sweep=True):
        """Lets the time pass with no input."""
        for _ in self.engine.settle(_milliseconds(at)):
            pass
        while sweep and self.engine.sweep(self.engine.clock):
            pass
        return self._commit()

    def slice(self):
        self.engine.work()
        return self._commit()

    def _commit(self):
        before = len(self.said)
        for key, fact in self.engine._partition.facts:
            self.facts.pop(key, None)
            self.facts |= {key: orjson.loads(fact)} if fact else {}
        self._runtime.commit()
        return Said(self.said[before:])

    def _take(self, first, outputs):
        self.said.extend(
            orjson.loads(value) | {"topic": topic, "key": key.decode()} for topic, key, value, _ in outputs
        )


def without_windows(*workflows, **policy):
    """A driver for a test that sends one record many events, and is about something else."""
    return Driver(*workflows, **WINDOWS_OFF | policy)


def refusal(definition):
    """Why publishing refuses it; None if it doesn't."""
    [answer] = Driver().publish(definition).data("command.")
    assert answer["reason"] in (None, "invalid_definition")
    return answer["detail"] if answer["reason"] else None


def check_event(document):
    """Raises `BadInput` for what would become a dead letter."""
    value = orjson.dumps(document)
    read_event(read_document(value), value)


def _milliseconds(at):
    return round((START.timestamp() + at) * 1000)
