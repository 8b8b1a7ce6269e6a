"""`flowbrake schema`"""

import json

import click

from flowbrake.processors.language import platform_schema, workspace_schema

SCHEMAS = {"workspace": workspace_schema, "platform": platform_schema}


@click.command("schema")
@click.argument("kind", type=click.Choice(list(SCHEMAS)), default="workspace")
def command(kind: str) -> None:
    """Print the JSON Schema of a workspace file or of a platform file, for editors."""
    click.echo(json.dumps(SCHEMAS[kind](), indent=2))
