"""The `adads` command: arguments and printing only."""
