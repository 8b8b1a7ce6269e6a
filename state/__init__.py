"""Ordered key-value stores, the overlay of one batch, and the format version."""
