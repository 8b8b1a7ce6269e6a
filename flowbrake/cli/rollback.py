"""`flowbrake rollback`"""

import click

from flowbrake.applying.changes import Change
from flowbrake.applying.planning import WorkspacePlan, count_cancels, refuse_if_rejected
from flowbrake.applying.remote import LiveWorkspace, Remote, Sender, Version
from flowbrake.applying.report import count
from flowbrake.cli.changing import force_option, plan_option, show_and_carry_out
from flowbrake.cli.options import setting
from flowbrake.cli.remote import Connect, remote_options
from flowbrake.printable import printable
from flowbrake.processors.model.values import same


@click.command("rollback")
@click.argument("workflow")
@click.option(
    "--to", "number", type=click.IntRange(min=1, max=2**53), metavar="VERSION", help="The version to restore."
)
@click.option("--workspace", metavar="NAME", help="Needed if there are several.")
@plan_option
@force_option
@setting("--source", default="user:rollback", help="Who the log says gave the command, over Kafka.")
@remote_options
def command(
    workflow: str,
    number: int | None,
    workspace: str | None,
    only_plan: bool,
    force: bool,
    source: str,
    connect: Connect,
) -> None:
    """Publish an earlier version of WORKFLOW again, as a new version.

    Without --to, that is the one before the current version or, for a deleted workflow, its last.
    """
    with connect() as remote:
        live = _chosen(remote, workspace)
        current, earlier = live.workflows.get(workflow), _earlier(remote, live, workflow, number)
        click.echo(printable(f"Restoring version {earlier.number} of {workflow}."))
        plan = WorkspacePlan(live.name)
        if current is None:
            plan.changes.append(Change(live.name, workflow, None, earlier.definition))
        elif not same(current.definition, earlier.definition):
            plan.changes.append(Change(live.name, workflow, current.definition, earlier.definition, current.number))
        refuse_if_rejected(count_cancels([plan], remote))
        show_and_carry_out([plan], remote, Sender(source, "rollback-"), only_plan=only_plan, force=force)


def _chosen(remote: Remote, name: str | None) -> LiveWorkspace:
    found = list(remote.read(None if name is None else [name]).values())
    if len(found) != 1:
        raise click.UsageError(f"Give --workspace: there are {count(len(found), 'workspace')} with definitions.")
    return found[0]


def _earlier(remote: Remote, live: LiveWorkspace, workflow: str, number: int | None) -> Version:
    current = live.workflows.get(workflow)
    if number is None and current is not None:
        if current.number == 1:
            raise click.ClickException(printable(f"`{workflow}` is at version 1, so there is no earlier one."))
        number = current.number - 1
    if current is not None and number == current.number:
        return current
    is_possible = current is None or number is None or number < current.number
    if is_possible and (found := remote.version(live.name, workflow, number)):
        return found
    now = f"It is at version {current.number}." if current else f"`{live.name}` has no such workflow now."
    raise click.ClickException(printable(f"No version {f'{number} ' if number else ''}of `{workflow}` is kept. {now}"))
