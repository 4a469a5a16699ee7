class UserError(Exception):
    """A problem that the user can fix. A command prints it with no traceback, and exits with 2."""
