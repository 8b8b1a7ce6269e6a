"""The table gives each digest's numbers as it grows and shrinks, however its slots crowd together."""

import random

import pytest

from flowbrake.state.digest_table import DIGEST_BITS, NUMBER_BITS, DigestTable

LARGEST = (1 << DIGEST_BITS) - 1


@pytest.mark.parametrize("seed", range(5))
def test_it_holds_what_a_list_would(seed):
    chance, table, pairs = random.Random(seed), DigestTable(), []
    digests = [0, 1, LARGEST - 1, LARGEST, *(chance.getrandbits(DIGEST_BITS) for _ in range(60))]
    for share_added in (0.8, 0.5, 0.1, 0.7):
        for _ in range(400):
            if not pairs or chance.random() < share_added:
                pairs.append((chance.choice(digests), chance.choice((0, 1, 2, (1 << NUMBER_BITS) - 1))))
                table.add(*pairs[-1])
            else:
                table.remove(*pairs.pop(chance.randrange(len(pairs))))
            asked = chance.choice(digests)
            assert sorted(table.numbers(asked, [])) == sorted(number for digest, number in pairs if digest == asked)
