"""A file for each guard. `order` lists them, and `kit` has what they are made with."""
