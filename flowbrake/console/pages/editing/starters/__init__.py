"""The templates for a new workflow. Each file's first line is its title, and its second says what it does."""

from pathlib import Path
from typing import Final, NamedTuple


class Starter(NamedTuple):
    title: str
    about: str
    text: str


def _read(path: Path) -> Starter:
    title, about, text = path.read_text(encoding="utf-8").split("\n", 2)
    return Starter(title.removeprefix("# "), about.removeprefix("# "), text)


STARTERS: Final = {path.stem: _read(path) for path in sorted(Path(__file__).parent.glob("*.yaml"))}
