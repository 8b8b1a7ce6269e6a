"""The overlay against a model: plain dictionaries, copied whole at each savepoint and seal."""

import random
from copy import deepcopy

import orjson
import pytest

from flowbrake.state.memory import MemoryStore
from flowbrake.state.overlay import KEPT_BYTES, Overlay
from flowbrake.state.rocks import RocksStore

PREFIXES = ("Té:", "Té:a", "U")
ORDERED = [prefix + rest for prefix in ("Té:", "U") for rest in ("0", "1", "a0", "a1", "~")]
PLAIN = ["p0", "p1", "p😀"]
KEPT = ["k0", "k1"]


class Machine:
    """Each public method is one move, made on both the overlay and the model."""

    def __init__(self, chance, store):
        self.chance, self.store, self.overlay = chance, store, Overlay(store)
        self.live, self.saved, self.stored, self.held = {}, {}, {}, {}
        self.sealed = []  # (changes, the rows as they were then), the oldest first

    def _row(self):
        return {"n": self.chance.randrange(1000)}

    def put(self):
        key = self.chance.choice(PLAIN + [key for key in ORDERED if key in self.live])
        self.live[key] = self._row()
        self.overlay.put(key, deepcopy(self.live[key]))

    def put_to_cool(self):
        key = self.chance.choice(PLAIN)
        row = self.overlay.get(key) or {}
        row.update(self._row())
        self.overlay.put(key, row)
        self.overlay.cool_soon(key)
        self.live[key] = deepcopy(row)

    def cool(self):
        self.overlay.cool()

    def insert(self):
        if (key := self.chance.choice(ORDERED)) not in self.live:
            self.live[key] = self._row()
            self.overlay.insert(key, deepcopy(self.live[key]))

    def change_in_place(self):
        key = self.chance.choice(KEPT)
        if key not in self.held or not self.held[key].is_current:
            self.held[key] = self.overlay.kept(key)
        row = self.held[key].row
        assert row == self.live.get(key, {})
        row["n"] = row.get("n", 0) + 1
        self.overlay.put_kept(self.held[key])
        self.live[key] = deepcopy(row)

    def delete(self):
        key = self.chance.choice(ORDERED + PLAIN + KEPT)
        self.overlay.delete(key)
        self.live.pop(key, None)

    def get(self):
        key = self.chance.choice(ORDERED + PLAIN + KEPT)
        assert self.overlay.get(key) == self.live.get(key)

    def scan(self):
        prefix, start = self.chance.choice(PREFIXES), self.chance.choice(("", "", "1", "a"))
        limit = self.chance.choice((1, 2, 100))
        wanted = sorted(key for key in self.live if key.startswith(prefix) and key >= prefix + start)
        assert self.overlay.scan(prefix, limit, start) == wanted[:limit]

    def savepoint(self):
        self.overlay.savepoint()
        self.saved = deepcopy(self.live)

    def rollback(self):
        self.overlay.rollback()
        self.live = deepcopy(self.saved)

    def seal(self):
        if self.live != (self.sealed[-1][1] if self.sealed else self.stored):
            assert self.overlay.has_changes
        self.saved = deepcopy(self.live)
        self.sealed.append((self.overlay.seal(), self.saved))
        assert not self.overlay.has_changes

    def write(self):
        if self.sealed:
            changes, self.stored = self.sealed.pop(0)
            self.store.write(changes)
            self.scan()  # the store has the batch, and the overlay doesn't know yet
            self.overlay.written(changes)
        rows = {key.decode(): orjson.loads(value) for key, value in self.store.scan(b"\x01", b"\xff")}
        assert rows == self.stored

    def crash(self):
        self.overlay, self.sealed, self.held = Overlay(self.store), [], {}
        self.live, self.saved = deepcopy(self.stored), deepcopy(self.stored)

    def play(self, count):
        moves = {self.put: 3, self.insert: 6, self.change_in_place: 2, self.delete: 6, self.get: 4, self.scan: 6}
        moves |= {self.savepoint: 1, self.rollback: 1, self.seal: 2, self.write: 2.5, self.crash: 0.2}
        moves |= {self.put_to_cool: 4, self.cool: 3}
        for move in self.chance.choices(list(moves), list(moves.values()), k=count):
            move()


@pytest.mark.parametrize("seed", range(20))
def test_it_reads_and_commits_as_the_model_does(seed):
    Machine(random.Random(seed), MemoryStore()).play(3000)


def test_it_does_so_over_rocksdb_too(tmp_path):
    store = RocksStore(tmp_path, journal=False)
    Machine(random.Random(0), store).play(3000)
    store.close()


def test_a_row_that_came_and_went_between_savepoints_leaves_no_tombstone():
    overlay = Overlay(MemoryStore())
    overlay.insert("T1", 1)
    overlay.delete("T1")
    assert overlay.seal() == {}


@pytest.mark.parametrize(("growth", "stays"), [(KEPT_BYTES // 2, True), (KEPT_BYTES, False)])
def test_a_kept_row_counts_at_its_latest_size(growth, stays):
    overlay = Overlay(MemoryStore())
    kept = overlay.kept("k0")
    for text in ("", "x" * (KEPT_BYTES // 2), "y" * (KEPT_BYTES // 2), "z" * growth):
        assert kept.is_current
        kept.row["text"] = text
        overlay.put_kept(kept)
        overlay.savepoint()
    assert kept.is_current == stays
    assert overlay.kept("k0").row == {"text": "z" * growth}
