"""What every store promises, and then what only a folder can."""

import random

import pytest

from flowbrake.state.memory import MemoryStore
from flowbrake.state.rocks import RocksStore
from flowbrake.state.store import FORMAT_KEY, FORMAT_VERSION, StoreError

STORES = {
    "memory": lambda folder: MemoryStore(),
    "rocks": RocksStore,
    "rocks without a journal": lambda folder: RocksStore(folder, journal=False),
}


@pytest.fixture(params=STORES)
def store(request, tmp_path):
    store = STORES[request.param](tmp_path)
    yield store
    store.close()


def rows(store, start=b"\x01", end=b"\xff\xff"):
    return list(store.scan(start, end))


def test_a_row_is_absent_until_written_and_the_last_write_wins(store):
    assert store.get(b"a") is None
    store.write({b"a": b"1"})
    store.write({b"a": b"2"}, sync=True)
    assert store.get(b"a") == b"2"


def test_none_deletes_also_a_row_that_is_not_there(store):
    store.write({b"a": b"1", b"b": b"2"})
    store.write({b"a": None, b"never": None})
    assert store.get(b"a") is None
    assert rows(store) == [(b"b", b"2")]


def test_an_empty_value_is_a_row_and_an_empty_write_is_nothing(store):
    store.write({b"a": b""})
    store.write({})
    assert store.get(b"a") == b""
    assert rows(store) == [(b"a", b"")]


def test_any_bytes_are_a_key(store):
    for key in (b"", b"\xff"):
        assert not any(store.get(key) for _ in range(2000))
        store.write({key: b"1"})
        assert store.get(key) == b"1"


def test_a_scan_includes_its_start_and_excludes_its_end(store):
    store.write(dict.fromkeys((b"a", b"b", b"b\x00", b"ba", b"c"), b""))
    assert [key for key, _ in rows(store, b"b", b"c")] == [b"b", b"b\x00", b"ba"]
    assert rows(store, b"b", b"b") == rows(store, b"c", b"a") == rows(store, b"d", b"e") == []


def test_a_scan_may_be_left_half_read(store):
    store.write({b"a": b"1", b"b": b"2"})
    assert next(store.scan(b"a", b"z")) == (b"a", b"1")
    store.write({b"a": None})
    assert rows(store) == [(b"b", b"2")]


def test_a_row_may_be_as_large_as_a_message(store):
    value = random.Random(0).randbytes(1_000_000)
    store.write({b"k" * 5000: value})
    assert store.get(b"k" * 5000) == value


def test_random_writes_read_back_as_from_a_sorted_mapping(store):
    chance, model = random.Random(1), {}

    def key():
        return b"k" + bytes(chance.choices(b"\x00a\x7f\x80\xff", k=chance.randrange(4)))

    for _ in range(300):
        changes = {key(): chance.choice((None, chance.randbytes(3))) for _ in range(chance.randrange(5))}
        store.write(changes)
        model |= changes
        start, end = key(), key()
        assert store.get(start) == model.get(start)
        assert rows(store, start, end) == sorted((k, v) for k, v in model.items() if v and start <= k < end)


@pytest.mark.parametrize("journal", [True, False])
def test_a_folder_keeps_its_rows_and_its_format_when_closed(tmp_path, journal):
    store = RocksStore(tmp_path / "new" / "folder", journal=journal)
    store.write({b"a": b"1", b"b": b"2"})
    store.write({b"a": None})
    store.close()

    store = RocksStore(tmp_path / "new" / "folder", journal=journal)
    assert rows(store) == [(b"b", b"2")]
    assert int(store.get(FORMAT_KEY)) == FORMAT_VERSION
    store.close()


def test_a_folder_in_use_is_refused(tmp_path):
    store = RocksStore(tmp_path)
    with pytest.raises(StoreError, match="another process is using it"):
        RocksStore(tmp_path)
    store.close()


def test_a_folder_of_a_later_format_is_refused_and_left_unlocked(tmp_path):
    store = RocksStore(tmp_path)
    store.write({FORMAT_KEY: b"%d" % (FORMAT_VERSION + 1)})
    store.close()

    for _ in range(2):
        with pytest.raises(StoreError, match="upgrade Flowbrake"):
            RocksStore(tmp_path)


def test_a_file_in_place_of_the_folder_is_refused(tmp_path):
    (tmp_path / "data").write_text("")
    with pytest.raises(StoreError, match="can't be opened"):
        RocksStore(tmp_path / "data")


@pytest.mark.parametrize("deleted", [0, 30_000])
def test_rows_are_found_after_many_vain_reads_also_past_a_long_run_of_deleted_ones(store, deleted):
    """Vain reads make a folder read its keys into a filter, and RocksDB gives up at such a run."""
    kept = {b"d%s%d" % (part, number): b"1" for part in (b"a", b"c") for number in range(10_000)}
    store.write(kept | {b"db%d" % number: b"1" for number in range(deleted)})
    store.write({b"db%d" % number: None for number in range(deleted)})
    for round in range(40):
        assert not any(store.get(b"d-absent-%d-%d" % (round, number)) for number in range(500))
        store.write({b"d-new-%d" % round: b"2"})
        kept[b"d-new-%d" % round] = b"2"
    assert {key: store.get(key) for key in kept} == kept
