"""`flowbrake schema`"""

import json

import click

from flowbrake.processors.language import workspace_schema


@click.command("schema")
def command() -> None:
    """Print the JSON Schema of a workspace file, for editors."""
    click.echo(json.dumps(workspace_schema(), indent=2))
