"""A standby's store, over a changelog that is written, compacted and replaced while it reads."""

import asyncio
import itertools
import os
import struct
from contextlib import closing

import pytest
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from flowbrake.state.purge import PURGED_KEY
from flowbrake.state.store import FORMAT_VERSION, RESERVED
from flowbrake.streams.kafka import changelog, follower, tuning
from flowbrake.streams.kafka.connection import Connection
from flowbrake.streams.kafka.folder import DataFolder
from flowbrake.streams.kafka.metrics import Metrics
from flowbrake.streams.kafka.reader import OutOfRange
from flowbrake.streams.kafka.records import split
from flowbrake.streams.kafka.standbys import Standbys
from flowbrake.streams.kafka.tenure import Resources
from flowbrake.streams.kafka.topics import CHANGELOG, Found, Layout
from flowbrake.streams.kafka.watchdog import Watchdog
from tests.simulation.script import rows_of
from tests.support.leftovers import files_with
from tests.support.workers import PATIENCE

DAY_MS = 86_400_000


class Log:
    """Stands in for the reader. Each fetch gives one record, as Kafka's bytes."""

    def __init__(self):
        self.records, self.end, self.stalls_at, self.is_stalled = {}, 0, None, False
        self.has_leader, self.was_missed, self.asked_for = True, False, None
        self._serials = itertools.count()

    def commit(self, rows):
        self.append({changelog.CHECKPOINT: changelog.checkpoint("owner", 1, {"input": next(self._serials)}), **rows})

    def append(self, rows):
        self.records.update(enumerate(rows.items(), self.end))
        self.end += len(rows)

    def compact(self):
        last = {key: offset for offset, (key, _) in self.records.items()}
        self.records = {at: row for at, row in self.records.items() if last[row[0]] == at and row[1] is not None}

    def leader(self, place):
        self.was_missed = not self.has_leader
        return 0 if self.has_leader else None

    async def ends(self, places):
        return dict.fromkeys(places, self.end)

    async def fetch(self, node, offsets, size):
        ((place, offset),) = offsets.items()
        self.asked_for = offset
        while offset == self.stalls_at:
            self.is_stalled = True
            await asyncio.sleep(0.001)
        return {place: await self.read(place, offset)}

    async def read(self, place, offset):
        if offset > self.end:
            raise OutOfRange(place)
        data = b""
        if later := [at for at in self.records if at >= offset]:
            batch = DefaultRecordBatchBuilder(2, 0, 0, -1, -1, -1, 1 << 20)
            batch.append(0, 0, *self.records[later[0]], [])
            data = struct.pack(">q", later[0]) + bytes(batch.build()[8:])
        return split(data, offset, self.end, [], range(0))


class Standby:
    def __init__(self, folder):
        self.folder, self.log, self.metrics, self.failures = folder, Log(), Metrics(), []
        layout = Layout("", 1, 1, {CHANGELOG: Found(1, 1, {"delete.retention.ms": str(DAY_MS)}, "")})
        given = (Connection("127.0.0.1:1"), layout, folder, self.log, self.metrics, Watchdog(60))
        self.standbys = Standbys(Resources(*given, False, self.failures.append))

    async def until(self, probe):
        async with asyncio.timeout(PATIENCE):
            while not probe():
                assert not self.failures
                await asyncio.sleep(0.001)

    async def caught_up(self):
        """Gives its rows, once a promotion would go on from the last checkpoint."""
        await self.standbys.keep([0])
        at, (_, last) = max(each for each in self.log.records.items() if each[1][0] == changelog.CHECKPOINT)
        await self.until(lambda: self.folder.open(0).get(changelog.CHECKPOINT) == last)
        assert self.folder.positions() == {0: at} and self.standbys.current == {0}
        return rows_of(self.folder.open(0))

    @property
    def rebuilds(self):
        return self.metrics.registry.get_sample_value("flowbrake_rebuilds_total")


@pytest.fixture
def play(tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "STANDBY_POLL_MS", 1)
    with closing(DataFolder(tmp_path)) as folder:
        yield lambda story: asyncio.run(story(Standby(folder)))


def test_a_standby_goes_on_from_its_folder_after_a_compaction_that_passed_nothing_it_lacks(play):
    async def story(standby):
        standby.log.commit({b"gone": b"1"})
        standby.log.commit({b"gone": None, b"kept": b"1"})
        await standby.caught_up()
        await standby.standbys.keep([])
        standby.log.compact()
        standby.log.commit({b"new": b"1"})

        assert await standby.caught_up() == {b"kept": b"1", b"new": b"1"}
        assert standby.rebuilds == 0

    play(story)


@pytest.mark.parametrize("has_a_checkpoint", [True, False])
def test_a_standby_that_lags_until_a_tombstone_is_gone_is_rebuilt(play, has_a_checkpoint, monkeypatch):
    async def story(standby):
        log = standby.log
        if not has_a_checkpoint:
            monkeypatch.setattr(follower, "boot_clock", lambda: DAY_MS * log.is_stalled)
        log.commit({b"gone": b"1"})
        if has_a_checkpoint:
            await standby.caught_up()
        log.stalls_at = log.end
        log.commit({b"gone": None, b"kept": b"1"})
        await standby.standbys.keep([0])
        await standby.until(lambda: log.is_stalled)
        log.commit({b"last": b"1"})
        log.compact()
        log.stalls_at = None

        assert await standby.caught_up() == {b"kept": b"1", b"last": b"1"}
        assert standby.rebuilds == 1

    play(story)


def test_a_standby_that_is_ahead_of_the_changelog_is_rebuilt(play):
    async def story(standby):
        standby.log.commit({b"undone": b"1", b"undone too": b"1"})
        await standby.caught_up()
        standby.log.records, standby.log.end = {}, 0
        standby.log.commit({b"kept": b"1"})

        assert await standby.caught_up() == {b"kept": b"1"}

    play(story)


def test_a_standby_misses_nothing_where_a_new_leader_has_lost_only_what_followed_its_checkpoint(play):
    async def story(standby):
        log = standby.log
        log.commit({b"old": b"1"})
        survives = dict(log.records), log.end
        for _ in range(2):
            log.append(dict([changelog.barrier_of(FORMAT_VERSION)]))
        await standby.standbys.keep([0])
        await standby.until(lambda: log.asked_for == log.end)
        log.has_leader = False
        await standby.until(lambda: log.was_missed)
        log.records, log.end = survives
        log.commit({b"at a lost offset": b"1"})
        log.commit({b"later": b"1"})
        log.has_leader = True

        assert await standby.caught_up() == {b"old": b"1", b"at a lost offset": b"1", b"later": b"1"}
        assert standby.rebuilds == 0

    play(story)


def test_a_standby_that_never_reaches_the_end_purges_an_erasure_once_it_has_all_of_it(play):
    secret = os.urandom(12).hex().encode()

    async def story(standby):
        log = standby.log
        log.commit({b"row": secret})
        log.commit({b"P": b'{"erasures":1}', b"other": b"1", b"row": None})
        log.commit({b"later": b"1", b"unread": b"1"})
        log.stalls_at = log.end - 1
        await standby.standbys.keep([0])
        await standby.until(lambda: standby.folder.open(0).get(PURGED_KEY) == b"1")

        assert not files_with(standby.folder.path, secret)
        standby.standbys.show_gauges()
        assert standby.metrics.registry.get_sample_value("flowbrake_standby_lag", {"partition": "0"}) == 1

    play(story)


def test_a_newer_format_ends_the_following_and_not_the_worker(play, caplog, monkeypatch):
    async def story(standby):
        standby.log.commit({b"old": b"1"})
        await standby.caught_up()
        standby.log.append({RESERVED + b"barrier/%d" % (FORMAT_VERSION + 1): b"%d" % (FORMAT_VERSION + 1)})
        standby.log.commit({b"new": b"1"})
        await standby.until(lambda: "upgrade Flowbrake" in caplog.text)

        assert not standby.standbys.current and not standby.failures
        monkeypatch.setattr(tuning, "UNOWNED_KEPT_SECONDS", 0)
        standby.folder.discard_others([])
        assert standby.folder.positions() == {}, "no erasure would reach it"

    play(story)
