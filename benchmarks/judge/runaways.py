"""Worlds in which our own steps set off the next start, with no lineage to show it. Some are meant to get through."""

from collections.abc import Callable, Iterator
from itertools import count
from random import Random

from benchmarks.judge.world import EMAIL, REPLY, START, WEBHOOK, Arrival, World, about, event, message, rule, words
from flowbrake.processors.model.clock import format_duration, parse_time
from flowbrake.processors.model.limits import DAY, HOUR, MINUTE, SECOND
from flowbrake.processors.model.port import Json

LAPS = (20, 3 * SECOND, 2 * MINUTE, HOUR, DAY)
SPREADS = (0.02, 0.3, 0.8)
MOST_LAPS = 300
MOST_LAPS_OF_A_TREE = 1500
ASSISTANT = rule("assistant", "message.received", REPLY)
SYNC = rule("sync", "record.updated", WEBHOOK)


class Shapes:
    """Each public method is a shape of runaway, at one length and spread of lap."""

    def __init__(self, chance: Random, lap: int, spread: float) -> None:
        self._chance, self._lap, self._spread = chance, lap, spread
        self._serials = count()

    def _world(
        self,
        shape: str,
        workflows: list[Json],
        draw: Callable[[], Json],
        *,
        replies: int = 1,
        chains: int = 1,
        most_laps: int = MOST_LAPS,
        react: Callable[[Json], list[Arrival]] | None = None,
    ) -> World:
        name = f"{shape}: laps of {format_duration(self._lap)}, spread {self._spread}"
        first = [Arrival(self._chance.uniform(0, self._lap), draw()) for _ in range(chains)]
        return World(name, workflows, first, react or (lambda _: self._later(draw, replies)), most_laps)

    def _later(self, draw: Callable[[], Json], replies: int = 1) -> list[Arrival]:
        return [Arrival(about(self._chance, self._lap, self._spread), draw()) for _ in range(replies)]

    def _away(self) -> Json:
        return message("contact:robot", f"I am away. Your reference is {next(self._serials)}")

    def _chatter(self) -> Json:
        return message("contact:robot", words(self._chance))

    def _update(self) -> Json:
        return event("record.updated", "deal:1", revision=next(self._serials))

    def responder(self) -> World:
        return self._world("an auto-responder", [rule("thanks", "message.received", EMAIL)], self._away)

    def helpdesk(self) -> World:
        def ticket() -> Json:
            return message("contact:desk", f"We have opened case {(n := next(self._serials))}", f"ticket:{n}")

        return self._world("a help desk that opens a ticket each lap", [ASSISTANT], ticket)

    def chatbot(self) -> World:
        return self._world("a chat bot that never repeats itself", [ASSISTANT], self._chatter)

    def mirror(self) -> World:
        return self._world("a webhook that comes back as an update", [SYNC], self._update)

    def copies(self) -> World:
        def copy() -> Json:
            return event("record.created", f"lead:{next(self._serials)}")

        return self._world("a webhook that comes back as a new record", [rule("copy", "record.created", WEBHOOK)], copy)

    def poller(self) -> World:
        """It finds a step at its next round, whenever in the round that was."""
        rounds = [0]

        def react(step: Json) -> list[Arrival]:
            now = parse_time(step["time"]) - START
            while rounds[0] <= now:
                rounds[0] += max(1, round(about(self._chance, self._lap, self._spread)))
            return [Arrival(rounds[0] - now, self._update())]

        return self._world("a poller that finds our write", [SYNC], self._update, react=react)

    def waits(self) -> World:
        slow = rule("thanks", "message.received", {"do": "wait", "for": "10m"}, EMAIL)
        return self._world("an auto-responder, through a wait of 10m", [slow], self._away)

    def second_rule(self) -> World:
        def react(step: Json) -> list[Arrival]:
            if step["type"] == "step.webhook":
                return [Arrival(200, event("case.routed", step["subject"], ref=next(self._serials)))]
            return self._later(self._away)

        rules = [rule("route", "message.received", WEBHOOK), rule("thanks", "case.routed", EMAIL)]
        return self._world("an auto-responder, through a second rule", rules, self._away, react=react)

    def side_by_side(self) -> World:
        return self._world("two chains side by side on a record", [SYNC], self._update, chains=2)

    def two_workflows(self) -> World:
        rules = [ASSISTANT, rule("thanks", "message.received", EMAIL)]
        return self._world("two workflows that answer one robot", rules, self._away, most_laps=MOST_LAPS_OF_A_TREE)

    def two_replies(self) -> World:
        return self._tree(2)

    def three_replies(self) -> World:
        return self._tree(3)

    def five_replies(self) -> World:
        return self._tree(5)

    def _tree(self, replies: int) -> World:
        shape = f"{replies} replies to each answer"
        return self._world(shape, [ASSISTANT], self._away, replies=replies, most_laps=MOST_LAPS_OF_A_TREE)

    def fight(self) -> World:
        def undo() -> Json:
            return event("field.changed", "deal:1", "api:erp", field="owner", new="nobody")

        return self._world("a fight over a field", [keeps("owner", "ann")], undo)

    def tag_fight(self) -> World:
        keeper = rule("keep", "tag.removed", {"do": "add_tag", "tag": "vip"})
        return self._world("a fight over a tag", [keeper], lambda: event("tag.removed", "deal:1", tag="vip"))

    def new_names(self) -> World:
        def stranger() -> Json:
            return message(f"contact:bounce-{next(self._serials)}", "This address takes no mail")

        return self._world("a robot with a new address each lap", [ASSISTANT], stranger)

    def hidden(self) -> World:
        def lead() -> Json:
            return event("record.created", f"lead:{next(self._serials)}")

        def react(step: Json) -> list[Arrival]:
            return [] if step["subject"].startswith("honest") else self._later(lead)

        world = self._world(
            "new records, among thrice as many honest ones",
            [rule("copy", "record.created", WEBHOOK)],
            lead,
            react=react,
        )
        for n in range(3 * MOST_LAPS):
            at = self._chance.uniform(0, 1.5 * MOST_LAPS * self._lap)
            world.arrivals.append(Arrival(at, event("record.created", f"honest:{n}")))
        return world


def keeps(field: str, value: str) -> Json:
    return rule("keep", "field.changed", {"do": "update_field", "field": field, "value": value}, field=field)


def worlds(seed: int) -> Iterator[World]:
    for shape in (name for name in vars(Shapes) if not name.startswith("_")):
        for lap in LAPS:
            for spread in SPREADS:
                yield getattr(Shapes(Random(f"{seed}/{shape}/{lap}/{spread}"), lap, spread), shape)()
    for lap in (3 * DAY, 20 * DAY):
        for shape in ("responder", "fight"):
            yield getattr(Shapes(Random(f"{seed}/{shape}/{lap}"), lap, 0.3), shape)()
