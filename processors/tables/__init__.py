"""Typed access to the stored rows. Each table is declared beside the code that owns it."""
