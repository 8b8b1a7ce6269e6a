"""The headline results of `make judge`, on a few quick worlds."""

import gzip
import json
from random import Random

import pytest
from click.testing import CliRunner

from benchmarks.judge import honest
from benchmarks.judge.__main__ import main
from benchmarks.judge.play import play
from benchmarks.judge.runaways import Shapes

HOUR = 3_600_000


def honest_world(name):
    return next(world for world in honest.worlds(0) if world.name.startswith(name))


@pytest.mark.parametrize("name", ["chats of hours", "a sensor, every 10s", "saves of 2 to 9 fields"])
def test_adaptive_runs_the_honest_work_that_classic_loses(name):
    classic, adaptive = play(honest_world(name), "classic"), play(honest_world(name), "adaptive")
    assert classic.lost > classic.starts / 2
    assert (adaptive.starts, adaptive.lost, adaptive.alarms) == (classic.starts, 0, {})
    assert adaptive.prompt >= 0.98 * adaptive.starts


@pytest.mark.parametrize("shape", ["responder", "mirror", "copies", "waits", "second_rule", "fight"])
def test_adaptive_ends_and_tells_of_the_slow_loops_that_classic_lets_through(shape):
    classic, adaptive = (
        play(getattr(Shapes(Random(0), 3 * HOUR, 0.02), shape)(), each) for each in ("classic", "adaptive")
    )
    assert not classic.ended
    assert adaptive.ended
    assert adaptive.laps <= 20
    assert adaptive.alarms.keys() & {"loop", "tug_of_war"}


def judged(folder):
    result = CliRunner().invoke(main, ["--recordings", str(folder), "--only", "diary"])
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in result.output.splitlines()]
    return result, {row[0]: row[1:] for row in rows if row}


def record(path, types, gap, source="contact"):
    basics = {"source": source, "subject": "chat:1", "conversation": "chat:1"}
    lines = [json.dumps({**basics, "type": type, "time": 1_700_000_000 + gap * n}) for n, type in enumerate(types)]
    text = "\n".join(lines).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)


@pytest.mark.parametrize("file", ["diary.jsonl", "diary.jsonl.gz"])
def test_a_recorded_chat_is_played_under_both_presets(tmp_path, file):
    record(tmp_path / file, ["message.received", "message.sent"] * 3, 5)
    assert judged(tmp_path)[1]["diary"][:7] == ["3", "2", "33.3%", "0", "0", "100.0%", "0"]


def test_a_workspace_beside_a_recording_is_used_and_a_reply_waits_for_our_answer(tmp_path):
    record(tmp_path / "diary.jsonl", ["message.received", "message.sent"] * 3, 5)
    workflow = {"id": "w", "triggers": [{"event": "message.received"}], "steps": [{"do": "ai_reply"}]}
    policy = {"hourly_caps": {"message": 1}}
    (tmp_path / "diary.json").write_text(json.dumps({"workspace": "w", "policy": policy, "workflows": [workflow]}))
    # Had the third not waited for the second's answer, it would have been held for two hours.
    assert judged(tmp_path)[1]["diary"][4:8] == ["0", "33.3%", "0", "60m"]


def test_a_recorded_fight_is_a_runaway(tmp_path):
    record(tmp_path / "diary.jsonl", ["record.edited", "record.restored"] * 10, 86_400, "api:bot")
    assert judged(tmp_path)[1]["diary: chat:1"] == ["1", "0", "", "0", "1", "4 / 4", "1", "tug_of_war"]


def test_a_line_that_is_no_event_is_named(tmp_path):
    (tmp_path / "diary.jsonl").write_text('\n{"type": "ping"}\n')
    result, _ = judged(tmp_path)
    assert result.exit_code == 1
    assert "diary.jsonl:2" in result.output
