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
    checked = 0
    for chunk, noted in rows.items():
        if chr(chunk[0]) == INDEX_LETTER:
            sure, _ = renewals.part(bucket := int(chunk[1:13], 16), orjson.loads(noted)[1:])
            for key in sure:
                row = state.get(key) or {}
                assert EXPIRES in row and bucket_of(row[EXPIRES]) == bucket, f"{key} is {row}, unmarked in {chunk}"
            checked += len(sure)
    return checked
