"""Which files a command line names."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final, NamedTuple

from flowbrake.files import UnreadableFile
from flowbrake.printable import printable

SUFFIXES: Final = (".yaml", ".yml", ".json")


class Found(NamedTuple):
    path: Path
    is_named: bool
    """False if it only lies in a folder that was named."""


def find_files(paths: Iterable[Path]) -> list[Found]:
    """Each file once, however many paths or links lead to it."""
    found: dict[Path, Found] = {}
    for path in paths:
        if not path.is_dir():
            found[_identity(path)] = Found(path, True)
        elif files := files_in(path):
            for file in files:
                found.setdefault(_identity(file), Found(file, False))
        else:
            raise UnreadableFile(printable(f"{path} holds no .yaml, .yml or .json file."))
    return list(found.values())


def files_in(folder: Path) -> list[Path]:
    try:
        return list(_walk(folder, {_identity(folder)}))
    except OSError as error:
        raise UnreadableFile(printable(f"{error.filename} can't be read: {error.strerror}.")) from error


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):  # such as .git, .github, or an editor's lock
            continue
        if not path.is_dir():
            # A link that leads nowhere is kept for its error: --prune must not take its workflows for removed.
            if path.suffix.lower() in SUFFIXES and (path.is_file() or not path.exists()):
                yield path
        elif (identity := _identity(path)) not in seen:
            seen.add(identity)
            yield from _walk(path, seen)


def _identity(path: Path) -> Path:
    return path.resolve() if path.exists() else path
