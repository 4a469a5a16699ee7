"""Each command is a module with `add_arguments(parser)` and `execute(arguments)`, which gives the status."""

HELP = {
    "check": "Review a request's stops and limit before it is sent.",
    "doctor": "Show which libraries whystop can patch, where telemetry will go, and whether it gets there.",
    "explain": "Say why the generation in a saved request and response ended.",
    "init": "Write the Collector's configuration, the rules, routes, dashboards and runbooks for one target.",
    "proxy": "Forward HTTP to a model's API, and export how each generation ended.",
    "replay": "Send kept requests again with the advised fix or your own, and say whether they end well.",
    "report": "Report how generations ended, from files or from Jaeger; compare two runs; fail a CI job.",
    "run": "Run a program with whystop on, then print how its generations ended.",
}
