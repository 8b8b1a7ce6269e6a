"""What the `loop` guard remembers of a pair between tests, and when that calls for one."""

import re
from typing import Final, TypedDict

from flowbrake.processors.executions.execution import Execution
from flowbrake.processors.guards.kit import rhythm
from flowbrake.processors.guards.kit.rhythm import Suspicion
from flowbrake.processors.model.events import Event
from flowbrake.processors.model.limits import HOUR
from flowbrake.processors.model.values import digest, to_json

# In starts that pass with no test.
FIRST_PATIENCE: Final = 25
PATIENCE_AFTER_A_RUN: Final = 150  # a test that may have delayed more than one answer
PATIENCE_GROWTH: Final = 5
MOST_PATIENCE: Final = 3000

WORDS_IN_A_SENTENCE: Final = 4
SAME_WORDS: Final = 4  # so many times running, and it is no person who writes them
REST: Final = 2 * HOUR
LONGEST_DAY: Final = 20 * HOUR  # that a person chats with no rest
COMPARED_LENGTH: Final = 2000
DIGITS: Final = re.compile(r"[0-9]+")


class History(TypedDict, total=False):
    gaps: list[int]
    untested: int
    """Starts that are still to pass before the next test."""
    patience: int
    has_grown: bool
    thread: str

    # Once a start could have been a person's.
    rested: int
    words: str
    same_words: int


def is_a_sentence(event: Event) -> bool:
    """People repeat a "yes" or a "next", but not this."""
    text = event.data.get("text")
    return isinstance(text, str) and text.count(" ", 0, COMPARED_LENGTH) >= WORDS_IN_A_SENTENCE - 1


def words_of(event: Event) -> str:
    """What it says, whatever ticket numbers and dates are in that. In a few words, the numbers count."""
    text = event.data.get("text")
    if not isinstance(text, str):
        return digest(event.type + DIGITS.sub("", to_json(event.data)[:COMPARED_LENGTH]))[:12]
    text = text[:COMPARED_LENGTH]
    return digest(DIGITS.sub("", text) if is_a_sentence(event) else text)[:12]


def may_be_a_person(history: History) -> bool:
    return "rested" in history and history["same_words"] < SAME_WORDS


def breaks_its_habit(history: History, event: Event) -> bool:
    """It was taken for a machine only for saying the same each time, and now says something else."""
    return history.get("same_words", 0) >= SAME_WORDS and words_of(event) != history["words"]


def _is_a_turn_in_a_talk(history: History, event: Event) -> bool:
    """People answer within a thread, and don't open a new one for each reply."""
    if not ("text" in event.data or event.is_by_contact()):
        return False
    before, history["thread"] = history.get("thread"), event.conversation or event.subject
    return event.type == "message.received" or history["thread"] == before


def note(history: History, start: Execution, gap: int) -> None:
    gaps, event = history.setdefault("gaps", []), start.event
    if gap > 2 * rhythm.LONGEST_LAP:
        gaps.clear()
    else:
        gaps.append(gap)
        del gaps[: -rhythm.GAPS_KEPT]
    if "rested" in history or _is_a_turn_in_a_talk(history, event):
        words = words_of(event) if is_a_sentence(event) else ""
        history["same_words"] = history.get("same_words", 0) + 1 if words and words == history.get("words") else 0
        history["words"] = words
        if gap >= REST or "rested" not in history:
            history["rested"] = start.at


def suspect(history: History, start: Execution, *, is_of_many_records: bool) -> Suspicion | None:
    """That a source of many records gets busy, or stays busy, is no sign of anything."""
    gaps = history["gaps"]
    if len(gaps) < rhythm.FEWEST_LAPS:
        return None
    may_grow = not (is_of_many_records or history.get("has_grown")) and len(gaps) + 1 >= rhythm.FEWEST_IN_EVEN_TREE
    if may_grow and (growth := rhythm.of_growth(gaps)) is not None:
        history["has_grown"] = True
        return growth
    if history.get("untested"):
        history["untested"] -= 1
        return None
    if may_be_a_person(history):
        is_tireless = start.at - history["rested"] > LONGEST_DAY
        return rhythm.of_a_person(gaps) or (rhythm.of_a_long_run(gaps) if is_tireless else None)
    may_run_long = not is_of_many_records or start.workflow.creates_records
    return rhythm.of_a_machine(gaps) or (rhythm.of_a_long_run(gaps) if may_run_long else None)


def acquit(history: History, suspicion: Suspicion, *, is_feed: bool) -> None:
    """A feed has shown that it doesn't wait for us. Otherwise the test showed nothing, and may soon be made again."""
    if is_feed:
        least = PATIENCE_AFTER_A_RUN if suspicion.in_flight else FIRST_PATIENCE
        history["patience"] = min(max(history.get("patience", 0) * PATIENCE_GROWTH, least), MOST_PATIENCE)
    history["untested"] = history.get("patience", 1)
