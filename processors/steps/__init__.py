"""A file for each kind of step. `kinds` lists them, `interpreter` runs them, and `kit` has what they are made with."""
