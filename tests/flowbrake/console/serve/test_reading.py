import jsonschema
import pytest

from flowbrake.processors.commands.held_work import Chosen
from tests.support.console import event, publish, read_all


@pytest.fixture(scope="module")
def reader(serve):
    """`mail` and `sales/eu` each ran on two records, and skipped a second event on deal:1."""
    owner = serve.client("owner", "reading")
    publish(owner)
    publish(owner, id="sales/eu")
    owner.post("/v1/events", json=[event(1), event(2), event(3, subject="deal:1")])
    return owner


@pytest.mark.parametrize(
    ("filters", "count"),
    [
        ({"status": "completed"}, 4),
        ({"reason": "dedup"}, 2),
        ({"subject": "deal:1"}, 4),
        ({"subject": "deal:1", "workflow": "sales/eu", "status": "skipped"}, 1),
        ({"subject": "' OR 1=1 --"}, 0),
    ],
)
def test_the_log_is_filtered(reader, filters, count):
    entries = read_all(reader, "/v1/log", limit=1, **filters)
    assert len(entries) == count
    assert all(filters.items() <= {**entry["data"], "subject": entry["subject"]}.items() for entry in entries)


def test_explain_names_the_guard(reader):
    answer = reader.get("/v1/explain", params={"workflow": "mail", "subject": "deal:1"}).json()
    assert [(start["status"], start["reason"]) for start in answer["starts"]] == [
        ("skipped", "dedup"),
        ("completed", None),
    ]


def test_a_workflow_is_found_by_an_id_with_a_slash(reader):
    assert reader.get("/v1/workflows/sales%2Feu").json() == reader.get("/v1/workflows").json()["items"][1]
    assert reader.get("/v1/workflows/sales").status_code == 404


@pytest.mark.parametrize(
    ("path", "field"),
    [
        ("/v1/steps?after=yesterday", "after"),
        ("/v1/log?after=" + "9" * 30, "after"),
        ("/v1/log?wait=nan", "wait"),
        ("/v1/log?wait=-1", "wait"),
        ("/v1/log?status=done", "status"),
        ("/v1/notifications?limit=0", "limit"),
        ("/v1/explain?workflow=mail", "subject"),
    ],
)
def test_a_bad_parameter_is_named(reader, path, field):
    reply = reader.get(path)
    assert (reply.status_code, reply.json()["field"]) == (422, field)
    assert field in reply.json()["detail"]


def test_replies_fit_the_openapi_document(reader, serve):
    document = reader.get("/openapi.json").json()
    reads = {path: item["get"] for path, item in document["paths"].items() if "get" in item}
    assert {"/healthz", "/v1/steps", "/v1/log"} <= reads.keys()
    asked = {"workflow": "mail", "subject": "deal:1", "q": "deal"}
    operator = serve.client("operator", None)
    for path, operation in reads.items():
        reply = reader.get(path.format(workflow="mail", version=1), params=asked)
        if reply.status_code == 403:
            reply = operator.get(path)
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(reply.raise_for_status().json(), {**schema, "components": document["components"]})
    events = document["paths"]["/v1/events"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    jsonschema.validate([event(1)], events)


def test_the_schema_of_a_command_has_the_filters_of_held_work(reader):
    body = reader.get("/openapi.json").json()["paths"]["/v1/commands"]["post"]["requestBody"]
    schema = jsonschema.Draft202012Validator(body["content"]["application/json"]["schema"])
    filters = dict.fromkeys(Chosen.model_fields, "mail") | {"reason": "loop", "held_before": "2030-01-01T00:00:00Z"}
    filters |= {"executions": ["0" * 36], "excuse": False}
    for data, fits in ((filters, True), ({"reason": "dedup"}, False), ({"record": "deal:1"}, False)):
        order = {"type": "held.release", "data": data}
        assert schema.is_valid(order) == fits
        assert (reader.post("/v1/commands", json=order).json()["data"]["reason"] != "bad_arguments") == fits


@pytest.mark.parametrize("path", ["/docs", "/redoc"])
def test_there_is_no_page_that_loads_from_a_cdn(reader, path):
    assert reader.get(path).status_code == 404
