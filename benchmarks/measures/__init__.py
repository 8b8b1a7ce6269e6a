"""Each measure is a function that takes the `Bench` and yields Markdown tables."""
