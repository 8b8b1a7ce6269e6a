import pytest

from flowbrake.processors.model.port import Feed
from flowbrake.streams.embedded.runtime import open_runtime

FEED = Feed("regular", {"topic": "mutations"})


def test_what_was_committed_but_not_delivered_comes_again_once_with_its_numbers(tmp_path):
    offered, delivered = [], []

    def fail_the_second(first, outputs):
        offered.append((first, outputs))
        if len(offered) == 2:
            raise ConnectionError

    with open_runtime(tmp_path, fail_the_second) as runtime:
        runtime.engine.handle(FEED, 0, 1000, b"not\nJSON")
        runtime.commit()
        runtime.engine.handle(FEED, 1, 1000, b"[]")
        runtime.engine.handle(FEED, 2, 1000, b'{"workspace": "caf\xc3\xa9\\n"}')
        with pytest.raises(ConnectionError):
            runtime.commit()

    for _ in range(2):
        with open_runtime(tmp_path, lambda *batch: delivered.append(batch)) as runtime:
            runtime.redeliver()
    assert delivered == [offered[1]]

    with open_runtime(tmp_path, lambda *batch: delivered.append(batch)) as runtime:
        runtime.engine.handle(FEED, 3, 1000, b"7")
        runtime.commit()
    assert [first for first, _ in delivered] == [2, 4]
