"""The way from an event to a running execution, and the jobs that take many executions along it."""
