"""A small host: it keeps records in SQLite, carries out Flowbrake's steps, and reports each change back.

    python examples/host.py --broker 127.0.0.1:9092
    FLOWBRAKE_TOKEN=... python examples/host.py --url http://127.0.0.1:8080

It prints one JSON line for each step. Messages and emails are printed, and not sent. The steps of a paused workspace or
workflow wait until it is resumed.
"""

import argparse
import asyncio
import json
import os
import signal
import sqlite3
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from flowbrake.client import Client, ClientError, HttpClient, KafkaClient, Step

SCHEMA = """
CREATE TABLE IF NOT EXISTS fields (workspace, record, field, value, PRIMARY KEY (workspace, record, field));
CREATE TABLE IF NOT EXISTS tags (workspace, record, tag, PRIMARY KEY (workspace, record, tag));
CREATE TABLE IF NOT EXISTS done (step PRIMARY KEY, change);
"""

Change = tuple[str, dict[str, Any]]
"""The type and data of a mutation."""


class Host:
    def __init__(self, database: sqlite3.Connection, client: Client) -> None:
        self.database = database
        self.client = client
        database.executescript(SCHEMA)

    async def handle(self, step: Step) -> None:
        # A step may come twice. Its effect and its id are stored together, so the effect happens once.
        with self.database:
            if done := self.database.execute("SELECT change FROM done WHERE step = ?", (step.id,)).fetchone():
                change = json.loads(done[0])
            else:
                change = self.apply(step)
                self.database.execute("INSERT INTO done VALUES (?, ?)", (step.id, json.dumps(change)))
                line = {"workflow": step.workflow, "do": step.do, "subject": step.subject, "params": step.params}
                print(json.dumps(line), flush=True)
        # The first report may have been lost in a crash. If it wasn't, Flowbrake drops this one as a duplicate.
        if change:
            await self.client.publish(step.mutation(*change))

    def apply(self, step: Step) -> Change | None:
        record = (step.workspace, step.subject)
        match step.do:
            case "update_field":
                field, new = step.params["field"], step.params["value"]
                key = (*record, str(field))
                old = self.database.execute(
                    "SELECT value FROM fields WHERE workspace = ? AND record = ? AND field = ?", key
                ).fetchone()
                self.database.execute("REPLACE INTO fields VALUES (?, ?, ?, ?)", (*key, json.dumps(new)))
                return "field.changed", {"field": field, "old": json.loads(old[0]) if old else None, "new": new}
            case "add_tag":
                tag = step.params["tag"]
                added = self.database.execute("INSERT OR IGNORE INTO tags VALUES (?, ?, ?)", (*record, str(tag)))
                return ("tag.added", {"tag": tag}) if added.rowcount else None
            case "remove_tag":
                tag = step.params["tag"]
                removed = self.database.execute(
                    "DELETE FROM tags WHERE workspace = ? AND record = ? AND tag = ?", (*record, str(tag))
                )
                return ("tag.removed", {"tag": tag}) if removed.rowcount else None
            # A real host calls its provider here, with step.id as the idempotency key.
            case "send_email":
                return "email.sent", {"sender": step.sender}
            case "send_message" | "ask_question" | "ai_reply":
                return "message.sent", {"sender": step.sender, "text": step.params.get("text")}
        return None


async def serve(options: argparse.Namespace) -> None:
    options.data.mkdir(parents=True, exist_ok=True)
    client: Client
    if options.broker:
        client = KafkaClient(
            options.broker, prefix=options.prefix, group="example-host", start=options.start, heed_pauses=True
        )
    else:
        token, bookmark = os.environ.get("FLOWBRAKE_TOKEN", ""), options.data / "bookmark"
        client = HttpClient(options.url, token, bookmark=bookmark, start=options.start, heed_pauses=True)
    with closing(sqlite3.connect(options.data / "host.sqlite")) as database:
        async with client:
            await client.consume(Host(database, client).handle)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    transport = parser.add_mutually_exclusive_group(required=True)
    transport.add_argument("--broker", metavar="HOST:PORT", help="Kafka")
    transport.add_argument("--url", help="the address of `flowbrake serve`; the token is read from FLOWBRAKE_TOKEN")
    parser.add_argument("--prefix", default="", help="the prefix of the topics")
    parser.add_argument("--start", choices=("oldest", "latest"), default="oldest", help="where a new host begins")
    parser.add_argument("--data", type=Path, default=Path("host-data"), help="the folder for this host's records")
    # Stopping in good order leaves the consumer group at once, so that the next host needn't wait for this one.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(serve(parser.parse_args()))
    except (ClientError, ValueError, OSError) as error:
        print(error, file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
