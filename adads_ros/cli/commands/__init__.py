"""One module a command, named as the command is.

Its docstring is the help: a one-line summary, then an example. It defines `add_arguments(parser)` and
`run(args) -> int`, and is imported only if it is the one that was named. What needs an extra or ROS waits for `run`.
"""
