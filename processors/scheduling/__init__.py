"""Whose turn it is: each input, timer and job of a partition gets to its workspace in order."""
