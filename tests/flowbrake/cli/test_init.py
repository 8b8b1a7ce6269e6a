import shlex

import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from tests.support.runs import flowbrake, outputs


def init(*arguments):
    return CliRunner().invoke(main, ["init", *map(str, arguments)], catch_exceptions=False)


def test_what_it_says_to_run_next_works(tmp_path):
    said = init(tmp_path / "new" / "my rules").stdout.splitlines()
    (_, folder), check, run, simulate, _ = (shlex.split(line, comments=True) for line in said[1:])
    assert flowbrake(*check[1:], cwd=folder).stdout == "workspace.yaml: 2 workflows, no warnings.\n"
    assert [step["data"]["params"]["text"] for step in outputs(flowbrake(*run[1:], cwd=folder).stdout, "step.")] == [
        "We have your request: My invoice is wrong",
        "Still unanswered: It is invoice 1042.",
        "We have your request: I can't sign in",
    ]
    report = flowbrake(*simulate[1:], cwd=folder).stdout
    assert "held: loop" in report
    assert "PASSED" in report


@pytest.mark.parametrize("name", ["workspace.yaml", "scenario.yaml"])
def test_it_writes_nothing_where_one_of_its_files_exists(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("mine")
    result = init()
    assert (result.exit_code, f"{name} already exists" in result.stderr) == (2, True)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "mine"}


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    result = init(tmp_path / "file")
    assert (result.exit_code, "can't be used as a folder" in result.stderr) == (2, True)
