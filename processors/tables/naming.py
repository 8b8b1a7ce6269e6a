"""Where the keys of a table hold the id of a record, a party or the like, so that an erasure can find its rows."""

from collections.abc import Callable

from flowbrake.processors.model.names import Name
from flowbrake.processors.tables import keys

Naming = Callable[[Name, str], bool]
"""Whether a row is of that name, given what follows the workspace's scope in its key."""


def ends_in(role: str) -> Naming:
    return lambda name, rest: name.is_in(role, rest)


def begins_with(role: str) -> Naming:
    """As a `keys.part`."""
    return lambda name, rest: name.is_in(role, keys.split(rest)[0])


def source_and_id(name: Name, rest: str) -> bool:
    """Of an input."""
    source, id = keys.split(rest)
    return name.is_in("source", source) or name.is_within(id)


def by_workflow(naming: Naming) -> Naming:
    return lambda name, rest: naming(name, keys.split(rest)[1])


def by_initials(roles: dict[str, Naming]) -> Naming:
    """Where the first letters say which role follows."""

    def is_of(name: Name, rest: str) -> bool:
        return any(rest.startswith(letters) and naming(name, rest[len(letters) :]) for letters, naming in roles.items())

    return is_of


def after_a_colon(naming: Naming) -> Naming:
    return lambda name, rest: naming(name, rest.partition(":")[2])
