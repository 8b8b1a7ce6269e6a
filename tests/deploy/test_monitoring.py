"""The alert rules under promtool, and the rules and the dashboard against a real Prometheus that scrapes a worker."""

import json
import math
import os
import re
import shutil
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from ruamel.yaml import YAML

from flowbrake.processors.executions.reasons import Hold
from flowbrake.processors.language import NOTICES, REASONS
from tests.support.broker import free_ports
from tests.support.workers import Installation, eventually

DEPLOY = Path(__file__).parents[2] / "deploy"
PROMETHEUS = DEPLOY / "prometheus"
yaml = YAML(typ="safe")

RULES = {rule["alert"]: rule for group in yaml.load(PROMETHEUS / "alerts.yml")["groups"] for rule in group["rules"]}
PANELS = json.loads((DEPLOY / "grafana/dashboards/flowbrake.json").read_text())["panels"]
TARGETS = {f"{panel['title']}/{target['refId']}": target for panel in PANELS for target in panel.get("targets", [])}


@pytest.fixture(scope="module", autouse=True)
def installed():
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        if os.environ.get("REQUIRE_PROMETHEUS") == "1":
            pytest.fail("REQUIRE_PROMETHEUS=1, but prometheus and promtool aren't on PATH")
        pytest.skip("needs prometheus and promtool on PATH")


@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool_passes(arguments):
    result = subprocess.run(["promtool", *arguments.split()], cwd=PROMETHEUS, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_is_tested_both_firing_and_silent():
    cases = [case for test in yaml.load(PROMETHEUS / "alerts.test.yml")["tests"] for case in test["alert_rule_test"]]
    tested = {(case["alertname"], "exp_alerts" in case) for case in cases}
    assert tested == {(name, fires) for name in RULES for fires in (True, False)}


def reasons_in(expression):
    return set(re.search(r'reason[=!]~"(.*?)"', expression)[1].split("|"))


def test_the_alerts_and_the_dashboard_sort_every_hold_as_the_engine_does():
    holds = [reason for reason in REASONS.values() if isinstance(reason, Hold)]
    by_itself = {hold.name for hold in holds if hold.by_itself}
    for title in ("Waiting for an admin", "Held and paused for an admin", "Held, and going on by itself"):
        assert reasons_in(TARGETS[f"{title}/A"]["expr"]) == by_itself, title
    for alert, remedy in (("FlowbrakeWorkHeld", "workflow.resume"), ("FlowbrakeWorkAwaitsRelease", "held.release")):
        waiting = {hold.name for hold in holds if hold.remedy == remedy} - by_itself
        assert reasons_in(RULES[alert]["expr"]) == waiting - {"paused"}


@contextmanager
def scraping(worker, folder):
    """Prometheus with the shipped configuration, but for its target and its pace."""
    config = yaml.load(PROMETHEUS / "prometheus.yml")
    config["global"] = {"scrape_interval": "500ms", "evaluation_interval": "500ms"}
    config["rule_files"] = [str(PROMETHEUS / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [f"127.0.0.1:{worker.port}"]}]
    yaml.dump(config, folder / "prometheus.yml")
    address = f"127.0.0.1:{free_ports(1)[0]}"
    command = [
        "prometheus",
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=tsdb",
        "--web.listen-address",
        address,
    ]
    with subprocess.Popen(command, cwd=folder) as process:
        try:
            with httpx.Client(base_url=f"http://{address}/api/v1", trust_env=False) as api:
                yield api
        finally:
            process.kill()


def query(api, expression):
    """[(labels, value)]"""
    reply = api.get("/query", params={"query": expression.replace("$__rate_interval", "2m")})
    assert reply.is_success, reply.text
    return [(series["metric"], float(series["value"][1])) for series in reply.json()["data"]["result"]]


def is_scraping(api):
    with suppress(httpx.TransportError):
        return api.get("/status/buildinfo").is_success and query(api, "up == 1")


def cause_trouble(kafka):
    """Two emails sent and three held by a cap, a duplicate, an open breaker that holds one, a dead letter, and a
    start that is over its budget. Beside those, one execution in shadow and a stopped workspace.
    """
    mail = {"id": "mail", "triggers": [{"event": "signed_up"}], "steps": [{"do": "send_email"}]}
    kafka.publish("capped", [mail], {"hourly_caps": {"email": 2}})
    kafka.publish("tripped", [mail], {"breaker": {"limit": 4}})
    kafka.publish("costly", [mail | {"conditions": {"any": [{"text": {"contains": f"{n}"}} for n in range(1000)]}}])
    kafka.publish("trial", [mail | {"status": "shadow"}])
    kafka.command("stopped", "workspace.pause")
    kafka.reader("execution-log").wait(7, lambda entry: entry["type"] == "command.accepted")
    events = [
        {"id": f"e{n}", "workspace": workspace, "type": "signed_up", "source": "user", "subject": f"contact:{n}"}
        for workspace in ("capped", "tripped")
        for n in range(5)
    ]
    long = events[0] | {"workspace": "costly", "data": {"text": "x" * 400_000}}
    kafka.send("mutations", [events[0] | {"workspace": "trial"}, *events, events[0], long, b"not json"])


@pytest.fixture(scope="module")
def api(broker, tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitoring")
    with Installation(broker, folder) as kafka, scraping(kafka.worker(wait=False), folder) as api:
        kafka.workers[0].wait_ready()
        eventually(lambda: is_scraping(api), "the first scrape")
        cause_trouble(kafka)
        # Twice, because a rate needs two samples.
        for seen in ("sum(flowbrake_executions_total) == 12", "flowbrake_dead_letters_total", "flowbrake_breakers > 0"):
            eventually(lambda seen=seen: query(api, f"count_over_time(({seen})[1m:1s]) >= 2"), seen)
        yield api


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_each_query_of_the_dashboard_has_data_and_the_labels_of_its_legend(api, target):
    result = query(api, target["expr"])
    assert result and all(math.isfinite(value) for _, value in result)
    legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
    assert all(legend == labels.keys() - {"__name__", "job"} for labels, _ in result)


def test_the_headline_figures_are_right(api):
    stats = {panel["title"]: query(api, panel["targets"][0]["expr"]) for panel in PANELS if panel["type"] == "stat"}
    expected = {"Ready workers": 1, "Partitions": 2, "Open breakers": 1, "Held executions": 4, "Waiting executions": 0}
    expected["Waiting for an admin"] = 4
    assert {title: stats[title][0][1] for title in expected} == expected


def test_tenants_are_ranked_and_shadow_and_stops_are_counted_apart(api):
    ranked = {labels["workspace"]: count for labels, count in query(api, "flowbrake_busiest_workspace_entries")}
    assert ranked.keys() == {"capped", "tripped", "costly", "trial", "stopped"} and ranked["capped"] > ranked["trial"]
    for figure in ("flowbrake_shadow_executions_total", "flowbrake_stopped_workspaces"):
        assert query(api, f"sum({figure})") == [({}, 1)]


def test_the_alerts_read_only_metrics_that_a_worker_has(api):
    names = {name for rule in RULES.values() for name in re.findall(r"flowbrake_\w+", rule["expr"])}
    assert {name for name in names if query(api, name)} == names


def test_each_kind_of_notification_has_a_series_before_it_is_first_sent(api):
    assert {labels["kind"] for labels, _ in query(api, "flowbrake_notifications_total")} == NOTICES.keys()


def test_just_the_alerts_for_this_trouble_are_raised(api):
    def raised():
        return {alert["labels"]["alertname"] for alert in api.get("/alerts").json()["data"]["alerts"]}

    expected = {"FlowbrakeBreakerOpen", "FlowbrakeWorkHeld", "FlowbrakeDeadLetters", "FlowbrakeOverBudget"}
    expected.add("FlowbrakeWorkspaceStopped")
    eventually(lambda: raised() >= expected, "the alerts")
    # Whether commits are slow depends on the machine.
    assert raised() - {"FlowbrakeSlowCommits"} == expected
