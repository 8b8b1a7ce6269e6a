"""After an erasure, no file of a RocksDB folder has a deleted row."""

import os
from contextlib import closing

import pytest

from flowbrake.state import purge
from flowbrake.state.rocks import RocksStore
from flowbrake.streams.embedded.runtime import open_runtime
from flowbrake.streams.kafka import tuning
from flowbrake.streams.kafka.folder import DataFolder
from tests.support.leftovers import files_with
from tests.support.runs import event, flowbrake, jsonl
from tests.support.workers import eventually

# Random, so that compression leaves them as they are. The key is the last of its file, so the manifest has it too.
KEY, VALUE = b"\xfe" + os.urandom(12).hex().encode(), os.urandom(12).hex().encode()


def store_with_a_deleted_row(folder, journal=True):
    with closing(RocksStore(folder, journal=journal)) as store:
        store.write({b"kept": b"1", KEY: VALUE})
    store = RocksStore(folder, journal=journal)
    store.write({KEY: VALUE + b"2"})
    store.write({KEY: None})
    assert files_with(folder, KEY) and files_with(folder, VALUE)
    return store


@pytest.mark.parametrize("journal", [True, False])
def test_an_open_store_is_purged_and_keeps_its_other_rows(tmp_path, journal):
    with closing(store_with_a_deleted_row(tmp_path, journal)) as store:
        store.purge(1)
        eventually(lambda: store.get(purge.PURGED_KEY) == b"1", "the purge")
        assert files_with(tmp_path, KEY, VALUE, KEY.hex().upper().encode()) == []
        assert store.get(b"kept") == b"1"


def test_a_purge_that_was_cut_short_is_done_at_the_next_opening_and_then_no_more(tmp_path):
    with purge._ONE_AT_A_TIME, closing(store_with_a_deleted_row(tmp_path)) as store:
        store.purge(1)
    assert files_with(tmp_path, VALUE)
    tables = []
    for _ in range(2):
        with closing(RocksStore(tmp_path)) as store:
            store.purge(1)
            store.finish_purge()
        tables.append(sorted(tmp_path.glob("*.sst")))
    assert files_with(tmp_path, KEY, VALUE) == [] and tables[0] == tables[1]


def test_run_ends_with_nothing_of_an_erased_party_in_its_data_folder(tmp_path):
    name = f"{VALUE.decode()}@example.org"
    (tmp_path / "w.yaml").write_text(
        "workspace: acme\nworkflows: [{id: w, triggers: [{event: a}], steps: [{do: notify}, {do: wait, for: 9d}]}]"
    )
    erase = event(2, 1_800_000_001, type="record.erase", data={"party": name})
    for line, is_there in ((event(1, 1_800_000_000, type="a", party=name), True), (erase, False)):
        flowbrake("run", tmp_path / "w.yaml", "-", "--data", tmp_path / "data", input=jsonl(line), check=True)
        assert bool(files_with(tmp_path / "data", VALUE)) == is_there
    with open_runtime(tmp_path / "data", print) as runtime:
        assert runtime.engine.erasures == 1


def test_the_folder_of_a_partition_that_moved_away_is_deleted_after_a_while(tmp_path, monkeypatch):
    with closing(DataFolder(tmp_path)) as folder:
        for partition in range(3):
            folder.open(partition).write({KEY: VALUE})
        folder.keep_open([0])
        folder.discard_others([0, 1])
        assert len(list(tmp_path.glob("partition-*"))) == 3
        monkeypatch.setattr(tuning, "UNOWNED_KEPT_SECONDS", 0)
        folder.discard_others([0, 1])
        assert sorted(each.name for each in tmp_path.iterdir()) == ["identity", "partition-0", "partition-1"]
