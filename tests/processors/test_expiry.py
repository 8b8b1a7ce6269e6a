"""Rows are packed and swept unread, and yet each is found, as it last was, until its time is up."""

import random

import pytest

from flowbrake.processors.guards.duplicate import SEEN
from flowbrake.processors.guards.kit.windows import RECORDS
from flowbrake.processors.language import LANGUAGE
from flowbrake.processors.model.limits import DAY, EXPIRY_GRACE, MINUTE
from flowbrake.processors.workspaces.partition import Partition
from flowbrake.processors.workspaces.workspace import WORKFLOW_COUNTS
from flowbrake.state.digest_table import digest_of
from flowbrake.state.memory import MemoryStore
from flowbrake.state.overlay import Overlay
from tests.simulation.pack_promises import check_packs
from tests.simulation.script import rows_of, sizes

ACTS = {"renew": 8, "replace": 2, "pin": 1, "put": 1, "delete": 3, "sweep": 8, "wait": 3, "seal": 2, "write": 2}
AWKWARD = ("1", "12", '1",', "1\n[", "é\\", "😀")
SAME_DIGEST = ("d241928", "d701191")


class Watched(MemoryStore):
    def __init__(self):
        super().__init__()
        self.found = []

    def get(self, key):
        if (value := super().get(key)) is not None:
            self.found.append(key.decode())
        return value


def own(store, format=2):
    return Partition(Overlay(store), LANGUAGE, None, True, format)


def commit(partition, store):
    partition.savepoint()
    store.write(changes := partition.overlay.seal())
    partition.overlay.written(changes)
    return changes


def sweep_all(partition, horizon):
    while partition.expiry.is_due(horizon):
        partition.expiry.sweep(horizon)


def remember(partition, keys, until=DAY):
    for key in keys:
        SEEN.keep(partition, key, {"at": key}, until)
        partition.end_piece()


def test_a_thousand_rows_are_stored_and_deleted_as_a_few_and_only_a_renewed_one_is_read():
    partition = own(store := Watched())
    remember(partition, [f"d{number}" for number in range(1000)])
    SEEN.keep(partition, "d7", SEEN.edit(partition, "d7"), 2 * DAY)
    assert len(commit(partition, store)) < 40
    assert check_packs(store) == 1000
    store.found.clear()
    sweep_all(partition := own(store), DAY + 2 * EXPIRY_GRACE)
    assert [key for key in store.found if key[0] in "d78"] == []
    assert len(commit(partition, store)) < 40
    assert [SEEN.get(partition, key) for key in ("d7", "d8")] == [{"at": "d7", "x": 2 * DAY}, None]
    assert store.pack_index.packs_with(digest_of(b"d8")) == []


def test_keys_with_one_digest_are_told_apart():
    first, second = SAME_DIGEST
    assert digest_of(first.encode()) == digest_of(second.encode())
    remember(partition := own(store := MemoryStore()), [first])
    commit(partition, store)
    assert SEEN.get(partition, second) is None
    remember(partition, [second], 2 * DAY)
    commit(partition, store)
    assert [SEEN.get(partition, key)["at"] for key in SAME_DIGEST] == [first, second]
    sweep_all(partition, DAY + 2 * EXPIRY_GRACE)
    commit(partition, store)
    assert [SEEN.get(partition, key) is None for key in SAME_DIGEST] == [True, False]


def test_format_1_is_written_when_asked_for_and_only_until_format_2_has_been():
    store = MemoryStore()
    for key, format in (("d1", 1), ("d2", 2), ("d3", 1)):
        remember(partition := own(store, format), [key])
        commit(partition, store)
    assert [key for key in rows_of(store) if key[:1] == b"d"] == [b"d1"]
    assert [SEEN.get(partition, key)["at"] for key in ("d1", "d2", "d3")] == ["d1", "d2", "d3"]


@pytest.mark.parametrize("seed", range(40))
def test_whatever_is_done_to_rows_none_goes_early_none_comes_back_and_none_stays(seed):
    chance, now, wanted, sealed = random.Random(seed), DAY, {}, []
    partition = own(store := MemoryStore(), chance.choice((1, 2)))
    with sizes(SWEEP_ROWS=2, EXPIRY_CHUNK=2, PACK_ROWS=3, MAX_PACKS=chance.choice((2, 6)), PACK_NUMBERS=7):
        for turn in range(800):
            table = chance.choice([SEEN, RECORDS, WORKFLOW_COUNTS])
            key, until = table.key(chance.choice(AWKWARD)), now + chance.randrange(4 * MINUTE)
            row = {"turn": turn, "text": "x" * chance.choice((0, 0, 0, 3000))}
            match chance.choices(list(ACTS), ACTS.values())[0]:
                case "renew":
                    (edited := table.edit(partition, key)).update(row)
                    table.keep(partition, key, edited, until)
                    wanted[key] = table, turn, max(until, wanted.get(key, (0, 0, 0))[2] or 0)
                case "replace":
                    table.keep(partition, key, row, until)
                    wanted[key] = table, turn, until
                case "pin":
                    (edited := table.edit(partition, key)).update(row)
                    table.pin(partition, key, edited)
                    wanted[key] = table, turn, None
                case "put":
                    table.put(partition, key, row)
                    wanted[key] = table, turn, None
                case "delete":
                    table.delete(partition, key)
                    wanted.pop(key, None)
                case "sweep":
                    partition.expiry.sweep(now)
                case "wait":
                    now += chance.randrange(6 * MINUTE)
                case "seal":
                    partition.savepoint()
                    sealed.append(partition.overlay.seal())
                case "write" if sealed:
                    store.write(sealed[0])
                    partition.overlay.written(sealed.pop(0))
                case "write":
                    commit(partition, store)
                    partition = own(store, chance.choice((1, 1, 2)))
            partition.end_piece()
            if chance.random() < 0.3:
                _check_rows(partition, wanted, now)
        sweep_all(partition, now + 100 * DAY)
    for changes in sealed:
        store.write(changes)
        partition.overlay.written(changes)
    commit(partition, store)
    pinned = {key for key, (_, _, until) in wanted.items() if until is None}
    assert {key.decode() for key in rows_of(store)} == {"P", *pinned}


def _check_rows(partition, wanted, now):
    for table in (SEEN, RECORDS, WORKFLOW_COUNTS):
        for key in map(table.key, AWKWARD):
            _, turn, until = wanted.get(key, (table, None, None))
            found = (table.get(partition, key) or {}).get("turn")
            assert found == turn or (found is None and until is not None and until <= now - EXPIRY_GRACE), key
