"""`flowbrake platform`"""

from pathlib import Path

import click

from flowbrake.applying.differences import differences
from flowbrake.applying.report import count
from flowbrake.cli.changing import plan_option
from flowbrake.cli.options import setting
from flowbrake.cli.remote import Connect, remote_options
from flowbrake.files import load_platform
from flowbrake.printable import printable
from flowbrake.yamltext import to_yaml


@click.group("platform")
def command() -> None:
    """The operator's platform file: defaults under each tenant's policy, and ceilings that no tenant can lift."""


@command.command("check")
@click.argument("file", type=click.Path(path_type=Path))
def check(file: Path) -> None:
    """Find the errors in a platform file."""
    own = count(len(load_platform(file).get("workspaces") or ()), "workspace")
    click.echo(printable(f"{file}: no errors; own terms for {own}."))


@command.command("apply")
@click.argument("file", type=click.Path(path_type=Path))
@plan_option
@setting("--source", default="operator:cli", help="Who the log says gave the command, over Kafka.")
@remote_options
def apply(file: Path, only_plan: bool, source: str, connect: Connect) -> None:
    """Replace the live platform with FILE, and wait until every partition has it. It can be run again."""
    platform = load_platform(file)
    with connect() as remote:
        if only_plan:
            click.echo("\n".join(map(printable, differences(remote.platform(), platform))) or "No changes.")
            return
        answers = remote.set_platform(platform, source)
    for verdict in sorted({(answer.reason is None, answer.detail) for answer in answers}):
        click.echo(printable(f"{'accepted' if verdict[0] else 'rejected'}  platform: {verdict[1]}"))
    if any(answer.reason for answer in answers):
        raise SystemExit(1)


@command.command("show")
@remote_options
def show(connect: Connect) -> None:
    """Print the live platform, as a file that `platform apply` takes."""
    with connect() as remote:
        click.echo(to_yaml(remote.platform()).encode(), nl=False)
