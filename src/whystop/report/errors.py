class ReportError(Exception):
    """The files or the options allow no report. The message says why, and what to do."""
