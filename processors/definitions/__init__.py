"""Workflows and policies: checked once, and compiled into what the engine runs."""
