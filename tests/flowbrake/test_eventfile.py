import os
import tracemalloc

import pytest

from flowbrake.eventfile import EventFile
from flowbrake.files import UnreadableFile
from flowbrake.processors.model.limits import MAX_INPUT_BYTES
from flowbrake.streams.clocks import wall_clock
from tests.support.runs import event, jsonl


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "events.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with EventFile(path) as events:
            return list(events)

    return read


def test_a_line_with_no_time_takes_the_nearest_before_it_or_else_after_it(read):
    lines = read(jsonl(event(1), event(2, 1000), event(3), event(4, 500), event(5)))
    assert [line.at for line in lines] == [1_000_000, 1_000_000, 1_000_000, 500_000, 500_000]


def test_a_file_with_no_times_arrives_now(read):
    before = wall_clock()
    first, second = read(jsonl(event(1), event(2)))
    assert before <= first.at == second.at <= wall_clock()


def test_a_wild_time_is_refused_and_lends_itself_to_no_other_line(read):
    lines = read(jsonl(event(1, "2999-01-01T00:00:00Z"), event(2), event(3, "noon"), event(4, 1000)))
    assert [line.refusal and line.refusal.reason for line in lines] == ["future_time", None, "bad_time", None]
    assert {line.at for line in lines} == {1_000_000}


def test_marks_blank_lines_and_line_ends_change_only_the_numbering(read):
    lines = read(b'\xef\xbb\xbf{"a":1}\r\n\r\n  \n\xef\xbb\xbf{"a":2}')
    assert [(line.number, line.value) for line in lines] == [(1, b'{"a":1}'), (4, b'{"a":2}')]


def test_the_size_limit_is_exact_and_leaves_the_line_end_out(read):
    fits = b'"' + b"x" * (MAX_INPUT_BYTES - 2) + b'"'
    lines = read(b"\xef\xbb\xbf" + fits + b"\r\n" + fits + b" \n")
    assert [line.refusal and line.refusal.reason for line in lines] == [None, "too_large"]


def test_an_endless_line_is_never_held_whole(read):
    content = b"x" * (40 << 20) + b"\n" + jsonl(event(2, 1000)).encode()
    tracemalloc.start()
    try:
        huge, after = read(content)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (huge.refusal.reason, after.number, after.parsed["id"]) == ("too_large", 2, "e2")
    assert peak < 10 * MAX_INPUT_BYTES


def test_utf_16_is_named_instead_of_making_every_line_a_dead_letter(read):
    with pytest.raises(UnreadableFile, match="UTF-16"):
        read(jsonl(event(1)).encode("utf-16"))


def test_on_a_pipe_only_a_usable_line_with_no_time_brings_in_the_wall_clock():
    reader, writer = os.pipe()
    before = wall_clock()
    with EventFile(f"/dev/fd/{reader}") as events:
        assert events.read(timeout=0) == []
        os.write(writer, jsonl(event(1, 1000), "garbage").encode())
        assert [line.at for line in events.read()] == [1_000_000, 1_000_000]
        assert not events.follows_wall_clock
        os.write(writer, jsonl(event(2)).encode())
        assert events.read()[0].at >= before
        assert events.follows_wall_clock
        os.close(writer)
        assert list(events) == []
    os.close(reader)
