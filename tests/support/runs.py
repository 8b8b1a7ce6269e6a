"""The `flowbrake` command as a user runs it, for the commands that need no broker."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

from tests.support import processes
from tests.support.processes import FLOWBRAKE

EXAMPLES = Path(__file__).parents[2] / "examples"


def flowbrake(*arguments, **options):
    return processes.run([*FLOWBRAKE, *map(str, arguments)], **options)


@contextmanager
def started(*arguments, **options):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*FLOWBRAKE, *map(str, arguments)], **pipes | options) as process:
        try:
            yield process
        finally:
            process.kill()


def event(number, time=None, **attributes):
    basics = {"id": f"e{number}", "workspace": "acme", "type": "ping", "source": "user", "subject": f"r{number}"}
    return basics | ({} if time is None else {"time": time}) | attributes


def jsonl(*events):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in events)


def outputs(text, kind=""):
    """The printed events whose type begins with `kind`."""
    return [each for each in map(json.loads, text.splitlines()) if each["type"].startswith(kind)]
