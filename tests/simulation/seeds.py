"""One seed: random inputs under crashes, held against undisturbed runs and against the guards' promises.

In an *orderly* seed the inputs have one order, so the outputs must be those of a run with no worker at all. In the
others the lanes and the slices have a choice, so the undisturbed run repeats the choices that were committed.
"""

import asyncio
import random
from collections import Counter, defaultdict
from itertools import zip_longest

import orjson

from flowbrake.processors.engine import Engine
from flowbrake.processors.guards.loop import PAIRS
from flowbrake.processors.model.port import DEAD_LETTERS, SHADOW_LABEL
from flowbrake.processors.workspaces.timers import TIMERS
from flowbrake.streams.kafka.topics import CHANGELOG, FACTS
from tests.simulation import adaptive_workspaces, promises
from tests.simulation.adaptive_world import AdaptiveWorld
from tests.simulation.cluster import HOME, Cluster
from tests.simulation.language_world import LanguageWorld
from tests.simulation.pack_promises import check_packs
from tests.simulation.platform_world import PlatformWorld
from tests.simulation.script import (
    IS_COMPILED,
    Call,
    Input,
    Settle,
    rows_of,
    run_undisturbed,
    sizes,
    to_the_end_of_every_window,
)
from tests.simulation.world import NAMES, World

WORLDS = {"classic": World, "adaptive": AdaptiveWorld, "language": LanguageWorld, "platform": PlatformWorld}
CUT_EVENTS = {"FAN_OUT_UNITS": 2, "COSTLY_EVENT_UNITS": 4, "FEW_GOALS": 1}


class SeedFailed(AssertionError):
    pass


def simulate(seed, preset="classic"):
    """Returns a count of what the seed met: verdicts, kinds of row, crashes. `preset` names a family of seeds."""
    chance = random.Random(seed if preset == "classic" else f"{preset}/{seed}")
    kind = chance.choices(("orderly", "disorderly", "finely sliced"), (3, 2, 5))[0]
    small = {
        "SLICE_UNITS": chance.choice((1, 2, 5)),
        "CATCH_UP_UNITS": 2,
        "SWEEP_ROWS": 4,
        "EXPIRY_CHUNK": 3,
        "PACK_ROWS": 3,
        "MAX_PACKS": 40,
        "PAGE": 3,
        "KEYS_IN_A_PAGE": 3,
        "LONG_UNITS": 6,
        **CUT_EVENTS,
    }
    floors = adaptive_workspaces.FLOORS if preset == "adaptive" and not IS_COMPILED else promises.DEFAULT_CAPS
    try:
        lowered = {"FLOORS": floors, "LOWEST_FLOOR": min(floors.values())} if preset == "adaptive" else {}
        with sizes(**small if kind == "finely sliced" else {}, **lowered):
            return asyncio.run(_simulate(chance, kind, preset, floors))
    except Exception as error:
        again = f"python -m tests.simulation --seeds 1 --first {seed} --preset {preset}"
        raise SeedFailed(f"{preset} seed {seed} failed (`{again}`): {type(error).__name__}: {error}") from error


async def _simulate(chance, kind, preset, floors):
    world = WORLDS[preset](chance, orderly=kind == "orderly")
    world.play()
    inputs = [call for call in world.script if isinstance(call, Input)]
    cluster = Cluster(chance, orderly=kind == "orderly")
    await cluster.run(inputs, world.setup)
    home = cluster.owners[HOME]

    _each_input_once(cluster.appended, home.calls)
    expected = run_undisturbed(home.calls)
    _same_messages(expected, cluster.broker.transactions[HOME])
    same_rows(expected.rows, rows_of(home.disk), "after crashes")
    same_rows(expected.rows, await cluster.rebuilt(), "rebuilt from the changelog")
    check_packs(home.disk)
    rows_met = {f"row {chr(key[0])}" for changes in home.disk.writes for key in changes if key[0]}
    if preset != "classic":
        rows_met |= _timers_and_phases(home.disk.writes)

    outputs = expected.outputs + _run_to_the_end(home.disk)
    events = [orjson.loads(value) for _, _, value, _ in outputs]
    world.check_outputs(inputs, events, floors)
    promises.check_only_definitions_remain(rows_of(home.disk))
    if kind == "orderly":
        without_a_worker = world.to_the_end()
        for name in NAMES:
            same_outputs(_of(name, without_a_worker), _of(name, outputs), "from a run without batches or crashes")

    # Workspaces share slices by design: where background work is cut into many that come late, its pace is shared.
    alone = None if kind == "finely sliced" else chance.choice(NAMES)
    # An input may be forwarded later than the grace that a sweep allows for it.
    # And an erasure takes more slices where less has been swept.
    keeps_sweeps = cluster.partitions > 1 or (preset == "platform" and kind == "finely sliced")
    if alone or not keeps_sweeps:
        bare = run_undisturbed(_stripped(home.calls, alone, keeps_sweeps))
        what = " and ".join(["without sweeps"] * (not keeps_sweeps) + [f"with {alone} alone"] * bool(alone))
        same_outputs(_of(alone, expected.outputs), _of(alone, bare.outputs), what)

    overtaking = {f"overtaking {call.args[0].lane}" for call in _handled(home.calls) if call.args[0].overtakes}
    steps = [f"step/{step['reason']}" for each in events for step in each["data"].get("steps", ()) if step["reason"]]
    if preset == "adaptive":
        steps += [f"obeyed {each['data']['command_type']}" for each in events if each["type"] == "command.accepted"]
    return cluster.seen + Counter([f"seed {kind}", *rows_met, *overtaking, *steps, *(label for *_, label in outputs)])


def played_whole_and_cut(seed, preset):
    """Each workspace's outputs with no worker, and again where every event is sliced and every goal is in a crowd."""
    world = WORLDS[preset](random.Random(seed), orderly=True)
    world.play()
    whole = world.to_the_end()
    with sizes(**CUT_EVENTS):
        cut = run_undisturbed(world.script).outputs
    return [{name: _of(name, outputs) for name in NAMES} for outputs in (whole, cut)]


def _timers_and_phases(writes):
    """Of the rows that were committed, and so had to outlast a crash."""
    rows = [(chr(key[0]), value) for changes in writes for key, value in changes.items() if value]
    timers = {f"timer {orjson.loads(value)[0]}" for letter, value in rows if letter == TIMERS.letter}
    return timers | {f"phase {orjson.loads(value).get('phase')}" for letter, value in rows if letter == PAIRS.letter}


def _handled(calls):
    return (call for call in calls if call.name == "handle")


def _each_input_once(appended, calls):
    """With its first time and place, and in the order of that place."""
    taken = [(*call.args[0].place.values(), *call.args[1:4]) for call in _handled(calls)]
    same_outputs(sorted(appended), sorted(taken, key=lambda input: input[:2]), "among the inputs that were taken")


def _run_to_the_end(store):
    store.fuse.point = None
    engine = Engine(store)
    Settle(engine.clock).apply(engine)
    # A stop that was forwarded from another partition may have come after the world's last resume.
    for name in NAMES if engine.gauges().stopped else ():
        resume = {"id": "last", "workspace": name, "type": "workspace.resume", "source": "operator"}
        Input(name, "commands", 0, engine.clock, orjson.dumps(resume)).apply(engine)
    for call in to_the_end_of_every_window(engine.clock):
        call.apply(engine)
    batch = engine.seal()
    store.write(batch.changes)
    assert not engine.gauges().executions, f"the gauges still count {engine.gauges().executions}"
    return batch.outputs


def _stripped(calls, alone, keeps_sweeps):
    """With nothing of other workspaces but the clock that they share."""
    for call in calls:
        if call.name == "handle" and alone:
            feed, _, at, value = call.args[:4]
            event = orjson.loads(value)
            if event["workspace"] in (alone, ""):
                yield call
            elif "type" in event and not feed.overtakes:
                yield Call("tick", (at,))
        elif call.name != "sweep" or keeps_sweeps:
            yield call


def _of(workspace, outputs):
    """A dead letter doesn't wait for its workspace's timers, and shadow takes its own turns: each has its order."""
    own = [each for each in outputs if workspace is None or each[1].partition(b"/")[0] == workspace.encode()]
    return sorted(own, key=lambda each: (each[0] == DEAD_LETTERS, each[3].startswith(SHADOW_LABEL)))


def _same_messages(expected, transactions):
    """Each key's messages are in one partition of a topic, so they have an order."""
    wanted, found = defaultdict(list), defaultdict(list)
    for topic, key, value, *_ in [*expected.outputs, *((FACTS, *fact) for fact in expected.facts)]:
        wanted[topic, key].append(value)
    for transaction in transactions:
        for (topic, _), records in transaction:
            for record in records if topic != CHANGELOG else ():
                found[topic, record.key].append(record.value)
    for topic, key in sorted({*wanted, *found}):
        same_outputs(wanted[topic, key], found[topic, key], f"on {topic} after crashes")


def same_outputs(expected, found, what):
    for number, (wanted, got) in enumerate(zip_longest(expected, found)):
        assert wanted == got, f"item {number} differs {what}:\n{wanted}\n{got}"


def same_rows(expected, found, what):
    for key in sorted(expected.keys() | found.keys()):
        assert expected.get(key) == found.get(key), f"row {key} differs {what}:\n{expected.get(key)}\n{found.get(key)}"
