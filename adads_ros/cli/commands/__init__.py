"""One module a command, named as the command is.

Its docstring is the help: a one-line summary, then an example. It defines `add_arguments(parser)` and
`run(args) -> int`, and imports anything heavy inside `run`, because every module is imported for `--help`.
"""
