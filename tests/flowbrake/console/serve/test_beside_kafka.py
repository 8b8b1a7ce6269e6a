import json
import secrets
from concurrent.futures import ThreadPoolExecutor

from confluent_kafka import TopicPartition

from tests.support.console import MAIL, Serve, accepted, command, event, publish, read_all
from tests.support.workers import Installation, eventually


def wait_for(client, path, count, **filters):
    return eventually(lambda: len(items := read_all(client, path, **filters)) >= count and items, f"{count} of {path}")


def drop_all_records(kafka, topic):
    ends = [TopicPartition(kafka.topic(topic), number, -1) for number in range(kafka.partitions)]
    for deletion in kafka.admin.delete_records(ends).values():
        deletion.result()


def test_a_console_follows_the_workers_through_a_kill_and_can_be_rebuilt(tmp_path, kafka):
    workspace_file = tmp_path / "workspace.json"
    workspace_file.write_text(json.dumps({"workspace": "acme", "policy": {"dedup": "90s"}, "workflows": [MAIL]}))
    with Serve(tmp_path, workspace_file, *kafka.flags) as serve:
        kafka.worker()
        owner = serve.client("owner")
        eventually(lambda: owner.get("/v1/workflows/mail").is_success)
        assert owner.post("/v1/events", json=[event(1), event(2, priority="low")]).status_code == 202
        assert [each["id"] for each in kafka.reader("mutations-bulk").wait(1)] == ["e2"]
        wait_for(owner, "/v1/steps", 2)

        serve.kill()
        kafka.send("mutations", [event(3, workspace="acme")])
        serve.arguments.remove(str(workspace_file))
        serve.start()
        steps = wait_for(owner, "/v1/steps", 3)
        assert sorted(step["subject"] for step in steps) == ["deal:1", "deal:2", "deal:3"]
        answer = accepted(command(owner, "workflow.pause", "c1", workflow="mail"))
        assert command(owner, "workflow.pause", "c1", workflow="mail").json() == answer

        serve.stop()
        for file in serve.data.glob("history.sqlite*"):
            file.unlink()
        drop_all_records(kafka, "execution-log")
        serve.start()
        assert {step["id"] for step in wait_for(owner, "/v1/steps", 3)} == {step["id"] for step in steps}
        eventually(lambda: owner.get("/v1/workflows/mail").json().get("paused"))
        assert owner.get("/v1/status").json()["policy"] == {"dedup": "90s"}
        accepted(command(owner, "workflow.resume", workflow="mail"))


def test_a_publish_that_gets_in_before_an_agent_s_draft_stands(tmp_path, kafka):
    with Serve(tmp_path, *kafka.flags) as serve, ThreadPoolExecutor() as pool:
        owner, agent = serve.client("owner"), serve.client("agent")
        published = pool.submit(publish, owner)
        kafka.reader("commands").wait(1)
        drafted = pool.submit(command, agent, "workflow.publish", definition={**MAIL, "status": "draft"})
        kafka.reader("commands").wait(2)
        kafka.worker(wait=False)
        published.result()
        assert drafted.result().json()["type"] == "command.rejected"
        assert owner.get("/v1/workflows/mail").json()["status"] == "published"


def step(name):
    return {"id": name, "workspace": "acme", "type": "step.notify", "time": "2100-01-01T00:00:00Z", "data": {}}


def test_an_aborted_step_is_never_shown_and_a_gap_is_reported(tmp_path, kafka):
    producer = kafka.producer(transactional_id=kafka.topic("test"))
    producer.init_transactions()
    for name, end in [("aborted", producer.abort_transaction), ("committed", producer.commit_transaction)]:
        producer.begin_transaction()
        producer.produce(kafka.topic("step-executions"), json.dumps(step(name)), partition=0)
        producer.flush()
        end()
    with Serve(tmp_path, *kafka.flags) as serve:
        host = serve.client("host")
        wait_for(host, "/v1/steps", 1)
        assert serve.stop() == 0
        kafka.send("step-executions", [step("lost")], partition=0)
        drop_all_records(kafka, "step-executions")
        kafka.send("step-executions", [step("later")], partition=0)
        serve.start()
        assert [each["id"] for each in wait_for(host, "/v1/steps", 2)] == ["committed", "later"]
        assert "may have a gap" in serve.output


def test_a_folder_that_was_used_with_no_broker_is_refused(tmp_path, kafka):
    with Serve(tmp_path) as serve:
        publish(serve.client("owner"))
    result = kafka.flowbrake("serve", "--data", serve.data, "--port", 0)
    assert result.returncode == 2
    assert "another installation" in result.stderr


def test_events_are_taken_again_after_a_batch_has_failed(tmp_path, kafka):
    kafka.configure("mutations", "max.message.bytes", 2000)
    with Serve(tmp_path, *kafka.flags) as serve:
        host = serve.client("host")
        events = [event(1), event(2, data={"text": secrets.token_hex(5000)}), event(3)]
        assert [host.post("/v1/events", json=each).status_code for each in events] == [202, 503, 202]
    assert [each["id"] for each in kafka.reader("mutations").wait(2)] == ["e1", "e3"]


def test_nothing_is_acknowledged_while_the_broker_is_down_and_the_console_rides_it_out(tmp_path, start_cluster):
    with (
        start_cluster() as cluster,
        Installation(cluster.bootstrap, tmp_path, 1) as kafka,
        Serve(tmp_path, *kafka.flags) as serve,
    ):
        host = serve.client("host")
        assert host.post("/v1/events", json=event(1)).status_code == 202
        assert host.get("/readyz").status_code == 200
        cluster.kill()
        assert host.post("/v1/events", json=event(2)).status_code == 503
        assert "can't be reached" in host.get("/readyz").json()["detail"]
        assert [host.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
        cluster.start()
        eventually(lambda: host.get("/readyz").status_code == 200)
        eventually(lambda: host.post("/v1/events", json=event(3)).status_code == 202)
        assert kafka.reader("mutations").wait(1, lambda each: each["id"] == "e3")
        kafka.send("step-executions", [step("after")])
        assert [each["id"] for each in wait_for(host, "/v1/steps", 1)] == ["after"]
        assert serve.stop() == 0
