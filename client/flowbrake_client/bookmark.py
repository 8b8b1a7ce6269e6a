"""The file in which an HTTP host keeps its place, and the marks of the steps that it has kept back."""

import json
import os
from pathlib import Path
from typing import Any, Final, NamedTuple

from .encoding import dumps
from .keeping import Mark

_FORMAT: Final = 1


class Bookmark(NamedTuple):
    after: Any = None
    """The server's cursor, or None before the first."""
    kept: tuple[list[object], ...] = ()
    """Marks, as written."""


def read_bookmark(path: Path) -> Bookmark:
    try:
        match document := json.loads(path.read_text(encoding="utf-8")):
            case {"format": version, "after": cursor} if version == _FORMAT:
                kept = tuple(document.get("kept", ()))
                for each in kept:
                    Mark.read(each)
                return Bookmark(cursor, kept)
    except FileNotFoundError:
        return Bookmark()
    except (ValueError, TypeError, RecursionError):
        pass
    raise ValueError(f"{path} isn't a bookmark that this version can read. Without it, every kept step comes again.")


def write_bookmark(path: Path, bookmark: Bookmark, *, first: bool = False) -> None:
    """Several processes of a host may write the `first` at once, so each has a draft of its own."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.new" if first else f"{path.name}.new")
    kept = {"kept": bookmark.kept} if bookmark.kept else {}
    with draft.open("wb") as file:
        file.write(dumps({"format": _FORMAT, "after": bookmark.after, **kept}))
        file.flush()
        os.fsync(file.fileno())
    if first and path.exists():
        draft.unlink()
    else:
        draft.replace(path)
