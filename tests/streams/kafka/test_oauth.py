"""SASL OAUTHBEARER, on a broker that ends each session when its token expires."""

import asyncio
import json
import os
import ssl
import subprocess

import pytest
import trustme

from flowbrake.client import Event, KafkaClient, OAuth, Refused, Unavailable
from flowbrake.streams.kafka.connection import Connection, KafkaUnusable
from tests.support.broker import SCOPE, free_ports
from tests.support.console import Serve, read_all
from tests.support.hosts import running, until
from tests.support.oauth import CLIENT, SECRET, TokenServer
from tests.support.workers import FLOWBRAKE, NO_VOLUME_LIMITS, NOTIFY, Installation, eventually


@pytest.fixture(scope="module")
def cluster(start_cluster):
    with start_cluster(secure=True, settings={"connections.max.reauth.ms": 3_600_000}) as cluster:
        yield cluster


@pytest.fixture
def tokens():
    with TokenServer() as server:
        yield server


def variables(settings):
    return os.environ | {f"FLOWBRAKE_{name.upper()}": str(value) for name, value in settings.items()}


def check(address, settings):
    asyncio.run(Connection(address, **settings).check())


def test_every_part_outlives_its_sessions_and_an_outage_of_the_token_server(cluster, tokens, tmp_path):
    tokens.life, address, file = 3, cluster.address("SASLTLS"), tmp_path / "acme.json"
    environment = variables(tokens.settings() | {"tls_ca": cluster.ca})
    file.write_text(json.dumps({"workspace": "acme", "policy": NO_VOLUME_LIMITS, "workflows": [NOTIFY]}))
    sent, seen = [], []

    async def host(kafka, worker):
        login, tls = OAuth(tokens.url, CLIENT, SECRET, SCOPE), ssl.create_default_context(cafile=cluster.ca)
        client = KafkaClient(address, prefix=kafka.prefix, tls=tls, sasl=login)

        async def send_one():
            sent.append(f"deal:{len(sent)}")
            await client.publish(Event(workspace="acme", type="record.created", source="user", subject=sent[-1]))
            await until(lambda: len(seen) >= len(sent) or not worker.running or (task.done() and task.result()))

        async with running(client, "work", lambda step: seen.append(step.subject)) as task:
            await send_one()
            tokens.answer = 503, "down"
            await until(lambda: "failed with HTTP 503" in worker.log)
            tokens.answer, before = None, len(tokens.issued)
            while len(tokens.issued) < before + 6:  # two each for the worker, the server and the host
                await send_one()

    with Installation(cluster.bootstrap, tmp_path, 1, create=False) as kafka:
        kafka.flags = ["--broker", address, "--prefix", kafka.prefix]
        assert kafka.flowbrake("topics", "apply", "--partitions", 1, env=environment).returncode == 0
        worker = kafka.worker("--log-level", "debug", env=environment, wait=False)
        with Serve(tmp_path, *kafka.flags, env=environment) as server:
            assert kafka.flowbrake("publish", file, env=environment).returncode == 0
            asyncio.run(host(kafka, worker))
            reader = server.client("host")
            eventually(lambda: [step["subject"] for step in read_all(reader, "/v1/steps")] == sent)
        assert worker.stop() == 0, worker.log
    assert seen == sent
    assert not [secret for secret in (SECRET, *tokens.issued) if secret in worker.log + server.output]


def test_a_token_is_used_again_and_renewed_before_it_expires(tokens, monkeypatch):
    provider = Connection("127.0.0.1:1", **tokens.settings()).client_kwargs()["sasl_oauth_token_provider"]

    def token_at(second):
        monkeypatch.setattr("flowbrake.client.oauth.monotonic", lambda: second)
        return tokens.issued.index(asyncio.run(provider.token()))

    assert [token_at(second) for second in (1000, 3000, 4000, 5000)] == [0, 0, 1, 1]
    tokens.answer = 503, "down"
    assert token_at(7500) == 1
    with pytest.raises(Exception, match="HTTP 503"):
        token_at(7700)


def test_the_extensions_reach_the_broker(cluster, tokens):
    heard = bytearray()

    async def relay(reader, writer):
        answers, asking = await asyncio.open_connection(*cluster.address("SASL").split(":"))
        while size := await reader.read(4):
            heard.extend(request := await reader.readexactly(int.from_bytes(size)))
            asking.write(size + request)
            size = await answers.readexactly(4)
            writer.write(size + await answers.readexactly(int.from_bytes(size)))
        asking.close()

    async def main():
        async with await asyncio.start_server(relay, "127.0.0.1", port := free_ports(1)[0]):
            settings = tokens.settings(extensions="logicalCluster=lkc-1, identityPoolId=pool-2")
            await Connection(f"127.0.0.1:{port}", **settings).check()

    asyncio.run(main())
    assert b"\x01logicalCluster=lkc-1\x01identityPoolId=pool-2\x01" in heard


def test_a_server_that_wants_the_secret_in_the_form_gets_it_there_without_a_files_newline(cluster):
    with TokenServer(in_form=True) as tokens:
        check(cluster.address("SASL"), tokens.settings(client_secret=SECRET + "\r\n"))
    assert len(tokens.issued) == 1


def test_the_token_servers_certificate_is_checked(cluster, tmp_path):
    authority, tls, trusted = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), tmp_path / "both.pem"
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    trusted.write_bytes(cluster.ca.read_bytes() + authority.cert_pem.bytes())
    with TokenServer(tls=tls) as tokens:
        with pytest.raises(KafkaUnusable, match=r"token server .* certificate verify failed"):
            check(cluster.address("SASLTLS"), tokens.settings() | {"tls_ca": cluster.ca})
        check(cluster.address("SASLTLS"), tokens.settings() | {"tls_ca": trusted})


@pytest.mark.parametrize(
    ("change", "answer", "error", "cause"),
    [
        ({"client_secret": "wrong-secret"}, None, Refused, r"refused the client .* HTTP 401 \(invalid_client\)"),
        ({"scope": "other"}, None, Refused, r"Kafka refused the token .*\(insufficient_scope\)"),
        ({"token_url": f"http://127.0.0.1:{free_ports(1)[0]}"}, None, Unavailable, "token server .* can't be reached"),
        ({}, (500, SECRET), Unavailable, "failed with HTTP 500"),
        ({}, (404, "[]"), Refused, "HTTP 404: check the token URL"),
        ({}, (200, "<html>"), Refused, "no access_token"),
    ],
)
def test_a_failed_login_names_its_cause_and_no_secret(cluster, tokens, change, answer, error, cause):
    tokens.answer, settings = answer, tokens.settings(**change)
    login = OAuth(*(settings[f"sasl_{name}"] for name in ("token_url", "client_id", "client_secret", "scope")))
    with pytest.raises(KafkaUnusable, match=cause) as of_command:
        check(cluster.address("SASL"), settings)
    with pytest.raises(error, match=cause) as of_client:
        asyncio.run(KafkaClient(cluster.address("SASL"), sasl=login).__aenter__())
    shown = f"{of_command.value} {of_client.value} {login} {Connection('127.0.0.1:1', **settings)}"
    assert not [secret for secret in (login.client_secret, *tokens.issued) if secret in shown]


def test_a_worker_with_a_wrong_secret_ends_with_one_sentence(cluster, tokens, tmp_path):
    command = [*FLOWBRAKE, "worker", "--broker", cluster.address("SASL"), "--data", tmp_path]
    ended = subprocess.run(command, env=variables(tokens.settings(client_secret="x")), capture_output=True, text=True)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (2, 1), ended.stderr
    assert "check its id, secret and scope" in ended.stderr


@pytest.mark.parametrize(
    ("change", "advice"),
    [
        ({"client_secret": None}, "FLOWBRAKE_SASL_CLIENT_SECRET"),
        ({"username": "ann"}, "no user name"),
        ({"mechanism": None}, "needs --sasl-mechanism OAUTHBEARER"),
        ({"token_url": f"http://ann:{SECRET}@127.0.0.1"}, "token URL must be"),
        ({"token_url": "login.example/token"}, "token URL must be"),
        ({"extensions": "logicalCluster"}, "SASL extension needs"),
        ({"extensions": "pool=a\x01auth=b"}, "SASL extension needs"),
    ],
)
def test_wrong_settings_are_refused_before_any_connection(tokens, change, advice):
    with pytest.raises(KafkaUnusable, match=advice) as refusal:
        check("127.0.0.1:1", tokens.settings(**change))
    assert SECRET not in str(refusal.value)
