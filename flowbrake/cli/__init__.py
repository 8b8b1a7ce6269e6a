"""The `flowbrake` command. Each subcommand is the `command` of the module of its name, loaded only when it is run."""

from importlib import import_module

import click

# Listed here so that `--help` answers without importing any of them.
SUMMARIES = {
    "init": "Write a starter workspace, sample events and a scenario.",
    "run": "Run a workspace over a file of events, with no broker.",
    "simulate": "Run scenarios on a virtual clock, against a pretend host.",
    "examples": "Copy the example workspaces and scenarios to a folder.",
    "check": "Find errors and loops in workspace files.",
    "schema": "Print the JSON Schema of a workspace or platform file.",
    "backtest": "Show what another version of a workspace would have done.",
    "topics": "Create or check the Kafka topics.",
    "publish": "Publish a workspace file through Kafka.",
    "apply": "Make the live workspaces match folders of files.",
    "export": "Write the live workspaces to files.",
    "rollback": "Restore an earlier version of a workflow.",
    "platform": "Check, apply or show the operator's defaults and ceilings.",
    "worker": "Run one worker on Kafka.",
    "serve": "Serve the HTTP API and the dashboard.",
    "token": "Create, list and revoke the console's tokens.",
    "explain": "Ask why a workflow did or didn't run on a record.",
}


class Unusable(click.ClickException):
    """A file, flag, broker or folder can't be used. Exit status 1 is kept for "the answer is no"."""

    exit_code = 2


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUMMARIES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in SUMMARIES:
            return None
        command: click.Command = import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(SUMMARIES.items()))


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="flowbrake")
def main() -> None:
    """Stop automation loops, keep honest work, and give the reason for each decision."""
