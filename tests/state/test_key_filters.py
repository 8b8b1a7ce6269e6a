"""A filter may let a vain read through, and never hides a row."""

import random

import pytest

from flowbrake.state import key_filters
from flowbrake.state.key_filters import KeyFilters


class Filtered:
    """A store whose keys are read a few at a time."""

    def __init__(self, keys=(), at_a_time=500):
        self.keys, self.at_a_time = set(keys), at_a_time
        self.filters = KeyFilters(self.read_keys)
        self.keys_read = self.slices = 0
        self.is_readable = True

    def read_keys(self, start, end):
        self.slices += 1
        if not self.is_readable:
            return None
        keys = sorted(key for key in self.keys if start <= key < end)
        self.keys_read += min(len(keys), self.at_a_time)
        return keys[: self.at_a_time], len(keys) > self.at_a_time

    def write(self, changes):
        self.filters.follow(changes)
        for key, value in changes.items():
            (self.keys.discard if value is None else self.keys.add)(key)

    def vain_reads(self, keys):
        vain = [key for key in keys if self.filters.may_have(key)]
        for key in vain:
            self.filters.note_vain_read(key)
        return len(vain)

    def settle(self, absent):
        for _ in range(40):
            self.vain_reads(absent)
            self.write({})


def named(stem, count):
    return [b"%s%d" % (stem, number) for number in range(count)]


def test_a_table_that_is_often_read_in_vain_is_soon_spared_nearly_all_such_reads():
    store = Filtered(named(b"d-there", 20_000), at_a_time=4000)
    assert store.vain_reads(named(b"d-absent", 1000)) == 1000

    store.settle(named(b"d-absent", 1000))

    assert store.vain_reads(named(b"d-other", 10_000)) < 100
    assert all(map(store.filters.may_have, store.keys))


def test_no_keys_are_read_for_a_table_whose_reads_find_their_rows():
    store = Filtered(named(b"x", 100))
    store.settle(named(b"d", 100))
    assert store.slices == 1
    assert store.keys_read == 0


def test_a_table_whose_keys_only_rise_gets_its_filter():
    store = Filtered()
    for number in range(1100):
        key = b"d%06d" % number
        store.vain_reads([key])
        store.write({key: b""})
    assert store.slices == 2
    assert not store.filters.may_have(b"d-absent")


def test_a_write_reads_one_slice_however_many_tables_wait_and_a_large_one_keeps_none_waiting():
    store = Filtered(named(b"b", 20_000))
    for letter in (b"a", b"b", b"c"):
        store.vain_reads(named(letter + b"-absent", 1000))
    for writes in (1, 2, 3):
        store.write({})
        assert store.slices == writes
    assert [store.filters.may_have(letter) for letter in (b"a", b"b", b"c")] == [False, True, False]


def test_deleted_keys_are_forgotten_once_they_have_cost_enough_reads():
    store, gone = Filtered(), named(b"d-gone", 30_000)
    store.settle(named(b"d-absent", 100))
    store.write(dict.fromkeys(gone, b""))
    store.write(dict.fromkeys(gone))
    assert store.vain_reads(gone) == len(gone)

    store.write({})

    assert store.vain_reads(gone) == 0


def test_keys_that_cannot_be_read_are_tried_seldom_and_give_no_filter():
    store = Filtered([b"d-there"])
    store.is_readable = False
    store.settle(named(b"d-absent", 1000))
    assert store.filters.may_have(b"d-there")
    assert store.slices == 4

    store.is_readable = True
    store.settle(named(b"d-absent", 1000))
    assert not store.filters.may_have(b"d-absent")


def test_a_table_too_large_for_a_filter_is_not_read_to_its_end():
    slices = []

    def endless(start, end):
        slices.append(start)
        return [b"d%09d" % len(slices)] * (key_filters.MOST_KEYS // 2 + 1), True

    filters = KeyFilters(endless)
    for _ in range(10):
        for key in named(b"d-absent", 1000):
            filters.note_vain_read(key)
        filters.follow({})
    assert len(slices) == 3
    assert filters.may_have(b"d-absent")


def test_reserved_keys_are_never_filtered_since_a_purge_writes_one_itself():
    store = Filtered()
    store.settle(named(b"\x00", 1000))
    assert store.filters.may_have(b"\x00purged")


@pytest.mark.parametrize("seed", range(5))
def test_no_row_is_hidden_whatever_is_written_while_a_filter_is_made(seed):
    dice, store = random.Random(seed), Filtered(at_a_time=20)
    names, spared = [*named(b"d", 600), *named(b"e", 600), b"d", b"d\xff", b"e\x00"], 0
    for _ in range(300):
        store.is_readable = dice.random() > 0.005
        store.write({key: dice.choice((b"", None, None)) for key in dice.sample(names, 20)})
        assert all(map(store.filters.may_have, store.keys))
        absent = [key for key in names if key not in store.keys]
        spared += len(absent) - store.vain_reads(absent)
    assert spared > 10_000
