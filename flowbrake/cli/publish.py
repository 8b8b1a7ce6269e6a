"""`flowbrake publish`."""

import asyncio
import uuid
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import click
import orjson

from flowbrake.analysis import TriggerGraph, find_warnings
from flowbrake.applying.faults import refuse_if_any
from flowbrake.applying.over_kafka import open_kafka
from flowbrake.applying.reading import read_one
from flowbrake.applying.written import WrittenWorkspace
from flowbrake.cli import Unusable
from flowbrake.cli.options import broker_options, setting
from flowbrake.printable import printable
from flowbrake.processors.model.limits import MAX_INPUT_BYTES
from flowbrake.processors.model.port import Json
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from flowbrake.streams.kafka.publishing import ask


@click.command("publish")
@click.argument("workspace_file", metavar="WORKSPACE.yaml", type=click.Path(path_type=Path))
@broker_options()
@setting("--timeout", type=click.FloatRange(min=0, min_open=True), default=30, help="Seconds to wait for the answers.")
@setting("--source", default="user:cli", help="Who the log says gave the commands.")
@click.option("--retime", is_flag=True, help="Work out the running waits of these workflows again.")
def command(workspace_file: Path, connection: Connection, timeout: float, source: str, retime: bool) -> None:
    """Publish a file's policy and workflows, and wait for a worker's answers. It deletes nothing.

    An answer says how many running executions that edit canceled. `flowbrake apply` asks first.
    """
    written = read_one(workspace_file)
    graph = TriggerGraph({"policy": _policy_that_fits(written, connection, timeout)}, compiled=written.workflows)
    for warning in find_warnings(graph):
        click.echo(f"warning: {warning}", err=True)

    envelope = {"specversion": "1.0", "workspace": written.name, "source": source}
    commands: dict[str, Json] = {
        name: {**envelope, "id": uuid.uuid4().hex, "type": kind, "data": data}
        for name, kind, data in _parts(written, retime)
    }
    for name, each in commands.items():
        if len(orjson.dumps(each)) > MAX_INPUT_BYTES:  # it would become a dead letter, which nobody answers
            raise click.ClickException(printable(f"The {name} passes the limit of {MAX_INPUT_BYTES:,} bytes."))

    answers = asyncio.run(ask(connection, list(commands.values()), timeout))
    for name, each in commands.items():
        if answer := answers.get(each["id"]):
            verdict, detail = answer["type"].removeprefix("command."), answer["data"].get("detail")
            click.echo(printable(f"{verdict}  {name}" + (f": {detail}" if detail else "")))
    if len(answers) < len(commands):
        raise Unusable(
            f"No worker answered {len(commands) - len(answers)} of {len(commands)} commands in {timeout:g} s; "
            "they are queued, and take effect once `flowbrake worker` runs with the same --prefix."
        )
    if any(answer["type"] == "command.rejected" for answer in answers.values()):
        raise SystemExit(1)


def _policy_that_fits(written: WrittenWorkspace, connection: Connection, timeout: float) -> Json:
    """The file's own or, if its workflows need more than that has, the one that will be in force."""
    policy = written.policy or {}
    if written.objections(policy):
        # With no broker to ask, the file's faults are the more useful thing to hear of.
        with suppress(KafkaUnusable), open_kafka(connection, timeout) as remote:
            policy = written.policy_in_force(remote.read([written.name])[written.name])
        refuse_if_any([fault for faults in written.objections(policy).values() for fault in faults])
    return policy


def _parts(written: WrittenWorkspace, retime: bool) -> Iterator[tuple[str, str, Json]]:
    """The policy goes first, so that no workflow runs without it."""
    if written.policy is not None:
        yield "policy", "policy.set", {"policy": written.policy}
    for id, workflow in written.workflows.items():
        data = {"definition": workflow.definition} | ({"retime": True} if retime else {})
        yield f"workflow {id}", "workflow.publish", data
