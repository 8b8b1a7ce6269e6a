"""How well each preset spares honest work and ends runaways, in worlds that answer back."""
