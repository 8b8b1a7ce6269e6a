"""What kinds of step are made with: a running execution, and the ways to act, to wait and to call."""
