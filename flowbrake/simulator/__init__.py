"""Scenarios: the real engine on a virtual clock, with a timeline of inputs and a pretend host that answers steps."""

from flowbrake.simulator.outcome import Outcome
from flowbrake.simulator.scenario import Scenario, load_scenario, read_scenario
from flowbrake.simulator.simulation import MAX_EXECUTIONS, simulate

__all__ = ["MAX_EXECUTIONS", "Outcome", "Scenario", "load_scenario", "read_scenario", "simulate"]
