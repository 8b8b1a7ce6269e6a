"""Whether a contender's outputs are those that its inputs call for. A time counts only after this."""

from collections import Counter
from collections.abc import Iterable, Sequence

import orjson

from benchmarks.workloads import COMPLETED, HOOK, Event

_PARAMETERS = {"text": "Hello, Ada"}


class BenchError(Exception):
    """A measure has no result. The message says why."""


def check_log(events: Sequence[Event], entries: Iterable[bytes]) -> None:
    """Each start has one entry, with the right verdict."""
    found = []
    for entry in map(orjson.loads, entries):
        data = entry["data"]
        outcome = f"{data['status']}/{data['reason']}" if data.get("reason") else data.get("status", entry["type"])
        found.append((entry["workspace"], data.get("event"), entry.get("subject"), data.get("workflow"), outcome))
    _require_same("log entries", [event.verdict for event in events if event.verdict], found)


def check_steps(events: Sequence[Event], steps: Iterable[bytes]) -> None:
    """Each start that runs has one step execution, with its lineage and its parameters filled in."""
    found = []
    for step in map(orjson.loads, steps):
        data, subject = step["data"], step["subject"]
        is_whole = step.get("cause") and data["params"] == {"url": HOOK + subject, **_PARAMETERS}
        outcome = COMPLETED if is_whole else f"malformed: {step}"
        found.append((step["workspace"], data["event"], subject, data["workflow"], outcome))
    ran = [verdict for _, _, verdict in events if verdict and verdict.outcome == COMPLETED]
    _require_same("step executions", ran, found)


def check_answers(commands: Sequence[Event], entries: Iterable[bytes]) -> None:
    answers = [entry for entry in map(orjson.loads, entries) if entry["type"].startswith("command.")]
    for answer in answers:
        if answer["type"] != "command.accepted":
            raise BenchError(f"A command was rejected: {answer['data']['detail']}")
    if len(answers) != len(commands):
        raise BenchError(f"{len(commands):,} commands got {len(answers):,} answers.")


def _require_same(what: str, expected: Sequence[tuple], found: Sequence[tuple]) -> None:
    wanted, got = Counter(expected), Counter(found)
    if wanted.items() != got.items():
        missing, extra = wanted - got, got - wanted
        raise BenchError(
            f"Wrong {what}: {missing.total():,} missing, such as {next(iter(missing), None)};"
            f" {extra.total():,} unexpected, such as {next(iter(extra), None)}."
        )
