"""An execution: its row, its states and the moves between them, and all that the engine says of it."""
