"""`flowbrake export`"""

from pathlib import Path

import click

from flowbrake.applying.exporting import content_of, export
from flowbrake.applying.report import count
from flowbrake.cli import Unusable
from flowbrake.cli.remote import Connect, remote_options
from flowbrake.printable import printable
from flowbrake.yamltext import to_yaml


@click.command("export")
@click.argument("folder", required=False, type=click.Path(file_okay=False, path_type=Path))
@click.option("--workspace", "names", metavar="NAME", multiple=True, help="Only this one; may be repeated.")
@remote_options
def command(folder: Path | None, names: tuple[str, ...], connect: Connect) -> None:
    """Write the live policies and workflows to FOLDER, as files that `apply` takes.

    A workflow goes back into the file that has it, and only files that differ are written. With no FOLDER, one
    workspace is printed.
    """
    with connect() as remote:
        workspaces = [live for _, live in sorted(remote.read(names or None).items())]
    if empty := [live.name for live in workspaces if not (live.policy or live.workflows)]:
        raise click.ClickException(printable(f"The workspace `{empty[0]}` has no workflow and no policy."))
    if folder is None:
        if len(workspaces) != 1:
            found = count(len(workspaces), "workspace")
            raise click.UsageError(f"Only one workspace can be printed, and there are {found}: give a FOLDER.")
        click.echo(to_yaml(content_of(workspaces[0])).encode(), nl=False)
        return
    written = 0
    try:
        for path in export(workspaces, folder):
            click.echo(printable(f"wrote {path}"))
            written += 1
    except OSError as error:
        raise Unusable(printable(f"{folder} can't be written to: {error.strerror}.")) from error
    click.echo(f"Exported {count(len(workspaces), 'workspace')}: {count(written, 'file')} changed.")
