"""`flowbrake token`: the console's tokens, straight in its data folder, whether or not `serve` is running."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import click

from flowbrake.cli import Unusable
from flowbrake.console.access import Grant, Role
from flowbrake.console.database import DEFAULT_FOLDER, FILE_NAME, Database
from flowbrake.console.errors import CannotServe, Refused
from flowbrake.console.tokens import Tokens
from flowbrake.processors.model.clock import format_time

data_option = click.option(
    "--data", type=click.Path(path_type=Path), default=DEFAULT_FOLDER, metavar="DIR", help="The data folder of `serve`."
)


@contextmanager
def open_tokens(folder: Path, *, create: bool = False) -> Iterator[Tokens]:
    if not create and not (folder / FILE_NAME).exists():
        raise Unusable(f"{folder} holds no tokens: give --data the folder that `flowbrake serve` uses.")
    try:
        with closing(Database(folder)) as database:
            yield Tokens(database)
    except (CannotServe, Refused) as error:
        raise Unusable(str(error)) from error


def read_grants(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[Grant]:
    names = [name for each in given for name in each.replace(",", " ").split()]
    if unknown := [name for name in names if name not in list(Grant)]:
        raise click.BadParameter(f"{unknown[0]!r} is not a grant; there are {', '.join(Grant)}.")
    return [Grant(name) for name in names]


@click.group()
def command() -> None:
    """Create, list and revoke the console's tokens."""


@command.command()
@data_option
@click.option("--workspace", help="The one workspace that the token sees.")
@click.option("--all-workspaces", is_flag=True, help="For a host that serves every tenant. An operator always does.")
@click.option("--role", required=True, type=click.Choice([role.value for role in Role]))
@click.option(
    "--grant",
    "grants",
    multiple=True,
    callback=read_grants,
    metavar=",".join(Grant),
    help="What else an agent may do. A host may be given `erase`.",
)
@click.option("--name", help="Who holds it, as the log will name them. By default, the token's id.")
def create(
    data: Path, workspace: str | None, all_workspaces: bool, role: str, grants: list[Grant], name: str | None
) -> None:
    """Print a new token. Only its hash is kept, so it is shown this once."""
    for_all = all_workspaces or role == Role.OPERATOR
    if for_all and workspace is not None:
        raise click.UsageError("This token would be for all workspaces: leave out --workspace.")
    if not for_all and workspace is None:
        raise click.UsageError("Missing option '--workspace'. A host may have --all-workspaces in its place.")
    with open_tokens(data, create=True) as tokens:
        create = tokens.create_for_all if workspace is None else partial(tokens.create, workspace)
        _, secret = create(Role(role), grants, name)
    click.echo(secret)


@command.command("list")
@data_option
@click.option("--workspace", help="Only this workspace's.")
def list_tokens(data: Path, workspace: str | None) -> None:
    """List the tokens in force."""
    with open_tokens(data) as tokens:
        live = tokens.live(workspace)
    rows = [("ID", "WORKSPACE", "ROLE", "GRANTS", "CREATED", "NAME")]
    rows += [
        (t.id, t.workspace or "(all)", t.role, ",".join(sorted(t.grants)) or "-", format_time(t.created), t.name)
        for t in live
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())


@command.command()
@data_option
@click.argument("token", metavar="ID_OR_TOKEN")
def revoke(data: Path, token: str) -> None:
    """Revoke a token and end its sessions, at once."""
    with open_tokens(data) as tokens:
        found = tokens.find(token.strip())
        token_id = found.id if found else token.strip()
        if not (token_id.isprintable() and tokens.revoke(token_id)):
            raise click.ClickException("No token in force has that id; see `flowbrake token list`.")
    click.echo(f"Revoked {token_id}.")
