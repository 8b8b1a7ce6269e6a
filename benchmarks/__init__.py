"""Flowbrake measured beside its peers on a real broker. docs/performance.md gives the method."""
