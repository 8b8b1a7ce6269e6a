"""After an erasure, a search of every reply, page and file finds nothing of the party."""

import secrets

from fastapi import FastAPI

from flowbrake.console import pages
from tests.support.broker import free_ports
from tests.support.console import MAIL, Serve, accepted, command, event, publish, read_all
from tests.support.leftovers import files_with
from tests.support.workers import eventually

# Random, so that no file's compression can hide them.
HANDLE, WORDS = secrets.token_hex(8), secrets.token_hex(8)
PARTY = f"{HANDLE}@example.org"
STEPS = [
    {"do": "send_email", "text": "{{ event.data.text }}"},
    {"do": "notify", "subject": "team:1", "text": "{{ event.data.text }}"},
    {"do": "wait", "for": "9d"},
]


def failing_mail():
    """Nothing listens there, so the mail stays queued."""
    return ["--smtp", f"smtp://127.0.0.1:{free_ports(1)[0]}", "--admin", "acme=ops@acme.test"]


def tell_a_story(owner):
    """The party has a waiting execution, held ones and a notification, and another customer mentions it."""
    publish(owner, steps=STEPS, guards={"dedup": False, "repeats": {"limit": 2, "skip_within": 0}})
    subjects = ["ticket:1", *[f"thread:{PARTY}"] * 4]
    own = [event(n, subject=subject, party=PARTY, data={"text": WORDS}) for n, subject in enumerate(subjects)]
    owner.post("/v1/events", json=[*own, event(9, data={"text": f"ask {PARTY}"})]).raise_for_status()
    eventually(lambda: any(step["subject"] == "deal:9" for step in read_all(owner, "/v1/steps")), "the last step")
    eventually(lambda: HANDLE in owner.get("/v1/notifications").text, "a notification")
    return [entry["data"] for entry in read_all(owner, "/v1/log", type="execution.waiting")]


def replies_with_a_trace(owner, entries):
    dashboard = FastAPI()
    dashboard.include_router(pages.router)
    paths = owner.get("/openapi.json").json()["paths"] | dashboard.openapi()["paths"]
    usual = {"workflow": "mail", "subject": "ticket:1", "number": 1, "q": "@EXAMPLE"}
    ids = {"mail", "e0", *(entry[key] for entry in entries for key in ("execution", "cascade"))}
    found = set()
    for path, methods in paths.items():
        if "get" in methods:
            names = {parameter["name"] for parameter in methods["get"].get("parameters", ())}
            required = {each["name"] for each in methods["get"].get("parameters", ()) if each["required"]} | {"q"}
            for id in ids if "id" in names else [None]:
                given = {key: value for key, value in (usual | {"id": id}).items() if key in names & required}
                text = owner.get(path.replace("{workflow}", "mail"), params=given).text
                found |= {path for trace in (HANDLE, WORDS) if trace in text}
    return found


def traces_in(folder):
    return files_with(folder, HANDLE.encode(), WORDS.encode())


def assert_erased(owner, entries):
    assert replies_with_a_trace(owner, entries) == set()
    assert [step["data"]["params"]["text"] for step in read_all(owner, "/v1/steps")] == ["ask [erased]"] * 2


def test_with_no_broker(tmp_path):
    with Serve(tmp_path, *failing_mail(), "--operator-mail", "olga@platform.test") as serve:
        owner = serve.client("owner")
        entries = tell_a_story(owner)
        owner.delete(f"/v1/tokens/{serve.client('agent', name=PARTY).get('/v1/me').json()['id']}").raise_for_status()
        assert {"/v1/log", "/v1/steps", "/notifications", "/search"} <= replies_with_a_trace(owner, entries)
        eventually(lambda: any(file.startswith("access") for file in traces_in(serve.data)), "the queued mail")

        accepted(command(owner, "record.erase", party=PARTY))
        assert HANDLE not in owner.get("/v1/steps").text
        assert_erased(owner, entries)
        eventually(lambda: not traces_in(serve.data), "the files to be cleared")

        serve.token("admin", name="Bea Brandt")
        accepted(serve.client("operator").put("/v1/platform", json={"ceilings": {"workflows": 1}}))
        command(owner, "workflow.publish", definition=MAIL | {"id": "one-too-many"})
        eventually(lambda: files_with(serve.data, b"olga@platform.test"), "the operator's queued mail")
        accepted(command(owner, "workspace.delete"))
        of_the_tenant = (b"deal:9", b"event.data.text", b"Bea Brandt", b"one-too-many")
        eventually(lambda: not files_with(serve.data, *of_the_tenant), "the files to be cleared")


def test_beside_kafka_and_after_a_rebuild(tmp_path, new_installation):
    kafka = new_installation(1)
    with Serve(tmp_path, *kafka.flags, *failing_mail()) as serve:
        worker, owner = kafka.worker(), serve.client("owner")
        entries = tell_a_story(owner)
        worker.stop()
        assert traces_in(worker.data) and traces_in(serve.data)
        kafka.worker(data=worker.data, wait=False)

        kafka.command("acme", "record.erase", party=PARTY)  # so the console has only the digest
        eventually(lambda: not traces_in(serve.data) and not traces_in(worker.data), "the files to be cleared")
        assert_erased(owner, entries)

        serve.stop()
        for file in serve.data.glob("history.sqlite*"):
            file.unlink()
        serve.start()

        def is_rebuilt():
            assert not traces_in(serve.data)
            return read_all(owner, "/v1/log", type="record.erased") and len(read_all(owner, "/v1/steps")) >= 2

        eventually(is_rebuilt)
        assert_erased(owner, entries)
        assert not traces_in(serve.data)
