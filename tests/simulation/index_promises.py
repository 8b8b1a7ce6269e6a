"""What the sweep takes on trust, checked on the stored rows, since a wrong deletion seldom shows in a verdict."""

import orjson

from flowbrake.processors.tables.expiry import EXPIRES, INDEX_LETTER, bucket_of
from flowbrake.processors.tables.renewals import Renewals
from flowbrake.state.memory import MemoryStore
from flowbrake.state.overlay import Overlay


def check_unmarked_rows_end_as_noted(rows):
    (store := MemoryStore()).write(rows)
    renewals = Renewals(state := Overlay(store))
    renewals.era = (state.get("P") or {}).get("expiry_era", 0)
    for chunk, noted in rows.items():
        if chr(chunk[0]) != INDEX_LETTER:
            continue
        marked = renewals.marked_tables(bucket := int(chunk[1:13], 16))
        assert marked is not None, f"{chunk} is not trusted"
        for key in orjson.loads(noted)[1:]:
            if key[0] not in marked or not renewals.is_marked(bucket, key):
                row = state.get(key) or {}
                assert EXPIRES in row and bucket_of(row[EXPIRES]) == bucket, f"{key} is {row}, unmarked in {chunk}"
