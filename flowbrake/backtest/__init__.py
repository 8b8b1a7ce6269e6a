"""Runs recorded inputs through two versions of a workspace, each in the real engine, and finds what differs."""

from flowbrake.backtest.comparison import Comparison
from flowbrake.backtest.replay import Backtest

__all__ = ["Backtest", "Comparison"]
