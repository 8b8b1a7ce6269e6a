import json

import pytest
from click.testing import CliRunner

from flowbrake.cli import main
from tests.support.runs import EXAMPLES, flowbrake, outputs

PING = {"id": "pong", "triggers": [{"event": "ping"}], "steps": [{"do": "notify"}]}
ONE_PING = {"workflows": [PING], "timeline": [{"at": 0, "event": {"type": "ping", "subject": "r1"}}]}
ENDLESS = {
    "policy": {"dedup": "off", "burst": "off", "hourly_caps": "off", "ping_pong": "off"},
    "workflows": [
        {"id": "kick-off", "triggers": [{"event": "ping"}], "steps": [{"do": "custom", "name": "x"}]},
        {"id": "tick", "triggers": [{"event": "left"}], "steps": [{"do": "notify"}]},
        {"id": "tock", "triggers": [{"event": "right"}], "steps": [{"do": "custom", "name": "x"}]},
        {"id": "bystander", "triggers": [{"event": "left"}], "steps": [{"do": "log_activity"}]},
    ],
    "world": {
        "reactions": [{"step": "custom", "event": {"type": "left"}}, {"step": "notify", "event": {"type": "right"}}]
    },
    "timeline": ONE_PING["timeline"],
}


@pytest.fixture
def simulate(tmp_path):
    def simulate(*arguments):
        words = []
        for number, argument in enumerate(arguments):
            if isinstance(argument, dict):
                (tmp_path / f"{number}.json").write_text(json.dumps(argument, indent=1))
            words.append(str(tmp_path / f"{number}.json" if isinstance(argument, dict) else argument))
        return CliRunner().invoke(main, ["simulate", *words], catch_exceptions=False)

    return simulate


def test_json_is_one_line_for_each_file_with_the_four_keys(simulate):
    result = simulate(ONE_PING, {"workflows": [PING]}, "--json")
    assert result.exit_code == 0
    assert list(map(json.loads, result.stdout.splitlines())) == [
        {"executions": {"pong": {"completed": 1}}, "steps": {"notify": 1}, "step_reasons": {}, "notifications": {}},
        {"executions": {}, "steps": {}, "step_reasons": {}, "notifications": {}},
    ]


@pytest.mark.parametrize(
    ("expect", "status"),
    [
        ({"steps": {"notify": 1, "webhook": 0}}, 0),
        ({"executions": {"pong": {"completed": 1}, "other": {}}}, 0),
        ({"steps": {"notify": 2}}, 1),
        ({"steps": {}}, 1),
        ({"notifications": {"rate_cap": 1}}, 1),
    ],
)
@pytest.mark.parametrize("flags", [(), ("--json",), ("--events",)])
def test_each_key_that_expect_gives_must_match_exactly(simulate, expect, status, flags):
    assert simulate(ONE_PING | {"expect": expect}, *flags).exit_code == status


def test_a_failed_expectation_is_named(simulate):
    printed = simulate(ONE_PING | {"expect": {"executions": {"pong": {"completed": 3}}}}).stdout
    assert "executions pong completed: expected 3, found 1" in printed


def test_events_prints_every_output(simulate):
    printed = outputs(simulate(ONE_PING, "--events").stdout)
    assert [each["type"] for each in printed] == ["workflow.published", "step.notify", "execution.completed"]


def test_the_report_draws_the_loop_and_the_guard_that_ended_it(simulate):
    printed = simulate(EXAMPLES / "three-rule-loop.yaml").stdout
    assert (
        "  field.changed\n"
        "  └─ thank-customer on deal:42, completed [send_email]\n"
        "     └─ log-outgoing-mail on deal:42, completed [log_activity]\n"
        "        └─ mark-as-contacted on deal:42, completed [update_field]\n"
        "           └─ thank-customer on deal:42, skipped: cycle\n"
    ) in printed


def test_the_report_draws_alike_cascades_once(simulate):
    flood = [{"at": 0, "event": {"type": "ping", "subject": "r{n}"}, "repeat": 1200}]
    printed = simulate(ONE_PING | {"timeline": flood}).stdout
    assert "pong x 200, completed" in printed
    assert "pong x 1,000, held: rate_cap" in printed
    assert len(printed.splitlines()) < 30


def test_passing_max_executions_names_the_loop_and_nothing_beside_it(simulate):
    result = simulate(ENDLESS, "--max-executions", 3000)
    assert result.exit_code == 1
    assert "Still looping: tick, tock." in result.stdout
    assert len(result.stdout.splitlines()) < 80


def test_reaching_max_executions_is_not_passing_it(simulate):
    assert simulate(ONE_PING, "--max-executions", 1).exit_code == 0


def test_users_text_is_neither_markup_nor_a_terminal_code(simulate):
    timeline = [{"at": 0, "event": {"type": "ping", "subject": "[red]\x1b[2J"}}]
    assert "pong on [red]\\x1b[2J" in simulate(ONE_PING | {"timeline": timeline}).stdout


def test_a_dead_letter_on_the_timeline_is_reported(simulate):
    assert "`subject` is missing" in simulate(ONE_PING | {"timeline": [{"at": 0, "event": {"type": "ping"}}]}).stdout


@pytest.mark.parametrize(
    ("change", "status", "says"),
    [
        ({"timline": []}, 2, "did you mean `timeline`"),
        ({"timeline": [{"at": "soon", "event": {}}]}, 2, "not a duration"),
        ({"timeline": [{"at": 0}]}, 2, "an `event` or a `command`"),
        ({"world": {"reactions": [{"step": "wait", "event": {}}]}}, 2, "send_email"),
        ({"workflows": [PING | {"steps": [{"do": "notfy"}]}]}, 1, "did you mean `notify`"),
    ],
)
def test_a_wrong_file_is_explained_and_the_others_still_run(simulate, change, status, says):
    result = simulate(ONE_PING | change, ONE_PING, "--json")
    assert (result.exit_code, len(result.stdout.splitlines())) == (status, 1)
    assert says in result.stderr


def test_a_start_before_the_engines_clock_is_refused(tmp_path):
    (tmp_path / "old.yaml").write_text("workflows: []\nstart: 1960-01-01T00:00:00Z\n")
    result = flowbrake("simulate", tmp_path / "old.yaml")
    assert (result.returncode, "begins in 1970" in result.stderr) == (2, True)


def test_a_timeline_item_past_the_end_is_remarked_on(tmp_path):
    (tmp_path / "late.yaml").write_text("workflows: []\ntimeline: [{at: 2d, event: {type: ping, subject: r}}]\n")
    result = flowbrake("simulate", "--json", tmp_path / "late.yaml")
    assert (result.returncode, "at 2d never came, since `until` is 1d" in result.stderr) == (0, True)


def test_the_report_tells_of_a_skipped_step_and_gives_a_notifications_words(simulate):
    mail = PING | {"steps": [{"do": "send_email", "text": "Hi"}]}
    timeline = [ONE_PING["timeline"][0] | {"at": at} for at in ("0s", "1s", "1h", "2h", "3h")]
    printed = simulate({"policy": {"preset": "adaptive"}, "workflows": [mail], "timeline": timeline}).stdout
    assert "completed [send_email (skipped: repeats)]" in printed
    assert "repeats: `pong` has sent the same words on r1 3 times" in printed
