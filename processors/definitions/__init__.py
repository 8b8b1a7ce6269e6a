"""Checks and compiles what users write. It is handed the guards' settings and the kinds of step as a `Language`."""
