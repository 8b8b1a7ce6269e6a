"""The flags with which an operator gets a stuck engine going again."""

from typing import Any

import click

from flowbrake.streams.naming import LINE, Condemned, read_names

FORMS = {"topic": "TOPIC:PARTITION:OFFSET, or ", LINE: "line:NUMBER, or ", None: ""}


def dead_letter(inputs: str | None) -> dict[str, Any]:
    """The attributes of `--dead-letter`, for a command whose inputs are named by "topic", by "line" or not at all."""
    forms = f"{FORMS[inputs]}row:KEY@TIME for stored work"

    def read(_context: click.Context, _option: click.Parameter, names: tuple[str, ...]) -> Condemned:
        for name in names:
            try:
                kinds = {LINE if place == LINE else "topic" for place, _ in read_names([name]).inputs}
            except ValueError:
                kinds = {"unknown"}
            if kinds - {inputs}:
                raise click.BadParameter(f"{name!r} names nothing here: write {forms}.")
        return read_names(names)

    about = f"Make this a dead letter when its turn comes: {forms}. May be repeated."
    return {"multiple": True, "metavar": "NAME", "callback": read, "help": about}


SET_CLOCK_BACK: dict[str, Any] = {
    "is_flag": True,
    "help": "If the engine's clock is ahead of real time at the start, set it back. Nothing is lost.",
}
