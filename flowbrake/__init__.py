"""Flowbrake stops automation loops, keeps honest work, and gives the reason for each decision."""
