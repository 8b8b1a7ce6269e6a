"""Rules in git, for many tenants."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import workloads
from benchmarks.bench import Bench
from benchmarks.checks import BenchError
from benchmarks.contenders import COMMANDS, FLOWBRAKE, LOG, Worker
from benchmarks.process import ROOT
from benchmarks.report import figure, targets, under

WORKSPACES = 500
WORKFLOWS = 20
WORKFLOW = """
  - id: follow-up-{n}
    triggers:
      - {{event: field.changed, where: {{field: stage, new: stage-{n}}}}}
    conditions: {{deal.amount: {{gte: {amount}}}}}
    cancel_on:
      - {{event: tag.added, where: {{tag: unsubscribed}}}}
    steps:
      - {{id: mark, do: update_field, field: seen-{n}, value: "{{{{ event.time }}}}"}}
      - {{id: pause, do: wait, for: 1d}}
      - id: mail
        do: send_email
        to: "{{{{ contact.email }}}}"
        text: "Hello {{{{ contact.name }}}}, this is letter {n} from {workspace}."
"""


def apply(bench: Bench) -> Iterator[str]:
    """`flowbrake apply` over Kafka, of a YAML file for each of 500 workspaces with 20 workflows, and then again."""
    folder, workspaces = bench.folder / "rules", bench.size(WORKSPACES)
    folder.mkdir()
    for number in range(workspaces):
        name = f"tenant-{number}"
        workflows = (WORKFLOW.format(n=n, amount=number + n, workspace=name) for n in range(WORKFLOWS))
        text = f"workspace: {name}\npolicy: {{preset: adaptive}}\nworkflows:{''.join(workflows)}"
        (folder / f"{name}.yaml").write_text(text, encoding="utf-8")

    with bench.starting(Worker, workloads.steady(1)) as worker:
        worker.wait_until_ready()
        site, starts = worker.site, worker.site.ends(LOG)
        first = _seconds_to_apply(folder, worker)
        published = sum(b'"type":"workflow.published"' in entry for entry in site.read(LOG, starts))
        if published != workspaces * WORKFLOWS:
            raise BenchError(f"{published:,} of {workspaces * WORKFLOWS:,} workflows were published.")
        before = sum(site.ends(COMMANDS).values())
        second = _seconds_to_apply(folder, worker)
        sent = sum(site.ends(COMMANDS).values()) - before
    yield targets(
        under(f"{published:,} workflows in {workspaces:,} workspaces, planned and applied", first, 30, " s", ",.1f"),
        figure("a second apply", f"{second:,.1f} s"),
        under("commands that it sends", sent, 1, "", ",.0f"),
    )


def _seconds_to_apply(folder: Path, worker: Worker) -> float:
    command = [*FLOWBRAKE, "apply", folder, "--broker", worker.site.broker, "--prefix", worker.site.prefix]
    began = time.perf_counter()
    result = subprocess.run(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if result.returncode:
        raise BenchError(f"`flowbrake apply` failed: {result.stderr}")
    return time.perf_counter() - began
