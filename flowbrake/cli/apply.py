"""`flowbrake apply`"""

import gc
from pathlib import Path

import click

from flowbrake.applying.faults import refuse_if_any
from flowbrake.applying.folders import find_files
from flowbrake.applying.planning import NOTHING_APPLIED, make_plan
from flowbrake.applying.reading import read_files
from flowbrake.applying.sending import APPLIER
from flowbrake.cli import Unusable
from flowbrake.cli.changing import force_option, plan_option, show_and_carry_out
from flowbrake.cli.remote import Connect, remote_options
from flowbrake.printable import printable


@click.command("apply")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@plan_option
@click.option("--prune", is_flag=True, help="Delete these workspaces' workflows that are in no file.")
@force_option
@click.option("--retime", is_flag=True, help="Work out the running waits of the edited workflows again.")
@remote_options
def command(paths: tuple[Path, ...], only_plan: bool, prune: bool, force: bool, retime: bool, connect: Connect) -> None:
    """Make the live workspaces match these files and folders.

    It shows each difference, the warnings of `check`, and how many running executions would be canceled. Then it sends
    what differs. If any file is wrong it sends nothing, and if it is cut off it can be run again.
    """
    gc.set_threshold(100_000)  # nearly all that is made here lives to the end, so looking for garbage is wasted
    files = read_files(find_files(paths), with_scenarios=False)
    refuse_if_any(files.faults, NOTHING_APPLIED)
    for document in files.platforms:
        click.echo(printable(f"{document.file} is left out: it is for `flowbrake platform apply`."), err=True)
    for document in files.passed_over:
        click.echo(printable(f"{document.file} is left out: it is a scenario."), err=True)
    if not files.workspaces:
        raise Unusable("There is no workspace file among these.")
    with connect() as remote:
        plans = make_plan(files.workspaces.values(), remote, prune=prune, warn_of_all=only_plan)
        show_and_carry_out(plans, remote, APPLIER, only_plan=only_plan, force=force, retime=retime)
