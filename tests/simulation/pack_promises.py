"""What packs take on trust, checked on the stored rows, since a row that is lost seldom shows in a verdict."""

import orjson

from flowbrake.processors.tables.minutes import EXPIRES, INDEX_LETTER, bucket_of
from flowbrake.processors.tables.packs import PACKS_LETTER
from flowbrake.state.digest_table import digest_of
from tests.simulation.script import rows_of


def check_packs(store):
    """Gives the number of packed rows."""
    rows = {key.decode(): orjson.loads(value) for key, value in rows_of(store).items()}
    noted = {key: int(chunk[1:13], 16) for chunk in rows if chunk[0] == INDEX_LETTER for key in rows[chunk][1:]}
    packs = {key: packed for key, packed in rows.items() if key[0] == PACKS_LETTER}
    assert len(packs) == rows.get("P", {}).get("packs", 0)
    store.pack_index.load()
    keys = [key for packed in packs.values() for key, _ in packed]
    assert len(keys) == len(set(keys)), "a key is in two packs"
    for pack, packed in packs.items():
        for key, row in packed:
            assert int(pack[1:], 16) in store.pack_index.packs_with(digest_of(key.encode())), f"{key} is lost"
            assert bucket_of(row[EXPIRES]) == noted[pack], f"{key} doesn't end with {pack}"
            assert rows.get(key, row)[EXPIRES] >= row[EXPIRES], f"{key} would come to light again in {pack}"
    return len(keys)
