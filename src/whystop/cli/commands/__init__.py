"""One module for each command, with `HELP`, `add_arguments(parser)` and `execute(arguments) -> status`."""
