"""The decisions. Nothing here does I/O, reads a clock or draws a random number.

Each of these imports only those below it:

engine       one partition's inputs in, its changed rows and outputs out
scheduling   whose turn it is: inputs, timers and jobs, in order
commands     what an admin can ask for
pipeline     the way from an event to a running execution
language     the settings and the kinds of step, put together
steps        a file for each kind of step, and the interpreter
guards       a file for each guard, and their order
executions   an execution, its states, and what is said of it
workspaces   a tenant, its timers and its jobs
definitions  the compiler of workflows
tables       typed rows
model        events, lineage, verdicts, time and limits
"""
