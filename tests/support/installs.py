"""Installs with pip, and runs programs that see what was installed and not this checkout."""

import os
import subprocess
import sys


def run(*command, cwd=None, **variables):
    """What the command printed. It must succeed."""
    # A git hook's variables would aim git at the real repository, and `make test-compiled` sets Python's.
    local = ("GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE", "PYTHONPATH", "PYTHONSAFEPATH")
    inherited = {name: value for name, value in os.environ.items() if name not in local}
    environment = inherited | {"FLOWBRAKE_COMPILE": "0"} | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, *requirement):
    """Install one distribution alone into `folder`. Its build uses the tools at hand, which saves fetching them."""
    flags = ["--no-deps", "--no-build-isolation", "--no-compile", "--target", folder]
    run(sys.executable, "-m", "pip", "install", *flags, *requirement)
    return folder


def top_level_names(folder):
    """All that a program could import from an install in `folder`, which a folder with no __init__.py is too."""
    added = [line for file in folder.glob("*.pth") for line in file.read_text().splitlines()]
    entries = [entry for place in (folder, *added) for entry in (folder / place).iterdir()]
    return {entry.stem for entry in entries if entry.suffix not in (".dist-info", ".pth")} - {"bin", "__pycache__"}


def files(folder):
    """The bytes of each file in or below `folder`, by its path from there."""
    found = [path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
