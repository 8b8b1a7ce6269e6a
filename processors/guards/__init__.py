"""The guards, each with its setting, its row and its verdict. `order` lists them as a start meets them."""
