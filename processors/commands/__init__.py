"""What an admin can ask for. `catalog` lists the commands, and each other file has one family of them.

An unknown key in a command's `data` is refused: a misspelt `held` would release what is held.
"""
