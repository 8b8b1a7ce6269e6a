"""What guards are made with: their hooks, the rows that several share, and loops as `check` imagines them."""
