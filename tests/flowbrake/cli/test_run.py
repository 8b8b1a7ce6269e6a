import json
import os
import pty
import resource
import signal
import subprocess
from contextlib import closing, suppress

import pytest

from flowbrake.state.rocks import RocksStore
from flowbrake.state.store import FORMAT_KEY, FORMAT_VERSION
from flowbrake.streams.embedded.runtime import ENGINE_FOLDER
from tests.support.processes import FLOWBRAKE
from tests.support.runs import event, flowbrake, jsonl, outputs, started

WORKSPACE = """\
workspace: acme
policy: {breaker: off, hourly_caps: off}
workflows:
  - {id: pong, triggers: [{event: ping}], steps: [{do: notify}]}
  - {id: later, triggers: [{event: remind}], steps: [{do: wait, for: 1h}, {do: send_email}]}
  - {id: soon, triggers: [{event: nudge}], steps: [{do: wait, for: 200ms}, {do: send_email}]}
"""
NINE, TEN, ELEVEN = (f"2026-01-05T{hour:02}:00:00Z" for hour in (9, 10, 11))


@pytest.fixture
def workspace(tmp_path):
    path = tmp_path / "workspace.yaml"
    path.write_text(WORKSPACE)
    return path


@pytest.fixture
def save(tmp_path):
    def save(*events):
        path = tmp_path / "events.jsonl"
        path.write_text(jsonl(*events))
        return path

    return save


def send(process, *events):
    process.stdin.write(jsonl(*events).encode())
    process.stdin.flush()


def read_until(process, kind):
    return next(each for each in map(json.loads, process.stdout) if each["type"] == kind)


def test_a_platform_file_holds_also_in_a_later_run_on_that_data(workspace, save, tmp_path):
    (platform := tmp_path / "platform.yaml").write_text("ceilings: {steps_an_hour: {notification: 1}}")
    first = flowbrake("run", workspace, save(event(1, NINE)), "--platform", platform, "--data", tmp_path / "data")
    second = flowbrake("run", workspace, save(event(2, NINE)), "--data", tmp_path / "data", "--until", ELEVEN)
    assert [step["time"] for step in outputs(first.stdout + second.stdout, "step.")] == [NINE, TEN]


def test_no_freed_memory_is_read(workspace, save):
    """This allocator spoils what is freed. Compiled numbers are made on demand, and Python keeps only small ones."""
    command = [*FLOWBRAKE, "run", workspace, save(*(event(number, NINE) for number in range(300)))]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PYTHONMALLOC": "debug"})
    assert (done.returncode, len(outputs(done.stdout, "step."))) == (0, 300)


def test_a_wrong_platform_file_is_named_by_line(workspace, save, tmp_path):
    (platform := tmp_path / "platform.yaml").write_text("defaults: {}\nceilings: {hold: 5}")
    result = flowbrake("run", workspace, save(event(1, NINE)), "--platform", platform)
    assert (result.returncode, result.stdout) == (1, "")
    assert "platform.yaml:2: ceilings.hold: unknown key `hold`; did you mean `held`?" in result.stderr


def test_timers_fire_at_their_own_time_before_the_line_that_shows_them_due(workspace, save):
    result = flowbrake("run", workspace, save(event(1, NINE, type="remind"), event(2, ELEVEN)))
    assert (result.returncode, result.stderr) == (0, "")
    assert [(step["type"], step["time"]) for step in outputs(result.stdout, "step.")] == [
        ("step.send_email", TEN),
        ("step.notify", ELEVEN),
    ]


def test_a_piped_history_prints_the_same_bytes_as_its_file(workspace, save):
    events = save(event(1, NINE, type="remind"), event(2, NINE))
    printed = flowbrake("run", workspace, events).stdout
    assert flowbrake("run", workspace, "-", input=events.read_text()).stdout == printed
    assert [step["type"] for step in outputs(printed, "step.")] == ["step.notify"]


def test_a_command_line_is_obeyed_and_its_slices_finish_before_the_next_line(workspace, save):
    start = event(1, NINE, type="workflow.start", subject=None, data={"workflow": "pong", "subjects": [*range(900)]})
    printed = flowbrake("run", workspace, save(start, event(2, NINE))).stdout
    assert len(outputs(printed, "command.accepted")) == 1
    assert [step["subject"] for step in outputs(printed, "step.")] == [*map(str, range(900)), "r2"]


def test_unusable_lines_are_counted_and_the_rest_go_on(workspace, save):
    events = save("{", event(2, NINE, type="remind"), event(3, "2999-01-01T00:00:00Z"), "x" * 600_000, event(5, NINE))
    result = flowbrake("run", workspace, events)
    letters = [letter["data"] for letter in outputs(result.stdout, "dead_letter")]
    assert [(letter["reason"], letter["origin"]) for letter in letters] == [
        ("bad_json", {"file": str(events), "line": 1}),
        ("future_time", {"file": str(events), "line": 3}),
        ("too_large", {"file": str(events), "line": 4}),
    ]
    assert [step["subject"] for step in outputs(result.stdout, "step.")] == ["r5"]
    assert result.returncode == 0
    assert result.stderr.startswith("3 dead letters")


def test_a_file_of_another_workspace_is_remarked_on(workspace, save):
    result = flowbrake("run", workspace, save(event(1, NINE, workspace="Acme")))
    assert (result.returncode, outputs(result.stdout, "step.")) == (0, [])
    assert "No line has `workspace: acme`" in result.stderr


def test_the_data_folder_keeps_windows_timers_and_the_clock(workspace, save, tmp_path):
    def run(*events, flags=()):
        return flowbrake("run", workspace, save(*events), "--data", tmp_path / "data", *flags).stdout

    run(event(1, NINE), event(2, NINE, type="remind"))
    [again] = outputs(run(event(3, NINE, subject="r1")))
    assert again["data"]["reason"] == "dedup"
    assert [step["time"] for step in outputs(run(flags=("--until", ELEVEN)), "step.")] == [TEN]
    assert [step["time"] for step in outputs(run(event(4, NINE)), "step.")] == [ELEVEN]


def test_until_deletes_what_has_expired(workspace, save, tmp_path):
    events = save(*(event(n, NINE) for n in range(3000)))
    flowbrake("run", workspace, events, "--data", tmp_path, "--until", "2026-01-06T10:00:00Z")
    with closing(RocksStore(tmp_path / ENGINE_FOLDER)) as store:
        assert 0 < len(list(store.scan(b"", b"\xff"))) < 20


def test_a_pipe_is_answered_line_by_line_and_its_timers_follow_the_wall_clock(workspace):
    with started("run", workspace, "-") as process:
        send(process, event(1))
        assert read_until(process, "step.notify")["subject"] == "r1"
        send(process, event(2, type="nudge"))
        assert read_until(process, "step.send_email")["subject"] == "r2"
        process.stdin.close()
        assert process.wait() == 0


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_ends_it_quietly_and_leaves_no_temporary_state(workspace, tmp_path, number, status):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    hearing = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}  # a background job ignores it
    with started("run", workspace, "-", env=os.environ | {"TMPDIR": str(scratch)}, **hearing) as process:
        send(process, event(1))
        read_until(process, "execution.completed")
        assert any(scratch.iterdir())
        process.send_signal(number)
        assert (process.wait(), process.stderr.read()) == (status, b"")
    assert not any(scratch.iterdir())


def test_a_reader_that_leaves_ends_it_quietly(workspace, save):
    with started("run", workspace, save(*(event(n, NINE) for n in range(3000)))) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (141, b"")


def test_after_kill_9_nothing_is_lost_and_a_repeated_output_is_the_same(workspace, save, tmp_path):
    arguments = ("run", workspace, save(*(event(n, NINE) for n in range(6000))), "--data", tmp_path / "data")
    with started(*arguments) as process:
        # The pipe is full by now, so the kill lands between a commit and the end of its delivery.
        before = [json.loads(process.stdout.readline()) for _ in range(7001)]
    after = outputs(flowbrake(*arguments).stdout)

    printed = {each["id"]: each for each in before}
    repeated = [each for each in after if each["id"] in printed]
    assert repeated
    assert all(each == printed[each["id"]] for each in repeated)
    steps = {each["id"]: each["subject"] for each in before + after if each["type"] == "step.notify"}
    assert sorted(steps.values()) == sorted(f"r{n}" for n in range(6000))


def test_a_full_disk_gets_one_sentence_and_nothing_is_printed_that_was_not_stored(workspace, save, tmp_path):
    arguments = ("run", workspace, save(*(event(n, NINE) for n in range(3000))), "--data", tmp_path / "data")
    full = flowbrake(*arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)))
    assert (full.returncode, full.stdout) == (2, "")
    assert "can't be written" in full.stderr
    assert len(outputs(flowbrake(*arguments).stdout, "step.")) == 3000


def test_a_folder_in_use_is_refused(workspace, save, tmp_path):
    with started("run", workspace, "-", "--data", tmp_path) as first:
        send(first, event(1))
        read_until(first, "step.notify")
        second = flowbrake("run", workspace, save(), "--data", tmp_path)
    assert (second.returncode, second.stdout) == (2, "")
    assert "is locked" in second.stderr


def test_a_folder_of_a_newer_format_is_refused(workspace, save, tmp_path):
    with closing(RocksStore(tmp_path / ENGINE_FOLDER)) as store:
        store.write({FORMAT_KEY: b"%d" % (FORMAT_VERSION + 1)})
    result = flowbrake("run", workspace, save(), "--data", tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert "upgrade Flowbrake" in result.stderr


def test_the_exit_status_tells_a_refused_definition_from_what_cannot_be_used(workspace, save):
    assert flowbrake("run", workspace, "absent.jsonl").returncode == 2
    assert flowbrake("run", workspace, save(), "--until", "tomorrow").returncode == 2
    workspace.write_text(WORKSPACE.replace("notify", "notfy"))
    refused = flowbrake("run", workspace, save())
    assert refused.returncode == 1
    assert "workspace.yaml:4:" in refused.stderr


def test_a_long_file_shows_progress_on_a_terminal(workspace, save):
    events = save(*(event(n, NINE, type="unheard") for n in range(12_000)))
    screen, terminal = pty.openpty()
    shown = b""
    with started("run", workspace, events, stdout=subprocess.DEVNULL, stderr=terminal, env={"TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the terminal was closed
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert b"100%" in shown


@pytest.mark.parametrize("garbage", ["id,type", "[]", {"id": "x", "workspace": "acme", "time": ELEVEN}], ids=str)
def test_a_dead_letter_ends_no_wait(workspace, tmp_path, garbage):
    def run(*lines):
        (tmp_path / "events.jsonl").write_text(jsonl(*lines))
        printed = flowbrake("run", workspace, tmp_path / "events.jsonl", "--data", tmp_path / "data").stdout
        return [each["type"] for each in outputs(printed)]

    run(event(1, NINE, type="remind"))
    assert run(garbage) == ["dead_letter"]
    assert run(event(1, NINE, id="archiving", type="record.archived")) == ["execution.canceled"]


@pytest.fixture
def scheduled(tmp_path):
    path = tmp_path / "scheduled.yaml"
    path.write_text(
        "workspace: acme\nworkflows: [{id: tick, triggers: [{schedule: '@hourly'}], steps: [{do: notify}]}]"
    )
    return path


def test_a_schedule_fires_up_to_the_clock_and_goes_on_from_there_in_the_next_run(scheduled, save, tmp_path):
    def times(*events, flags=()):
        result = flowbrake("run", scheduled, save(*events), "--data", tmp_path / "data", *flags)
        return [step["time"] for step in outputs(result.stdout, "step.")]

    assert times(event(1, NINE), event(2, TEN)) == [TEN]
    assert times() == []
    assert times(flags=["--until", ELEVEN]) == [ELEVEN]


@pytest.mark.parametrize(
    ("first", "flags", "mover"),
    [("1980-01-01T00:00:00Z", [], "Line 2"), (NINE, ["--until", "9999-01-01T00:00:00Z"], "--until")],
)
def test_a_leap_that_would_fire_a_schedule_without_end_is_refused(scheduled, save, first, flags, mover):
    result = flowbrake("run", scheduled, save(event(1, first), event(2, NINE)), *flags)
    assert result.returncode == 2 and f"{mover} would move the clock from {first}" in result.stderr


def test_with_no_line_it_says_why_no_schedule_fired(scheduled, save):
    result = flowbrake("run", scheduled, save(), "--until", TEN)
    assert result.returncode == 0 and "no schedule has fired" in result.stderr
