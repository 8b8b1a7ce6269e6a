"""What `apply` and `rollback` share: show a plan, and carry it out unless it would cancel work unasked."""

from collections.abc import Callable

import click

from flowbrake.applying.changes import Change
from flowbrake.applying.planning import NOTHING_APPLIED, WorkspacePlan
from flowbrake.applying.remote import Remote, Sender, Unreachable
from flowbrake.applying.report import count, describe, tally
from flowbrake.applying.sending import carry_out
from flowbrake.cli.options import Command
from flowbrake.printable import printable
from flowbrake.streams.kafka.connection import KafkaUnusable

plan_option: Callable[[Command], Command] = click.option(
    "--plan", "only_plan", is_flag=True, help="Show what would change, and change nothing."
)
force_option: Callable[[Command], Command] = click.option(
    "--force", is_flag=True, help="Go on even if running executions would be canceled."
)


def show_and_carry_out(
    plans: list[WorkspacePlan], remote: Remote, sender: Sender, *, only_plan: bool, force: bool, retime: bool = False
) -> None:
    for plan in plans:
        if lines := list(map(printable, describe(plan))):
            click.echo("\n".join(lines) + "\n")
    changes = [change for plan in plans for change in plan.changes]
    if not changes:
        click.echo(f"No changes, in {count(len(plans), 'workspace')}.")
        return
    click.echo(f"Plan: {tally(changes, ('to add', 'to change', 'to delete'))}.")
    if cancels := sum(change.cancels for change in changes):
        warning = f"This would cancel {count(cancels, 'running execution')}."
        if not (force or only_plan):
            raise click.ClickException(f"{warning} {NOTHING_APPLIED} To go on all the same, give --force.")
        click.echo(warning if force else f"{warning} It needs --force.")
    if not only_plan:
        _carry_out(plans, remote, sender, len(changes), force=force, retime=retime)


def _carry_out(
    plans: list[WorkspacePlan], remote: Remote, sender: Sender, planned: int, *, force: bool, retime: bool
) -> None:
    made: list[Change] = []
    canceled = 0
    try:
        for change, answer in carry_out(plans, remote, sender, force=force, retime=retime):
            if answer.reason:
                rejection = f"{change.workspace}: {change.target} was rejected ({answer.reason}): {answer.detail}"
                click.echo(printable(rejection), err=True)
            else:
                made.append(change)
                canceled += answer.cancels
    except (Unreachable, KafkaUnusable) as error:
        raise Unreachable(f"{error}\nSome changes may have been made. Run this again for the rest.") from error
    also = f" It canceled {count(canceled, 'running execution')}." if canceled else ""
    click.echo(f"Applied: {tally(made, ('added', 'changed', 'deleted'))}.{also}")
    if len(made) < planned:
        raise click.ClickException(f"{planned - len(made):,} of {planned:,} changes were not made. Run this again.")
