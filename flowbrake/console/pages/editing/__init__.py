"""Editing rules in the browser. `routes.py` is the way in."""
