"""Rids the history of an erased record, party or workspace, in whatever order the topics are read.

The entry that says so becomes a *mark*. A *sweep* then goes over the rows that were stored before it, and the *sieve*
over what arrives later but is older. Both ask the marks what may stay. Last, the file's unused bytes are blanked.
"""
