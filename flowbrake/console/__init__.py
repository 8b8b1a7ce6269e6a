"""What `flowbrake serve` runs: the HTTP API, the pages and the mail, over a history folded from the log."""
