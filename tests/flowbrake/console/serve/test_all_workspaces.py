"""The operator's token, and a host's for all workspaces."""

import sqlite3
import subprocess
from contextlib import closing

import pytest

from flowbrake.console.database import FILE_NAME
from tests.support.console import MAIL, accepted, event, publish, read_all
from tests.support.workers import FLOWBRAKE


def token_command(data, *arguments):
    return subprocess.run([*FLOWBRAKE, "token", *arguments, "--data", data], capture_output=True, text=True)


def test_the_command_line_makes_lists_and_revokes_them(serve):
    secret = token_command(serve.data, "create", "--role", "operator", "--name", "olga").stdout.strip()
    client = serve.client()
    client.headers["Authorization"] = f"Bearer {secret}"
    me = client.get("/v1/me").json()
    assert (me["workspace"], me["role"], me["source"]) == (None, "operator", "operator:olga")
    assert [me["id"], "(all)", "operator"] in [
        line.split()[:3] for line in token_command(serve.data, "list").stdout.splitlines()
    ]
    assert token_command(serve.data, "revoke", me["id"]).returncode == 0
    assert client.get("/v1/me").status_code == 401


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ("--role operator --workspace acme", "leave out --workspace"),
        ("--role owner --all-workspaces", "Only an operator or a host"),
        ("--role host", "Missing option '--workspace'"),
    ],
)
def test_the_command_line_refuses_what_is_unclear(tmp_path, arguments, problem):
    result = token_command(tmp_path, "create", *arguments.split())
    assert (result.returncode, result.stdout) == (2, "") and problem in result.stderr


def test_no_route_makes_lists_or_revokes_one(serve, workspace, owner):
    operator = serve.client("operator")
    its_id = operator.get("/v1/me").json()["id"]
    operator.params = {"workspace": workspace}
    for client in (owner, operator):
        assert client.post("/v1/tokens", json={"role": "operator"}).status_code == 403
        assert client.post("/tokens", data={"role": "operator"}).status_code == 403
        assert its_id not in client.get("/v1/tokens").text
        assert client.delete(f"/v1/tokens/{its_id}").status_code == 404
    assert operator.post("/v1/tokens", json={"role": "host"}).json()["workspace"] == workspace


def test_the_table_that_older_releases_read_has_none_of_them(serve):
    ids = [serve.client(role, None).get("/v1/me").json()["id"] for role in ("operator", "host")]
    with closing(sqlite3.connect(serve.data / FILE_NAME)) as file:
        assert file.execute("SELECT * FROM tokens WHERE id IN (?, ?)", ids).fetchall() == []


@pytest.mark.parametrize("name", ["*", "%", "(all)", "operator", "None"])
def test_a_tenants_name_gains_it_nothing(serve, workspace, name):
    tenant = serve.client("owner", name)
    assert tenant.get("/v1/log", params={"workspace": workspace}).status_code == 403
    assert tenant.get("/v1/log?workspace=").status_code == 422
    assert tenant.post("/v1/events", json=event(1, workspace=workspace)).status_code == 403
    assert tenant.get("/v1/platform").status_code == 403


def test_the_operator_works_in_the_workspace_that_it_names(serve, workspace, owner):
    operator = serve.client("operator", name="olga")
    order = {"type": "workflow.publish", "data": {"definition": MAIL}}
    for unnamed in (operator.post("/v1/commands", json=order), operator.get("/v1/log")):
        assert (unnamed.status_code, unnamed.json()["field"]) == (422, "workspace")
    assert operator.post("/v1/commands?workspace=other", json={**order, "workspace": workspace}).status_code == 422

    answer = accepted(operator.post("/v1/commands", json={**order, "workspace": workspace}))
    assert (answer["workspace"], answer["data"]["initiated_by"]) == (workspace, "operator:olga")
    assert read_all(operator, "/v1/log", workspace=workspace) == read_all(owner, "/v1/log") != []


def test_a_host_for_all_posts_a_list_that_mixes_workspaces_whole_or_not_at_all(serve, workspace):
    host, names = serve.client("host", None), [f"{workspace}-a", f"{workspace}-b"]
    owners = [serve.client("owner", name) for name in names]
    for owner in owners:
        publish(owner)
    events = [event(n, workspace=names[n % 2]) for n in range(4)]
    refused = host.post("/v1/events", json=[event(8, workspace=names[0]), event(9)])
    assert (refused.status_code, refused.json()["field"]) == (422, "[1].workspace")
    assert host.post("/v1/events", json=events).json() == {"accepted": 4}
    subjects = [[step["subject"] for step in read_all(owner, "/v1/steps")] for owner in owners]
    assert subjects == [["deal:0", "deal:2"], ["deal:1", "deal:3"]]
