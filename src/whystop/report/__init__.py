"""Reports from spans, with no back end of our own.

`inputs` reads spans, `recognise` turns them into calls, and `loading` counts those as they go by.
`document` makes one plain value of the counts: `--json` prints it, and `cli.views` draws it.
"""
