"""Which files of a folder count, and how they join, as `check` shows it."""

import json

import jsonschema
import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from tests.support.rules import on_tag, rule, tag

PING, PONG = rule("ping", on_tag("a"), tag("b")), rule("pong", on_tag("b"), tag("a"))
AT_THE_DESK = {"id": "desk", "steps": [{"do": "wait", "until": "open", "calendar": "desk"}]}
PLATFORM = "defaults: {calendars: {desk: {hours: {mon-fri: 09:00-17:00}}}}\nceilings: {workflows: 2}\n"


def run(*arguments, expect=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == expect, result.output
    return result.output


def test_one_workspace_may_lie_in_several_files(rules, save, name):
    files = save(PING, file="a.yaml"), save(PONG, file="deep/er/b.YML")
    save(PING, file="c.json", workspace="other")
    assert "2 workspaces: 3 workflows, 1 warning." in run("check", rules, rules / "deep", files[0])
    (warning,) = json.loads(run("check", rules, "--json", "--strict", expect=1))["warnings"]
    assert (warning["kind"], warning["workspace"], warning["files"]) == ("loop", name, list(map(str, files)))


def test_what_tools_leave_in_a_folder_is_passed_over(rules, save):
    save(PING)
    for file in (
        ".git/a.json",
        ".github/workflows/ci.yml",
        "._a.yaml",
        "a.yaml~",
        "#a.yaml#",
        "a.yaml.orig",
        "README.md",
    ):
        save(file=file, text="[")
    save(file="workspace.schema.json", text=run("schema"))
    (rules / ".#main.json").symlink_to("nobody@host.1")
    (rules / "round").symlink_to(rules)
    (rules / "same.json").symlink_to("main.json")
    assert "1 workspace: 1 workflow" in run("check", rules)


@pytest.mark.parametrize(
    "command", [["check"], ["apply", "--token", "unused", "--url", "unused"]], ids=lambda it: it[0]
)
def test_every_wrong_file_is_named_by_line(rules, save, command):
    assert "holds no .yaml" in run(*command, rules, expect=2)
    save(PING, file="a.json", policy={"dedup": "1s"})
    save(PING, file="b.json", policy={"dedup": "2s"})
    save(file="c.yaml", text="workspace: c\nworkflows:\n  - id: a\n    stepz: []\n")
    said = run(*command, rules, expect=1)
    assert all(place in said for place in ("b.json:3: policy", "a.json:3", "b.json:8: workflows[0].id", "c.yaml:4"))

    save(file="d.yaml", text="workspace: d\n<<<<<<< HEAD\nworkflows: []\n")
    save(file="empty.yaml", text="")
    (rules / "lost.yaml").symlink_to("nowhere")
    said = run(*command, rules, expect=2)
    assert all(place in said for place in ("c.yaml:4", "d.yaml:3", "empty.yaml:1", "lost.yaml"))


def test_scenarios_are_checked_each_alone_and_never_applied_from_a_folder(rules, save):
    for file in ("a.json", "b.json"):
        save(PING, file=file, timeline=[])
    assert "2 workflows" in run("check", rules)
    assert "no workspace file" in run("apply", rules, "--token", "unused", "--url", "unused", expect=2)
    nameless = save(file="c.yaml", text="workflows: []\ntimeline: []")
    assert "no workspace file" in run("apply", nameless, "--token", "unused", "--url", "unused", expect=2)


def test_a_platform_gives_its_defaults_and_its_ceiling(rules, save):
    file, platform = save(AT_THE_DESK), save(file="platform.yaml", text=PLATFORM)
    run("check", file, expect=1)
    run("check", file, "--platform", platform)
    run("check", rules)
    assert "ceiling is 2" in run("check", save(AT_THE_DESK, PING, PONG), "--platform", platform, expect=1)


def test_a_wrong_platform_file_is_named_by_line(rules, save):
    file, platform = save(PING), save(file="platform.yaml", text="defaults: {}\nceilings: {hold: 5}\n")
    for arguments in (["platform", "check"], ["check", file, "--platform"], ["check", rules, "--platform"]):
        assert run(*arguments, platform, expect=1).count("platform.yaml:2:") == 1


def test_the_platforms_schema_refuses_a_misspelt_ceiling():
    validator = jsonschema.Draft202012Validator(json.loads(run("schema", "platform")))
    assert validator.is_valid({"defaults": {"preset": "adaptive"}, "workspaces": {"a": {"ceilings": {"held": "off"}}}})
    assert not validator.is_valid({"ceilings": {"hold": 5}})


def test_a_shadow_workflow_is_warned_of_for_when_it_is_live(save):
    assert "loop: once pong is live: ping" in run("check", save(PING, {**PONG, "status": "shadow"}))
    assert "no warnings" in run("check", save(PING, {**PONG, "status": "draft"}))
    caller = {"id": "caller", "steps": [{"do": "start_workflow", "workflow": "pong"}]}
    assert "pong is in shadow" in run("check", save(caller, {**PONG, "status": "shadow"}))
