"""The console with 5 million log entries: how fast it folds them in, and how long each page then takes.

    python -m benchmarks.console [--scale 0.02]

The real engine writes one lot of about 5,000 entries for a workspace with the most workflows allowed. The lot is
folded again and again, under new ids and times, into the history of a real `flowbrake serve`. The last tenth comes with
its step executions and gives the rate. At full size the file takes 5 GB of the temporary folder.
"""

import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

import click
import httpx

from benchmarks.report import MB, at_least, delay_under, figure, table, targets
from flowbrake.console.history import History, LogFilter, Record, Workspace
from flowbrake.console.links.kafka import FOLD_RECORDS
from flowbrake.console.server import HISTORY_FILE, collect_garbage_seldom
from flowbrake.processors.model.clock import format_time
from flowbrake.processors.model.limits import DAY, MAX_WORKFLOWS, MINUTE
from flowbrake.processors.model.port import LOG, NOTIFICATIONS, Json, Output
from flowbrake.simulator import simulate

ENTRIES: Final = 5_000_000
TARGET_RATE: Final = 10_000
TARGET_MS: Final = 300
REQUESTS: Final = 5
WORKSPACE: Final = "demo"
DAYS: Final = 28
HELD_IN_A_LOT: Final = 500
BUSY_RECORD: Final = "account:busy"
"""In every lot. Any other record is in one lot of a hundred."""


def _workflow(name: str, event: str, *steps: Json, **more: object) -> Json:
    return {"id": name, "triggers": [{"event": event}], "steps": list(steps), **more}


def _events(kind: str, subject: str, repeat: int, at: int = 0, **data: object) -> Json:
    return {"at": at, "repeat": repeat, "every": "1ms", "event": {"type": kind, "subject": subject, "data": data}}


def scenario() -> Json:
    """A loop, a capped import, waits, a wide cascade and a busy record, among many plain rules."""
    mail: Json = {"do": "send_email", "to": "{{ event.subject }}", "text": "Thank you for your order"}
    fan: Json = {"do": "create_record", "type": "task"}
    workflows = [
        _workflow("tag", "tag.removed", {"do": "add_tag", "tag": "hot"}),
        _workflow("untag", "tag.added", {"do": "remove_tag", "tag": "hot"}),
        _workflow("import", "contact.imported", mail, guards={"hourly_caps": {"email": 10}}),
        _workflow("drip", "trial.began", mail, {"do": "wait", "for": "20s"}, mail, guards={"hourly_caps": False}),
        _workflow("fan-out", "record.created", fan, fan, fan, guards={"self_trigger": False, "max_depth": 6}),
    ]
    timeline = [
        _events("tag.removed", "deal:{n}-SALT", 50, tag="hot"),
        _events("contact.imported", "contact:{n}-SALT", HELD_IN_A_LOT + 10),
        _events("trial.began", "trial:{n}-SALT", 150),
        _events("record.created", "project:SALT", 1),
        _events("order.0", BUSY_RECORD, 50, total=100),
    ]
    for n in range(MAX_WORKFLOWS - len(workflows)):
        workflows.append(_workflow(f"rule-{n}", f"order.{n}", mail, conditions={"total": {"gte": 10}}))
        timeline.append(_events(f"order.{n}", f"order:{n}.{{n}}-SALT", 2, total=100))
        timeline.append(_events(f"order.{n}", f"order:{n}.1-SALT", 1, at=1, total=100 * (n % 2)))
    policy = {"breaker": {"limit": 1_000_000}, "hourly_caps": {"update": 5000}}
    return {"workspace": WORKSPACE, "policy": policy, "workflows": workflows, "timeline": timeline, "until": "1m"}


class Lot:
    """What the engine wrote for `scenario`, with blanks for the time, the ids and the records."""

    def __init__(self) -> None:
        outputs: list[Output] = []
        simulate(scenario(), on_output=outputs.append)
        once = ("workflow.published", "policy.changed")
        self.definitions = [value for _, _, value, label in outputs if label in once]
        repeated = [output for output in outputs if output[3] not in once]
        self.entries = sum(topic == LOG for topic, *_ in repeated)
        self._with_steps = self._blanked(repeated)
        self._without_steps = self._blanked([output for output in repeated if output[0] in (LOG, NOTIFICATIONS)])

    @staticmethod
    def _blanked(outputs: list[Output]) -> tuple[list[str], bytes]:
        text = b"\n".join(value for _, _, value, _ in outputs)
        text = re.sub(rb'"time":"[^"]+"', b'"time":"WHEN"', text)
        text = re.sub(rb'("event":"[^"]+)', rb"\1-0f8fad5b-d9cb-469f-NUMBER", text)  # about as long as a UUID
        # The end of an id, so that one lot's ids fall among every other's in an index.
        return [topic for topic, *_ in outputs], re.sub(rb'("[0-9a-f]{24,})[0-9a-f]{8}\b', rb"\1NUMBER", text)

    def copy(self, number: int, at: int, *, steps: bool) -> list[tuple[str, bytes]]:
        topics, text = self._with_steps if steps else self._without_steps
        text = text.replace(b"WHEN", format_time(at).encode()).replace(b"NUMBER", b"%08x" % number)
        return list(zip(topics, text.replace(b"SALT", b"%d" % (number % 100)).split(b"\n"), strict=True))


class Folder:
    """Folds in the batches that the console takes from Kafka, each in a synced transaction, and times that."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._offset = 0
        self.seconds = self.cpu_seconds = 0.0

    def fold(self, outputs: list[tuple[str, bytes]]) -> None:
        began, cpu_before = time.perf_counter(), time.process_time()
        records = [Record("bench", offset, *output) for offset, output in enumerate(outputs, self._offset)]
        for start in range(0, len(records), FOLD_RECORDS):
            self._history.fold(records[start : start + FOLD_RECORDS])
        self._offset += len(records)
        self.seconds += time.perf_counter() - began
        self.cpu_seconds += time.process_time() - cpu_before


def fill(history: History, lot: Lot, lots: int) -> tuple[float, float]:
    """Entries a second over the last tenth, by the clock and by CPU time. That tenth falls in the last 100 minutes."""
    folder, now, timed = Folder(history), time.time_ns() // 1_000_000, max(1, lots // 10)
    folder.fold([(LOG, value) for value in lot.definitions])
    for n in range(lots - timed):
        folder.fold(lot.copy(n, now - DAYS * DAY + n * (DAYS * DAY - 100 * MINUTE) // (lots - timed), steps=False))
    folder.seconds = folder.cpu_seconds = 0
    for n in range(lots - timed, lots):
        folder.fold(lot.copy(n, now - (lots - 1 - n) * 100 * MINUTE // timed, steps=True))
    return timed * lot.entries / folder.seconds, timed * lot.entries / folder.cpu_seconds


def pages(workspace: Workspace, lots: int) -> Iterator[tuple[str, str, str]]:
    """(page, address, words that it must show). The oldest rows, the commonest, and none at all are each asked for."""
    (oldest,) = workspace.log(LogFilter(workflow="drip", status="waiting"), limit=1).items
    (widest,) = workspace.log(LogFilter(workflow="fan-out", status="completed"), limit=1).items
    for period in ("24h", "1h", "7d", "30d"):
        yield "health", f"/?period={period}", f"{lots * HELD_IN_A_LOT:,} held"
    yield "workflows", "/workflows", "rule-900"
    yield "a workflow", "/workflow?id=import&period=30d", f"release {lots * HELD_IN_A_LOT:,}"
    yield "a version", "/version?workflow=drip&number=1", "trial.began"
    yield "the editor", "/edit?workflow=drip", "A recent event"
    for query, words in (
        ("", "Older"),
        (f"before={widest.cursor + 2000}", "Older"),
        ("status=completed", "Older"),
        ("reason=dedup", "Older"),
        ("workflow=rule-500&status=completed", "order:500."),
        ("unfinished=true", "rate_cap"),
        (f"subject={BUSY_RECORD}", BUSY_RECORD),
        (f"subject={BUSY_RECORD}&status=held", "No entry"),
        (f"subject={BUSY_RECORD}&unfinished=true", "No entry"),
        ("subject=nobody", "No entry"),
        ("status=completed&reason=cycle", "No entry"),
    ):
        yield "the log", f"/log?{query}", words
    yield "an execution", f"/execution?id={oldest.event['data']['execution']}", "completed"
    yield "a cascade", f"/cascade?id={widest.event['data']['cascade']}", "<b>fan-out</b> on project:"
    for subject in (BUSY_RECORD, oldest.event["subject"]):
        yield "a record", f"/record?subject={subject}", "completed"
    execution, event = (oldest.event["data"][key] for key in ("execution", "event"))
    for text, words in (
        ("COUNT:BU", BUSY_RECORD),
        ("order", "There are more"),
        (oldest.event["subject"], oldest.event["subject"]),
        (execution, f"/execution?id={execution}"),
        (event, "Search for"),
        ("nobody@example.org", "Nothing has that"),
        ("abcdef012", "Search for"),  # the worst: it has only the letters of ids, and is in none
    ):
        yield "search", f"/search?q={text}", words
    yield "an event", f"/event?id={event}", "What this event"
    yield "loops", "/review", "would close a loop"
    yield "why didn't it run?", f"/explain?workflow=rule-0&subject={BUSY_RECORD}", "dedup"
    yield "why didn't it run?", f"/explain?workflow=import&subject={BUSY_RECORD}", "No event"
    yield "notifications", "/notifications", "Resume and release"
    yield "start", "/start?workflow=drip", "Records"
    yield "tokens", "/tokens", "owner"


def time_pages(browser: httpx.Client, asked: Iterator[tuple[str, str, str]]) -> dict[str, list[float]]:
    """Nothing is warmed up: the first request counts like any other."""
    times: dict[str, list[float]] = {}
    for page, address, words in asked:
        for _ in range(REQUESTS):
            began = time.perf_counter()
            text = browser.get(address).raise_for_status().text
            times.setdefault(page, []).append(time.perf_counter() - began)
            if words not in text:
                raise click.ClickException(f"{address} doesn't show {words!r}.")
    return times


def time_erasure(browser: httpx.Client, history: History, subject: str) -> tuple[float, float, list[float]]:
    """Seconds until the answer and until the files are clear, and those that a page took each time meanwhile."""
    began, took, command = time.perf_counter(), [], {"type": "record.erase", "data": {"subject": subject}}

    def erase() -> float:
        while (reply := browser.post("/v1/commands", json=command | {"id": "erase"})).status_code == 504:
            pass
        if reply.raise_for_status().json()["type"] != "command.accepted":
            raise click.ClickException(f"The erasure was rejected: {reply.text}")
        return time.perf_counter() - began

    with ThreadPoolExecutor() as pool:
        answered = pool.submit(erase)
        while not answered.done() or history.erasures.unblanked():
            took.append(browser.get("/log").raise_for_status().elapsed.total_seconds())
            time.sleep(0.2)
    return answered.result(), time.perf_counter() - began, took


@contextmanager
def serving(data: Path) -> Iterator[httpx.Client]:
    command = [sys.executable, "-m", "flowbrake", "serve", "--data", str(data), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            links = (re.search(r"(\S+)/sign-in\?token=(\S+)", line) for line in server.stdout or ())
            if (link := next(filter(None, links), None)) is None:
                raise click.ClickException("The console didn't start.")
            headers = {"authorization": f"Bearer {link[2]}"}
            with httpx.Client(base_url=link[1], headers=headers, timeout=60, trust_env=False) as browser:
                yield browser
        finally:
            server.terminate()


@click.command(help=__doc__)
@click.option("--scale", default=1.0, type=click.FloatRange(0, min_open=True), help="Multiplies the entries.")
def main(scale: float) -> None:
    lot = Lot()
    collect_garbage_seldom()
    lots = -(-max(1, round(ENTRIES * scale)) // lot.entries)
    with tempfile.TemporaryDirectory(prefix="flowbrake-bench-") as folder, serving(Path(folder)) as browser:
        file = Path(folder) / HISTORY_FILE
        with closing(History(file)) as history:
            rate, cpu_rate = fill(history, lot, lots)
            while history.index():  # whatever the server, which does this beside folding, has yet to do
                pass
            times = time_pages(browser, pages(history.of(WORKSPACE), lots))
            checked = browser.get("/workflows?checked=true").raise_for_status().elapsed.total_seconds()
            answered, cleared, times["the log, during an erasure"] = time_erasure(browser, history, "trial:1-0")
        size = file.stat().st_size
    rows = [(page, *(f"{pick(took) * 1000:.0f}" for pick in (statistics.median, max))) for page, took in times.items()]
    print(table(("page", "median, ms", "slowest, ms"), rows), end="\n\n")
    print(
        targets(
            figure("log entries", f"{lots * lot.entries:,}"),
            figure("workflows", f"{MAX_WORKFLOWS:,}"),
            figure("held executions", f"{lots * HELD_IN_A_LOT:,}"),
            figure("the history's file", f"{size / MB:,.0f} MB"),
            delay_under("the slowest answer of any page", max(map(max, times.values())), TARGET_MS),
            at_least("entries folded in, with their steps", rate, TARGET_RATE, "/s", ",.0f"),
            figure("the same, by CPU time", f"{cpu_rate:,.0f}/s"),
            figure("the warnings and graph, which follow the list of workflows", f"{checked * 1000:,.0f} ms"),
            figure("an erasure, until its answer", f"{answered:.1f} s"),
            figure("the same, until the files are clear", f"{cleared:.1f} s"),
        )
    )


if __name__ == "__main__":
    main()
