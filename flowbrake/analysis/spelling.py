"""Notes unquoted YAML in the workflows that is read as something other than it looks."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, Final

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from flowbrake.analysis.finding import Finding

MAX_NOTES: Final = 10
CONDITION_KEYS: Final = ("where", "conditions", "if")
LOSSY_NUMBER: Final = re.compile(r"\+[0-9]+|0[0-9]+")
TIGHT_COMMENT: Final = re.compile(r" #\w[^\r\n]{0,40}")
TRUTHS: Final = {"yes": "true", "on": "true", "no": "false", "off": "false"}
# Parsing is slow, and most files have none of these.
ANY_SIGN: Final = re.compile(rf"[ \[,](?:{LOSSY_NUMBER.pattern}|{'|'.join(TRUTHS)})\b| #\w", re.IGNORECASE)


def changed_meanings(text: str, *, is_one_workflow: bool = False) -> list[Finding]:
    """For the text of a workspace file, or of one workflow, that has been accepted."""
    if not ANY_SIGN.search(text):
        return []
    try:
        root = next(YAML(typ="safe", pure=True).compose_all(text))
    except YAMLError:  # the rare JSON that isn't YAML, and in JSON all text is quoted
        return []
    workflows = _items(root) or [root] if is_one_workflow else _items(_child(root, "workflows"))
    return list(islice(_findings(workflows, text), MAX_NOTES))


def _findings(workflows: list[Any], text: str) -> Iterator[Finding]:
    seen: set[int] = set()
    for workflow in workflows:
        name = getattr(_child(workflow, "id"), "value", None)
        for node, in_condition in _plain_values(workflow, False, seen):
            if complaint := _complaint(node, in_condition, text):
                yield Finding("yaml", (name,) if name else (), f"line {node.start_mark.line + 1}: {complaint}")


def _child(node: Any, key: str) -> Any:
    return (
        next((value for name, value in node.value if name.value == key), None)
        if isinstance(node, MappingNode)
        else None
    )


def _items(node: Any) -> list[Any]:
    return node.value if isinstance(node, SequenceNode) else []


def _plain_values(node: Any, in_condition: bool, seen: set[int]) -> Iterator[tuple[Any, bool]]:
    if id(node) in seen:  # by an alias
        return
    seen.add(id(node))
    if isinstance(node, ScalarNode) and not node.style:
        yield node, in_condition
    for item in _items(node):
        yield from _plain_values(item, in_condition, seen)
    for key, value in node.value if isinstance(node, MappingNode) else ():
        is_condition = (in_condition or key.value in CONDITION_KEYS) and key.value != "text"  # a customer writes "yes"
        yield from _plain_values(value, is_condition, seen)


def _complaint(node: Any, in_condition: bool, text: str) -> str | None:
    written, is_tagged = node.value, text.startswith("!", node.start_mark.index)
    if comment := TIGHT_COMMENT.match(text, node.end_mark.index):
        return f"`{comment[0].strip()}` is read as a comment. If it is part of the value, put the whole in quotes."
    if LOSSY_NUMBER.fullmatch(written) and not is_tagged:
        return f"`{written}` is read as the number {int(written)}. If it is text, put it in quotes."
    if in_condition and written.lower() in TRUTHS and not is_tagged:
        truth = TRUTHS[written.lower()]
        return f"`{written}` is read as text, and never equals {truth}. Write `{truth}` or, if it is text, quote it."
    return None
