"""The sweep deletes most rows unread, and yet only those whose time is up."""

import random

import orjson
import pytest

from flowbrake.processors.guards.duplicate import SEEN
from flowbrake.processors.guards.kit.windows import RECORDS
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import DAY, EXPIRY_GRACE, MINUTE
from flowbrake.processors.tables import renewals
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.processors.workspaces.workspace import WORKFLOW_COUNTS
from flowbrake.state.memory import MemoryStore
from flowbrake.state.overlay import Overlay
from tests.simulation.script import rows_of, sizes

ACTS = {"renew": 8, "replace": 2, "pin": 1, "put": 1, "delete": 2, "sweep": 8, "wait": 2, "commit": 1}


class Watched(MemoryStore):
    def __init__(self):
        super().__init__()
        self.found = []

    def get(self, key):
        if (value := super().get(key)) is not None:
            self.found.append(key.decode())
        return value


def own(store):
    return Partition(Overlay(store), LANGUAGE, None, True)


def commit(partition, store):
    partition.savepoint()
    store.write(changes := partition.overlay.seal())
    partition.overlay.written(changes)


def sweep_all(partition, horizon):
    while partition.expiry.is_due(horizon):
        partition.expiry.sweep(horizon)


def test_only_a_renewed_row_is_read():
    partition = own(store := Watched())
    for number in range(200):
        SEEN.keep(partition, f"d{number}", {}, DAY)
    SEEN.keep(partition, "d7", SEEN.edit(partition, "d7"), 2 * DAY)
    commit(partition, store)
    sweep_all(partition := own(store), DAY + 2 * EXPIRY_GRACE)
    assert [key for key in store.found if key[0] == "d"] == ["d7"]
    commit(partition, store)
    assert [key for key in rows_of(store) if key[:1] == b"d"] == [b"d7"]


def change_as_an_earlier_release(store, chance, wanted):
    """It renews rows with no mark, and writes the partition's row without what it doesn't know."""
    timed = [key for key, until in wanted.items() if until is not None and store.get(key.encode())]
    for key in chance.sample(timed, len(timed) // 2):
        wanted[key] += chance.randrange(20 * MINUTE)
        store.write({key.encode(): orjson.dumps({"x": wanted[key]})})
    row = orjson.loads(store.get(b"P"))
    row.pop("expiry_era", None)
    store.write({b"P": orjson.dumps(row)})


def test_nothing_stays_of_the_minutes_that_an_earlier_release_swept():
    partition = own(store := MemoryStore())
    for number in range(5):
        SEEN.keep(partition, f"d{number}", {}, DAY + number * MINUTE)
    commit(partition, store)
    store.write({key: None for key in rows_of(store) if key[:1] in b"dE"})
    change_as_an_earlier_release(store, random.Random(0), {})
    with sizes(SWEEP_ROWS=2):
        SEEN.keep(partition := own(store), "d", {}, 2 * DAY)
        sweep_all(partition, 3 * DAY)
    commit(partition, store)
    assert {key.decode() for key in rows_of(store)} == {"P", renewals.RENEWALS_LETTER}


@pytest.mark.parametrize("seed", range(40))
def test_whatever_is_done_to_rows_none_goes_early_and_none_stays(seed):
    chance, now, wanted = random.Random(seed), DAY, {}
    partition = own(store := MemoryStore())
    with sizes(SWEEP_ROWS=2, EXPIRY_CHUNK=2):
        for _ in range(1500):
            table = chance.choice([SEEN, RECORDS, WORKFLOW_COUNTS])
            key, until = table.key(str(chance.randrange(6))), now + chance.randrange(4 * MINUTE)
            match chance.choices(list(ACTS), ACTS.values())[0]:
                case "renew":
                    table.keep(partition, key, table.edit(partition, key), until)
                    wanted[key] = max(until, wanted.get(key) or 0)
                case "replace":
                    table.keep(partition, key, {}, until)
                    wanted[key] = until
                case "pin":
                    table.pin(partition, key, table.edit(partition, key))
                    wanted[key] = None
                case "put":
                    table.put(partition, key, {})
                    wanted[key] = None
                case "delete":
                    table.delete(partition, key)
                    wanted.pop(key, None)
                case "sweep":
                    partition.expiry.sweep(now)
                case "wait":
                    now += chance.randrange(6 * MINUTE)
                case "commit":
                    commit(partition, store)
                    if chance.random() < 0.1:
                        change_as_an_earlier_release(store, chance, wanted)
                    partition = own(store)
            needed = [key for key, until in wanted.items() if until is None or until > now - EXPIRY_GRACE]
            assert [key for key in needed if partition.overlay.get(key) is None] == []
        sweep_all(partition, now + 100 * DAY)
    commit(partition, store)
    pinned = {key for key, until in wanted.items() if until is None}
    assert {key.decode() for key in rows_of(store)} == {"P", renewals.RENEWALS_LETTER, *pinned}
