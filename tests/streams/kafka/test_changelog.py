"""A recovery that is cut short, over a log that is then compacted."""

import asyncio

import pytest

from flowbrake.state.memory import MemoryStore
from flowbrake.state.store import FORMAT_VERSION
from flowbrake.streams.kafka import changelog
from flowbrake.streams.kafka.records import Fetched
from tests.simulation.broker import Crash, Record, RecordBatch
from tests.simulation.script import rows_of

FIRST, SECOND = (changelog.checkpoint("owner", 1, {"mutations": taken}) for taken in (1, 2))
MESSAGES = [(changelog.CHECKPOINT, FIRST), (b"gone", b"1"), (b"kept", b"1")]
MESSAGES += [(changelog.CHECKPOINT, SECOND), (b"gone", None), changelog.barrier_of(FORMAT_VERSION)]
LOG = [Record(offset, *message, [], 0) for offset, message in enumerate(MESSAGES)]
COMPACTED = [record for record in LOG if record.key != b"gone" and record.value != FIRST]
BARRIER = LOG[-1].offset


def one_at_a_time(records):
    async def read(offset):
        record = next((each for each in records if each.offset >= offset), None)
        if record is None:
            raise Crash
        return Fetched([RecordBatch([record], 0)], record.offset + 1, len(LOG))

    return read


@pytest.mark.parametrize("applied", range(len(LOG)))
def test_a_deleted_row_stays_deleted_wherever_the_recovery_stopped(applied):
    store, read = MemoryStore(), one_at_a_time(COMPACTED)
    with pytest.raises(Crash):
        asyncio.run(changelog.recover(store, one_at_a_time(LOG[:applied]), BARRIER))
    if not asyncio.run(changelog.continues(store, read, BARRIER)):
        store = MemoryStore()
    asyncio.run(changelog.recover(store, read, BARRIER))
    assert (rows_of(store), changelog.input_offsets(store)) == ({b"kept": b"1"}, {"mutations": 2})
    assert asyncio.run(changelog.continues(store, read, BARRIER))


@pytest.mark.parametrize(
    ("before", "re_created"),
    [
        ({"mutations": "old", "state-changelog": "same"}, {"mutations"}),
        ({"mutations": "old", "state-changelog": "old"}, set()),
        ({"mutations": "", "state-changelog": ""}, set()),
        (None, set()),
    ],
    ids=["one topic is new", "all are a copy", "the broker gave no ids", "the checkpoint has no ids"],
)
def test_a_topic_counts_as_re_created_only_if_its_id_changed_and_the_changelogs_did_not(before, re_created):
    store = MemoryStore()
    store.write({changelog.CHECKPOINT: changelog.checkpoint("owner", 1, {"mutations": 5}, before)})

    assert changelog.re_created(store, {"mutations": "new", "state-changelog": "same"}) == re_created
