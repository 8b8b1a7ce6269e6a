"""Every route against every role, a second workspace and another site."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from fastapi import FastAPI

from flowbrake.console import pages
from flowbrake.processors.commands.catalog import COMMAND_TYPES
from tests.support.console import MAIL, event, publish, read_all
from tests.support.workers import FLOWBRAKE

TOKENS = {
    "owner": ("owner", ()),
    "admin": ("admin", ()),
    "agent": ("agent", ()),
    "agent+cancel": ("agent", ["cancel"]),
    "agent+publish": ("agent", ["publish"]),
    "agent+erase": ("agent", ["erase"]),
    "host": ("host", ()),
    "host+erase": ("host", ["erase"]),
    "host of all": ("host", ()),
    "operator": ("operator", ()),
}
FOR_ALL = {"operator", "host of all"}
ANYONE = set(TOKENS)
HOSTS = {"host", "host+erase", "host of all"}
READERS = ANYONE - HOSTS
OPERATOR = {"operator"}
OWNER = OPERATOR | {"owner"}
ADMINS = OWNER | {"admin"}
OPEN = {"GET /healthz", "GET /readyz", "GET /sign-in", "POST /sign-in", "POST /sign-out", "GET /static/{name}"}
OPEN |= {"POST /edit/sign-in"}
ACROSS = {"GET /v1/steps", "GET /v1/pauses", "GET /v1/me", "GET /v1/definitions", "GET /v1/workspaces", "GET /tenants"}
ACROSS |= {"GET /v1/platform", "PUT /v1/platform", "POST /v1/commands platform.set"}
"""The calls that a token for all workspaces may make without naming one."""

PRIVATE = "acme-private"
"""In the workspace's steps, log and notifications, and in no request."""
ON_MAIL = {"workflow": "mail"}
ON_RECORD = {"workflow": "mail", "subject": "deal:1"}


class Call(NamedTuple):
    route: str
    allowed: set
    arguments: dict
    """The query, form or JSON body. `{execution}` and the like are filled in from the workspace."""

    def __str__(self):
        return f"{self.route} {self.arguments.get('type', '')}".strip()

    def send(self, client, ids, headers=None, **extra):
        method, path = self.route.split()
        given = {key: each.format(**ids) if isinstance(each, str) else each for key, each in self.arguments.items()}
        if method in ("POST", "PUT"):
            body = {"json" if path.startswith("/v1/") else "data": given}
            return client.request(method, path, params=extra, headers=headers, **body)
        return client.request(method, path.format(**ids), params=given | extra, headers=headers)


def order(kind, allowed, **data):
    return Call("POST /v1/commands", allowed, {"type": kind, "data": data})


CALLS = [
    Call("POST /v1/events", OWNER | HOSTS, event(9)),
    Call("GET /v1/steps", ANYONE, {}),
    Call("GET /v1/pauses", ANYONE, {}),
    Call("GET /v1/me", ANYONE, {}),
    *(Call(f"GET /v1/{name}", READERS, {}) for name in ("log", "notifications", "status", "workflows")),
    Call("GET /v1/workflows/{workflow}", READERS, {}),
    Call("GET /v1/workflows/{workflow}/versions/{version}", READERS, {}),
    Call("GET /v1/definitions", READERS, {}),
    Call("POST /v1/definitions", ADMINS | {"agent+publish"}, {"commands": []}),
    Call("GET /v1/explain", READERS, ON_RECORD),
    *(Call(route, OPERATOR, {}) for route in ("GET /v1/platform", "PUT /v1/platform", "GET /v1/workspaces")),
    Call("GET /tenants", OPERATOR, {}),
    Call("POST /actions/stop-workspace", ADMINS, {"back": "/"}),
    Call("POST /actions/resume-tenant", OPERATOR, {"back": "/"}),
    Call("GET /v1/tokens", OWNER, {}),
    Call("POST /v1/tokens", OWNER, {"role": "owner"}),
    Call("DELETE /v1/tokens/{token_id}", OWNER, {}),
    order("workflow.publish", READERS, definition={**MAIL, "id": "draft", "status": "draft"}),
    order("workflow.publish", ADMINS | {"agent+publish"}, definition={**MAIL, "id": "live"}),
    order("workflow.start", READERS, **ON_RECORD),
    order("execution.cancel", ADMINS | {"agent+cancel"}, **ON_RECORD),
    order("execution.restart", ADMINS, **ON_RECORD),
    order("workflow.pause", ADMINS, **ON_MAIL),
    order("workflow.resume", ADMINS, **ON_MAIL),
    order("held.release", ADMINS, **ON_MAIL),
    order("held.discard", ADMINS, **ON_MAIL),
    order("workflow.delete", ADMINS, **ON_MAIL),
    order("breaker.reset", ADMINS),
    order("workspace.pause", ADMINS),
    order("workspace.resume", ADMINS),
    order("record.erase", ADMINS | {"agent+erase", "host+erase"}, subject="deal:1"),
    order("workspace.delete", OWNER),
    order("platform.set", OPERATOR, platform={}),
    order("policy.set", ADMINS, policy={}),
    *(Call(f"GET /{name}", READERS, {}) for name in ("", "log", "review", "notifications", "workflows")),
    *(Call(f"GET {path}", READERS, {"q": "deal"}) for path in ("/v1/search", "/search")),
    *(Call(f"GET /{name}", READERS, {"id": "e1"}) for name in ("party", "recipient", "event")),
    Call("GET /record", READERS, {"subject": "deal:1"}),
    Call("GET /execution", READERS, {"id": "{execution}"}),
    Call("GET /cascade", READERS, {"id": "{cascade}"}),
    Call("GET /explain", READERS, ON_RECORD),
    Call("GET /workflow", READERS, {"id": "mail"}),
    Call("GET /version", READERS, {**ON_MAIL, "number": 1}),
    *(Call(f"GET {path}", READERS, ON_MAIL) for path in ("/edit", "/edit/schema", "/compare")),
    *(Call(f"POST {path}", READERS, {"do": "review"}) for path in ("/edit", "/edit/check")),
    Call("GET /banners", READERS, {}),
    Call("GET /start", READERS, ON_MAIL),
    Call("POST /notifications/read", READERS, {"through": "1"}),
    Call("POST /actions/start", READERS, {**ON_MAIL, "subjects": "deal:5"}),
    Call("POST /actions/cancel", ADMINS | {"agent+cancel"}, {"execution": "{execution}"}),
    *(Call(f"POST /actions/{name}", ADMINS, ON_MAIL) for name in ("pause", "resume", "restart", "reset")),
    Call("POST /actions/held", ADMINS, {"held": "discard", "only": '{{"workflow": "mail", "reason": "rate_cap"}}'}),
    Call("POST /actions/retime", ADMINS | {"agent+publish"}, {**ON_MAIL, "version": "1"}),
    Call("POST /actions/resume-workspace", ADMINS, {"back": "/"}),
    Call("POST /actions/erase", ADMINS | {"agent+erase"}, {"by": "subject", "name": '"deal:77"'}),
    Call("POST /actions/preset", ADMINS, {"back": "/"}),
    Call("GET /tokens", OWNER, {}),
    Call("POST /tokens", OWNER, {"role": "owner"}),
    Call("POST /tokens/revoke", OWNER, {"token": "{token_id}"}),
]


@pytest.fixture
def ids(serve, workspace, owner):
    """Gives the workspace a step, a held execution, a notification and a spare token."""
    publish(owner, steps=[{"id": PRIVATE, "do": "send_email"}], guards={"hourly_caps": {"email": 1}})
    owner.post("/v1/events", json=[event(n, source=f"user:{PRIVATE}") for n in range(2)])
    (held,) = read_all(owner, "/v1/log", status="held")
    spare = owner.post("/v1/tokens", json={"role": "host", "name": PRIVATE}).json()
    return {**held["data"], "token_id": spare["id"]}


def everything(owner):
    return [owner.get(f"/v1/{name}").json() for name in ("log", "steps", "tokens")]


def signed_in(serve, token):
    browser = serve.client()
    assert browser.get("/sign-in", params={"token": token}).is_redirect
    return browser


def test_no_route_or_command_is_left_out(serve):
    dashboard = FastAPI()
    dashboard.include_router(pages.router)
    paths = serve.client().get("/openapi.json").json()["paths"] | dashboard.openapi()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert routes ^ ({call.route for call in CALLS} | OPEN) == set()
    assert {call.arguments["type"] for call in CALLS if "commands" in call.route} == set(COMMAND_TYPES)


@pytest.mark.parametrize("call", CALLS, ids=str)
def test_a_route_admits_its_roles_and_no_other_workspace(serve, workspace, owner, ids, call):
    client = serve.client()
    bearers = {
        name: {"Authorization": f"Bearer {serve.token(role, None if name in FOR_ALL else workspace, grants)}"}
        for name, (role, grants) in TOKENS.items()
    }
    stranger = {"Authorization": f"Bearer {serve.token('owner', f'not-{workspace}')}"}
    before = everything(owner)

    assert call.send(client, ids).status_code == 401
    assert call.send(client, ids, {"Authorization": "Bearer fb_unknown"}).status_code == 401
    for name in ANYONE - call.allowed:
        assert call.send(client, ids, bearers[name], workspace=workspace).status_code == 403, name
    assert (call.send(client, ids, bearers["operator"]).status_code in (307, 422)) == (str(call) not in ACROSS)
    assert call.send(client, ids, stranger, workspace=workspace).status_code == 403
    in_own_workspace = call.send(client, ids, stranger)
    assert in_own_workspace.status_code < 500
    assert PRIVATE not in in_own_workspace.text and f'"{workspace}"' not in in_own_workspace.text
    assert everything(owner) == before

    for name in sorted(call.allowed, key=FOR_ALL.__contains__):  # the operator outlasts the deletion of a workspace
        named = {"workspace": workspace} if name in FOR_ALL else {}
        if "{token_id}" in str([call.route, call.arguments]):
            ids["token_id"] = owner.post("/v1/tokens", json={"role": "host"}).json()["id"]
        assert call.send(client, ids, bearers[name], **named).status_code < 400, name


@pytest.mark.parametrize(
    ("path", "body"), [("/v1/commands", {"type": "breaker.reset"}), ("/v1/tokens", {"role": "owner"})]
)
def test_a_body_that_names_another_workspace_is_refused(owner, path, body):
    assert owner.post(path, json={**body, "workspace": "another"}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "null"},
        {"Origin": "http://elsewhere.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
    ids=str,
)
def test_a_session_changes_nothing_for_another_site(serve, workspace, owner, ids, headers):
    browser = signed_in(serve, serve.token("owner", workspace))
    before = everything(owner)
    for call in CALLS:
        if not call.route.startswith("GET"):
            assert call.send(browser, ids, headers).status_code == 403, call
    assert everything(owner) == before
    assert browser.post("/actions/pause", data=ON_MAIL, headers={"Origin": serve.url}).is_redirect


def test_a_revocation_ends_the_token_its_sessions_and_its_long_polls(serve, owner):
    made = owner.post("/v1/tokens", json={"role": "admin"}).json()
    program, browser = serve.client(), signed_in(serve, made["token"])
    program.headers["Authorization"] = f"Bearer {made['token']}"
    assert [client.get("/v1/log").status_code for client in (program, browser)] == [200, 200]
    with ThreadPoolExecutor() as pool:
        poll = pool.submit(program.get, "/v1/log?wait=60")
        subprocess.run([*FLOWBRAKE, "token", "revoke", made["id"], "--data", serve.data], check=True)
        publish(owner)
        assert poll.result().status_code == 401
    assert [client.get("/v1/log").status_code for client in (program, browser)] == [401, 401]


def test_a_session_cookie_is_no_token_and_ends_with_signing_out(serve, workspace):
    token = serve.token("admin", workspace)
    cookie = serve.client().get("/sign-in", params={"token": token}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and token not in cookie
    headers = {"Cookie": cookie.partition(";")[0], "Origin": serve.url}
    assert serve.client().get("/", headers=headers).status_code == 200
    serve.client().post("/sign-out", headers=headers)
    assert serve.client().get("/", headers=headers).status_code == 401


@pytest.mark.parametrize("path", ["/", "/sign-in", "/v1/log", "/nothing"])
def test_every_reply_has_the_security_headers(owner, path):
    headers = owner.get(path).headers
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert (headers["x-content-type-options"], headers["cache-control"]) == ("nosniff", "no-store")
