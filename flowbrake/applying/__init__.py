"""Workspace files as the source of truth: reading folders of them, planning, applying, and writing them back."""
