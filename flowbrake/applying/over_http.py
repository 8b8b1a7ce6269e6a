"""The installation through a console's API."""

import threading
import time
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Final, TypeVar
from urllib.parse import quote

import httpx
import orjson

from flowbrake.applying.remote import Answer, LiveWorkspace, Order, Sender, Unreachable, Version, read_answer
from flowbrake.printable import printable
from flowbrake.processors.definitions.platform import read_terms
from flowbrake.processors.model.limits import MAX_INPUT_BYTES
from flowbrake.processors.model.port import Json

REQUESTS_AT_ONCE: Final = 32  # each waits for a commit, and many share one
MAX_COMMANDS: Final = 100  # in one request, as the console allows
RETRIED: Final = (503, 504)
RETRY_SECONDS: Final = 0.5
Item = TypeVar("Item")
Result = TypeVar("Result")


class HttpRemote:
    def __init__(self, url: str, token: str, seconds: float, pool: Executor, closing: ExitStack) -> None:
        self._url = url.rstrip("/")
        self._seconds = seconds
        headers = {"authorization": f"Bearer {token}", "content-type": "application/json"}
        self._new_client = partial(httpx.Client, headers=headers, timeout=seconds, verify=httpx.create_ssl_context())
        self._pool = pool
        self._closing = closing
        self._thread = threading.local()  # a client each, since one pool of many connections is slow to pick from

    def read(self, names: Collection[str] | None) -> dict[str, LiveWorkspace]:
        queries = [{}] if names is None else [{"workspace": name} for name in names]
        replies = self._each(lambda query: self._request("GET", "/v1/definitions", "items", query), queries)
        return {
            item["workspace"]: LiveWorkspace(
                item["workspace"],
                item["policy"],
                {each["id"]: Version(each["version"], each["definition"]) for each in item["workflows"]},
                read_terms(item["terms"]),
            )
            for reply in replies
            for item in reply["items"]
            if names is not None or item["policy"] or item["workflows"]
        }

    def version(self, workspace: str, workflow: str, number: int | None) -> Version | None:
        id = quote(workflow, safe="").replace(".", "%2E")  # or an id such as `..` would leave the route
        path = f"/v1/workflows/{id}/versions/{number or 'latest'}"
        reply = self._request("GET", path, "definition", {"workspace": workspace}, may_be_missing=True)
        if reply and reply["id"] != workflow:
            raise Unreachable(printable(f"The workflow `{reply['id']}` hides that version's address. Use --broker."))
        return Version(reply["version"], reply["definition"]) if reply else None

    def ask(self, orders: Sequence[Order], sender: Sender) -> list[Answer]:
        ids = [sender.id_prefix + uuid.uuid4().hex for _ in orders]
        commands: dict[str, list[Json]] = {}
        for id, (workspace, type, data) in zip(ids, orders, strict=True):
            commands.setdefault(workspace, []).append({"id": id, "type": type, "data": data})

        def post(workspace: str) -> list[Json]:
            send = partial(self._request, "POST", "/v1/definitions", "items", {"workspace": workspace})
            return [entry for some in _batches(commands[workspace]) for entry in send(body={"commands": some})["items"]]

        answers = {entry["data"]["command"]: entry for entries in self._each(post, commands) for entry in entries}
        return [read_answer(answers[id]) for id in ids]

    def platform(self) -> Json:
        platform: Json = self._request("GET", "/v1/platform", None)
        return platform

    def set_platform(self, platform: Json, source: str) -> list[Answer]:
        return [read_answer(self._request("PUT", "/v1/platform", "data", body=platform))]

    def _each(self, call: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """After a failure, those that haven't begun are left undone."""
        return list(self._pool.map(call, items))

    def _request(
        self,
        method: str,
        path: str,
        expected_key: str | None,
        query: dict[str, str] | None = None,
        *,
        body: Json | None = None,
        may_be_missing: bool = False,
    ) -> Any:
        response = self._send(method, path, query, None if body is None else orjson.dumps(body))
        try:
            reply = orjson.loads(response.content)
        except ValueError:
            reply = None
        key = expected_key if response.is_success else "detail"
        if not isinstance(reply, dict) or (key is not None and key not in reply):
            status = response.status_code
            raise Unreachable(printable(f"{self._url} answered {status}, and not as a Flowbrake console would."))
        if response.status_code == httpx.codes.NOT_FOUND and may_be_missing:
            return None
        if not response.is_success:
            named = (query or {}).get("workspace")
            about = f" for `{named}`" if named else ""
            raise Unreachable(printable(f"The console refused{about} ({response.status_code}): {reply['detail']}"))
        return reply

    def _send(self, method: str, path: str, query: dict[str, str] | None, content: bytes | None) -> httpx.Response:
        """A command that is sent again with its id is carried out once."""
        deadline = time.monotonic() + self._seconds
        while True:
            try:
                response = self._client().request(method, self._url + path, params=query, content=content)
            except httpx.ReadTimeout as error:
                raise Unreachable(
                    printable(f"The console at {self._url} gave no answer in {self._seconds:g} s. Is a worker running?")
                ) from error
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                raise Unreachable(printable(f"Can't ask the console at {self._url}: {error}")) from error
            if response.status_code not in RETRIED or time.monotonic() > deadline:
                return response
            time.sleep(RETRY_SECONDS)

    def _client(self) -> httpx.Client:
        if not hasattr(self._thread, "client"):
            self._thread.client = self._closing.enter_context(self._new_client())
        client: httpx.Client = self._thread.client
        return client


def _batches(commands: list[Json]) -> Iterator[list[Json]]:
    batch, size = list[Json](), 0
    for command in commands:
        own_size = len(orjson.dumps(command))
        if batch and (len(batch) == MAX_COMMANDS or size + own_size > MAX_INPUT_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(command)
        size += own_size
    yield batch


@contextmanager
def open_http(url: str, token: str, seconds: float) -> Iterator[HttpRemote]:
    with ExitStack() as closing, ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        yield HttpRemote(url, token, seconds, pool, closing)
