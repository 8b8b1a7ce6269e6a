"""The virtual clock: it steps from one timer or input to the next, and shows every step to the pretend world."""

from collections.abc import Callable
from typing import Final

import orjson

from flowbrake.processors.engine import Engine
from flowbrake.processors.model.clock import format_duration
from flowbrake.processors.model.port import BULK_STEPS, DEAD_LETTERS, NOTIFICATIONS, STEPS, Feed, Json, Output
from flowbrake.simulator.origins import Origins
from flowbrake.simulator.outcome import Outcome
from flowbrake.simulator.scenario import Scenario, read_scenario
from flowbrake.simulator.world import Input, World
from flowbrake.state.memory import MemoryStore

MAX_EXECUTIONS: Final = 1_000_000
MOVES_PER_BATCH: Final = 5000

EVENTS: Final = Feed("regular", {"topic": "mutations", "partition": 0})
COMMANDS: Final = Feed("commands", {"topic": "commands", "partition": 0})


def simulate(
    scenario: Scenario | Json,
    *,
    max_executions: int = MAX_EXECUTIONS,
    on_output: Callable[[Output], object] | None = None,
) -> Outcome:
    """Runs a scenario to its end. One given as a mapping is checked first, and may raise `InvalidDefinition`."""
    checked = scenario if isinstance(scenario, Scenario) else read_scenario(scenario)
    return _Simulation(checked, max_executions, on_output).run()


class _Simulation:
    def __init__(self, scenario: Scenario, max_executions: int, on_output: Callable[[Output], object] | None) -> None:
        self._scenario = scenario
        self._max_executions = max_executions
        self._on_output = on_output
        self._store = MemoryStore()
        self._engine = Engine(self._store)
        self._world = World(scenario)
        self._outcome = Outcome()
        self._moves = 0
        self._origins = Origins(scenario.workspace)

    def run(self) -> Outcome:
        workspace, script = self._scenario.workspace, self._scenario.script
        self._engine.tick(script.start)
        if self._scenario.platform is not None:
            self._engine.set_platform(self._scenario.platform, script.start)
        self._engine.install(
            workspace["workspace"], workspace.get("policy"), workspace.get("workflows") or [], script.start
        )
        self._collect()
        while not self._outcome.overran and self._move(script.start + script.until):
            self._moves += 1
            if self._moves % MOVES_PER_BATCH == 0:
                self._end_batch()
        if late := [item.at for item in script.timeline if item.at > script.until]:
            first, until = format_duration(min(late)), format_duration(script.until)
            self._outcome.refused_inputs[f"The timeline item at {first} never came, since `until` is {until}."] += 1
        return self._outcome

    def _move(self, end: int) -> bool:
        """Does whatever comes next, timers before inputs. False once nothing is left by the end."""
        engine, arrival = self._engine, self._world.next_at
        due = engine.clock if engine.has_work else engine.next_due
        if due is not None and due <= end and (arrival is None or due <= arrival):
            # No further than this one moment: a step emitted now may be answered before the next timer.
            for _ in engine.settle(max(due, engine.clock)):
                self._collect()
                if self._outcome.overran:
                    break
        elif arrival is not None and arrival <= end:
            self._send(self._world.pop())
        else:
            return False
        return True

    def _send(self, due: Input) -> None:
        self._origins.begin(due)
        self._engine.handle(COMMANDS if due.is_command else EVENTS, self._moves, due.at, orjson.dumps(due.document))
        self._collect()
        while self._engine.has_work and not self._outcome.overran:
            self._engine.work()
            self._collect()
        self._origins.end()

    def _collect(self) -> None:
        outcome = self._outcome
        for output in self._engine.take_outputs():
            if self._on_output is not None:
                self._on_output(output)
            topic, _, value, label = output
            event = orjson.loads(value)
            data = event["data"]
            if topic in (STEPS, BULK_STEPS):
                outcome.add_step(label, data["execution"], data.get("attempt", 1))
                self._world.answer(event, self._engine.clock)
            elif topic == NOTIFICATIONS:
                outcome.notifications[label] += 1
                outcome.first_told.setdefault(label, data["detail"])
            elif topic == DEAD_LETTERS:
                outcome.refused_inputs[f"An input was a dead letter ({data['reason']}): {data['detail']}"] += 1
            elif event["type"] == "command.rejected":
                outcome.refused_inputs[f"{data['command_type']} was rejected ({data['reason']}): {data['detail']}"] += 1
            elif event["type"].startswith("execution."):
                is_new = data["execution"] not in outcome.executions
                outcome.add_entry(event, self._origins.of(event) if is_new else None)
            elif event["type"] == "result.failed":
                outcome.add_failure(data, None if self._origins.input is None else self._origins.input.fails)
        outcome.overran = len(outcome.executions) > self._max_executions

    def _end_batch(self) -> None:
        while self._engine.sweep(self._engine.clock):
            pass
        batch = self._engine.seal()
        self._store.write(batch.changes)
        self._engine.written(batch)
