"""The two messages that a host handles: the event that it publishes, and the step that it carries out."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Final, Literal, Self

from .encoding import dumps
from .lineage import current_step

Priority = Literal["regular", "low"]

# The engine's limits, repeated because the client imports none of it. A test keeps them equal.
MAX_INPUT_BYTES: Final = 512 * 1024
MAX_ID_LENGTH: Final = 256

_STEP_PREFIX: Final = "step."


@dataclass(frozen=True, kw_only=True)
class Event:
    """Something that happened to a record. Publishing one event twice is safe: its `source` and `id` identify it.

    One that is made with no `cause` inside a handler of `Client.work` gets the tag and `cause` of the step.
    """

    workspace: str
    type: str
    source: str
    """The tag, which says who made the change: `user:ann`, `contact`, `api:billing`."""
    subject: str | None = None
    """The record. Without one, `conversation` stands in."""
    data: Mapping[str, Any] = field(default_factory=dict)
    id: str = field(default_factory=lambda: str(uuid.uuid4()))
    time: datetime = field(default_factory=lambda: datetime.now(UTC))
    conversation: str | None = None
    party: str | None = None
    priority: Priority = "regular"
    cause: str | None = field(default=None, repr=False)

    def __post_init__(self) -> None:
        # Over Kafka a mistake would surface only as a dead letter, far from the code that made it.
        given = [name for name in ("subject", "conversation", "party") if getattr(self, name) not in (None, "")]
        if "subject" not in given and "conversation" not in given:
            raise ValueError("An event needs a subject or a conversation.")
        for name in ("id", "workspace", "type", "source", *given):
            _check_id(name, getattr(self, name))
        if self.priority not in ("regular", "low"):
            raise ValueError(f"priority must be 'regular' or 'low', not {self.priority!r}.")
        if self.time.utcoffset() is None:
            raise ValueError("time needs a time zone.")
        if self.cause is None and (step := current_step()) and step.workspace == str(self.workspace):
            self._descend_from(step)

    def _descend_from(self, step: "Step") -> None:
        lineage: dict[str, str | None] = {"source": step.source, "cause": step.cause}
        if step.priority == "low":
            lineage["priority"] = "low"
        # Another record has its own thread and correspondent.
        if str(self.subject or self.conversation) == step.subject:
            lineage |= {"conversation": self.conversation or step.conversation, "party": self.party or step.party}
        for name, value in lineage.items():
            object.__setattr__(self, name, value)

    def encode(self) -> bytes:
        """The event as a structured CloudEvent."""
        attributes = {**vars(self), "time": self.time.isoformat(), "data": dict(self.data)}
        present = {name: value for name, value in attributes.items() if value is not None}
        encoded = dumps({"specversion": "1.0", **present})
        if len(encoded) > MAX_INPUT_BYTES:
            raise ValueError(f"Event {self.id!r} has {len(encoded):,} bytes, and the limit is {MAX_INPUT_BYTES:,}.")
        return encoded


@dataclass(frozen=True, kw_only=True)
class Step:
    """An action that a workflow asks the host to carry out."""

    id: str
    """The idempotency key: a step that is delivered again has the same one."""
    do: str
    params: Mapping[str, Any]
    workspace: str
    subject: str
    source: str
    cause: str = field(repr=False)
    priority: Priority
    time: datetime
    conversation: str | None
    party: str | None
    sender: str | None
    workflow: str
    version: int
    step: str
    """The step's id in its workflow."""
    execution: str
    seq: int
    event: str
    cascade: str
    attempt: int | None = None
    """Counts from 1 in a `try`, which waits for the result. A plain action has None."""
    first_attempt: str | None = None
    """The id of a `try`'s first attempt: the idempotency key for all of them."""

    @classmethod
    def from_json(cls, document: Mapping[str, Any]) -> Self | None:
        """Read a step execution. An output of any other type, which a later version may add, gives None."""
        if not document["type"].startswith(_STEP_PREFIX):
            return None
        data = document["data"]
        return cls(
            do=document["type"].removeprefix(_STEP_PREFIX),
            time=datetime.fromisoformat(document["time"]),
            conversation=document.get("conversation"),
            party=document.get("party"),
            **{name: data.get(name) for name in ("sender", "attempt", "first_attempt")},
            **{name: document[name] for name in ("id", "workspace", "subject", "source", "cause", "priority")},
            **{
                name: data[name]
                for name in ("params", "workflow", "version", "step", "execution", "seq", "event", "cascade")
            },
        )

    def mutation(
        self, type: str, data: Mapping[str, Any] | None = None, *, subject: str | None = None, id: str | None = None
    ) -> Event:
        """The event that reports what this step changed, with the step's tag, cause, priority, conversation and party.

        Its id derives from the step, the type, the record and the `field` or `tag` in `data`, so the report of a step
        that was delivered again counts as a duplicate. Give an `id` where one step has two reports alike in all these.
        """
        data = data or {}
        subject = self.subject if subject is None else subject
        change = dumps([self.id, type, subject, data.get("field"), data.get("tag")]).decode()
        return Event(
            id=str(uuid.uuid5(uuid.NAMESPACE_URL, change)) if id is None else id,
            workspace=self.workspace,
            type=type,
            source=self.source,
            subject=subject,
            data=data,
            conversation=self.conversation,
            party=self.party,
            priority=self.priority,
            cause=self.cause,
        )


def _check_id(name: str, value: object) -> None:
    if type(value) is int and name not in ("type", "source"):
        return
    if not (isinstance(value, str) and value):
        raise ValueError(f"{name} must be text that isn't empty, not {value!r}.")
    # A workflow's id may be of full length, and its tag is longer still.
    if len(value.removeprefix("automation:") if name == "source" else value) > MAX_ID_LENGTH:
        raise ValueError(f"{name} is longer than {MAX_ID_LENGTH} characters.")
