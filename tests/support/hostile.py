"""What the hostile-input tests share: a partition that checks every batch, odd values, and a cap on memory."""

import resource
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import orjson

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.limits import DAY
from flowbrake.processors.model.port import Feed
from flowbrake.state.memory import MemoryStore

T0 = 1_767_603_600_000
MESSAGE_BYTES = 1_000_000
MEMORY_BYTES = 512 << 20
FEED = Feed("mixed", {"file": "hostile"}, "line")
NO_WINDOWS = {"dedup": False, "cooldown": False, "burst": False}

# JSON as text, since much of it can't be written from Python values.
ODD_JSON = [
    *b"null true false 0 -0 -1 0.5 1e308 -1e308 1e999 1e-999 NaN Infinity [] {} [[]] [null] [{}]".split(),
    *(b"%d" % number for number in (2**31, 2**53 + 1, 2**63, 2**64 - 1, 2**64, -(2**63) - 1, 10**300)),
    b"9" * 5000,
    *rb'"" "\ud800" "\udc00\ud800" "\u0000" "\ud83d\ude00" "\u202e" "1:a" "off" "on" "{{" "{{}}" "{{.}}"'.split(),
    *rb'"{{event}}" "{{event.data}}" "{{a.\u0663}}" "automation:" "automation:a" "24:00" "\u0661s" "1e9s"'.split(),
    *b'"0001-01-01T00:00:00+23:59" "9999-12-31T23:59:59Z" "9999-12-31T23:59:59-23:59" "36500d" "0s" "0.0001s"'.split(),
    *(b'{"":{"":1}}', b'{"eq":{}}', b'{"not":{"any":[]}}', b'{"do":"stop"}', b'{"do":[]}', b'"\xff\xfe"'),
    *(b'"%s"' % (unit * length) for unit in (b"x", b"\\u0000", b".") for length in (256, 257, 20_000)),
    *(b"[" * depth + b"]" * depth for depth in (50, 64, 300, 50_000)),
    *(b'{"not":' * depth + b"{}" + b"}" * depth for depth in (50, 64, 2000)),
]
ODD_TEXT = "0123456789" * 2 + "dhms.:-+TZ e\x00\n\ud800٣²"


@contextmanager
def memory_cap():
    """An allocation past it fails, which the engine reports as an `internal_error`."""
    before, sizes = resource.getrlimit(resource.RLIMIT_AS), Path("/proc/self/statm")
    if sizes.exists():
        in_use = int(sizes.read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (in_use + MEMORY_BYTES, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


class Tenants:
    """One partition with a bystander. Every input is checked for what none may do, and is a batch of its own."""

    def __init__(self):
        self.store = MemoryStore()
        self.engine = Engine(self.store)
        self._lines = count()
        self.install("bystander", rule("greet", {"do": "notify"}))

    def install(self, workspace, *workflows, policy=NO_WINDOWS):
        self.engine.install(workspace, policy, list(workflows), T0)
        self._commit()

    def send(self, value, at=T0, headers=()):
        """Returns the outputs."""
        value = value if isinstance(value, bytes) else orjson.dumps(value)
        self.engine.handle(FEED, next(self._lines), at, value, headers)
        outputs = self.settle(self.engine.clock)
        assert not any(each.get("workspace") == "bystander" for each in outputs), value[:300]
        return outputs

    def settle(self, until):
        outputs = self._commit()
        for _ in self.engine.settle(until):
            outputs += self._commit()
        return outputs

    def _commit(self):
        batch = self.engine.seal()
        messages = [*batch.changes.items(), *batch.facts, *((key, value) for _, key, value, _ in batch.outputs)]
        for key, value in messages:
            assert len(key) + len(value or b"") < MESSAGE_BYTES, (key[:100], value[:300])
        self.store.write(batch.changes)
        self.engine.written(batch)
        outputs = [orjson.loads(value) for _, _, value, _ in batch.outputs]
        assert [each["data"] for each in outputs if each["data"].get("reason") == "internal_error"] == []
        return outputs

    def goes_on(self):
        """Also after a restart, which reads every stored definition again."""
        self.engine = Engine(self.store)
        self.settle(self.engine.clock + 30 * DAY)
        self.engine.handle(FEED, next(self._lines), self.engine.clock, orjson.dumps(event(workspace="bystander")))
        return [each["type"] for each in self._commit()] == ["step.notify", "execution.completed"]


@contextmanager
def bystander_unharmed():
    with memory_cap():
        tenants = Tenants()
        yield tenants
        assert tenants.goes_on()


_ids = count()


def event(type="ping", **more):
    return {"id": f"e{next(_ids)}", "workspace": "w", "type": type, "source": "api:x", "subject": "r", **more}


def command(type, **data):
    return event(type, subject=None, data=data)


def rule(id, *steps, on="ping", **more):
    return {"id": id, "triggers": [{"event": on}], "steps": list(steps), **more}


def reasons(outputs):
    return [each["data"]["reason"] for each in outputs if "reason" in each["data"]]
