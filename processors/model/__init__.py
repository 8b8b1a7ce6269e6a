"""The vocabulary: events, lineage, verdicts, time and limits. Nothing here knows of stored rows."""
