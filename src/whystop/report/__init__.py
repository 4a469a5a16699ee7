"""Reports from spans, with no back end of our own.

`inputs` reads files, `recognise` and `batches` fill the `table`, and `loading` counts its rows.
`document` makes one plain value of the counts: `--json` prints it, and `cli.views` draws it.
"""
