"""The workload meets the guards that it is meant to, and says the same however far the clock runs ahead of it."""

from collections import Counter
from itertools import count

import orjson

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.port import Feed
from flowbrake.state.memory import MemoryStore
from tests.chaos.workload import Script

START = 1_767_603_600_000
HOLDS = "loop_probe tug_of_war repeats old_news frequency_cap party_share cap_paced rate_cap depth"


def outputs_of_an_adaptive_workspace(lead):
    """The clock is `lead` ahead in every other stretch, as after a command that overtook a backlog."""
    script = next(each for seed in count() if (each := Script("acme", seed, has_breaker=False)).is_adaptive)
    engine, offsets = Engine(MemoryStore()), count()

    def send(lane, at, values):
        for value in values:
            engine.handle(Feed(lane, {"topic": lane, "partition": 0}), next(offsets), at, value)
        list(engine.settle(at))

    send("commands", START, script.setup())
    for stretch in range(1, 41):
        list(engine.settle(START + 1000 * stretch + lead * (stretch % 2)))
        send("regular", START + 1000 * stretch, script.events(200))
        if stretch > 36:
            send("commands", START + 1000 * stretch, script.commands())
    list(engine.settle(START + 200_000))
    return engine.take_outputs()


def timeless(outputs):
    events = (orjson.loads(value) for _, _, value, _ in outputs)
    return {each["id"]: each | {"time": 0, "data": each["data"] | {"detail": 0, "until": 0}} for each in events}


def test_an_adaptive_workspace_meets_its_guards_and_races_no_timer():
    on_time, late = outputs_of_an_adaptive_workspace(0), outputs_of_an_adaptive_workspace(70_000)
    labels = Counter(label for *_, label in on_time)
    assert {"skipped/dedup", *(f"held/{reason}" for reason in HOLDS.split())} - labels.keys() == set()
    assert timeless(on_time) == timeless(late)
