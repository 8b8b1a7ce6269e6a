"""The page on extending is followed to the letter, on a copy of the package."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
BLOCKS = re.findall(r"```(python|diff)\n# (\S+)\n(.*?)```", (ROOT / "docs/extending.md").read_text(), re.DOTALL)


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Runs Python on the extended copy."""
    folder = tmp_path_factory.mktemp("extended")
    for name in ("flowbrake", "tests/support"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for language, name, text in BLOCKS:
        path = folder / name if name.startswith("tests/") else folder / "flowbrake" / name
        if language == "diff":
            added, before = (line[1:] for line in text.splitlines(keepends=True))
            text = path.read_text().replace(before, added + before)
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(folder)}
        done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def test_each_is_one_file_one_line_and_one_test_that_passes(python):
    assert [language for language, _, _ in BLOCKS] == ["python", "diff", "python"] * 2
    assert "2 passed" in python("-m", "pytest", "tests/processors")


def test_the_schema_knows_of_both(python):
    models = json.loads(python("-m", "flowbrake", "schema"))["$defs"]
    assert "party_limit" in models["GuardsModel"]["properties"]
    assert "up_to" in models["Stagger"]["required"]


def test_the_console_knows_the_guards_words_and_remedy(python):
    program = (
        "from flowbrake.console.history.fold import REMEDIES; from flowbrake.console.pages.wording import REASONS;"
        "print(REASONS['party_limit'], REMEDIES['party_limit'], sep=': ')"
    )
    assert python("-c", program) == "One party set it off too often in a day: workflow.resume\n"


def test_check_knows_that_the_step_suspends(python):
    steps = [{"id": "a", "do": "stagger", "up_to": "1h"}, {"do": "jump_to", "step": "a"}]
    workspace = {"workspace": "w", "workflows": [{"id": "w", "steps": steps}]}
    program = f"from flowbrake.analysis import find_warnings; print(*(it.kind for it in find_warnings({workspace})))"
    assert python("-c", program) == "jump\n"
