"""The step language. `interpreter` runs a workflow; each other module has one family of steps."""
