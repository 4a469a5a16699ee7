"""Reports from files of spans, with no back end.

`otlp` reads spans, `calls` and `foreign` turn them into calls, and `tally` counts those as they go by.
`document` makes one plain value of the counts: `--json` prints it, and `cli.views` draws it.
"""
